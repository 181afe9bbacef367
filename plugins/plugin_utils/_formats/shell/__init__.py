"""Bash's words and variables, read without running anything."""

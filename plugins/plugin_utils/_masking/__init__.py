"""Hiding secrets in diffs and in what a daemon said."""

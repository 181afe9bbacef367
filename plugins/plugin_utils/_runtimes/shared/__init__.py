"""Conventions that several runtimes follow."""

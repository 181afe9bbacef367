"""Registries: their transport, CA, login and mirrors."""

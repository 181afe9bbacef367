"""Findings, names, certificates and the other values that every layer uses."""

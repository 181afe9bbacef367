"""Turning pasted error text into findings, without looking at a node."""

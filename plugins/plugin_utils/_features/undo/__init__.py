"""Rolling back a change, and recovering from an interrupted one."""

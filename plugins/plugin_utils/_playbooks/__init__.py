"""One file for each playbook, which turns its variables into requests."""

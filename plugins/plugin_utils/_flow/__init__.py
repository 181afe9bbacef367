"""Observe, plan and apply, for one node and without Ansible."""

"""What the restart planner knows of each kind of service."""

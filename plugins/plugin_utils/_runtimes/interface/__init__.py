"""What a runtime's folder provides. The layers above know runtimes only by this."""

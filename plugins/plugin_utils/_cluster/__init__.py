"""Speaking to a Kubernetes API server from the controller, and reading its objects."""

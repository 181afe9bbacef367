"""CAs for the host, or for one of its services."""

"""systemd's units and environment files."""

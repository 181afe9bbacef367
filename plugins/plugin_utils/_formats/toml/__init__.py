"""TOML, as containerd and CRI-O read it."""

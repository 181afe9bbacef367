"""What diagnosis finds wrong with a containerd's files."""

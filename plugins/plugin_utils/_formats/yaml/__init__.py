"""YAML, as the kubelet and k3s read it."""

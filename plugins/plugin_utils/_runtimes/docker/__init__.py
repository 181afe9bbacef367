"""Docker Engine, and the shims through which a kubelet uses it."""

"""k3s and RKE2."""

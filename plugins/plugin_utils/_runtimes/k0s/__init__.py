"""k0s, which is recognised and refused."""

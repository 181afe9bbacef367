"""The pause image, which every pod's sandbox needs."""

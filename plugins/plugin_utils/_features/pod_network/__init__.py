"""Whatever keeps pods from the API server and from each other."""

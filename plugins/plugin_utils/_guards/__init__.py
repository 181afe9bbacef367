"""The checks and proofs that several features need."""

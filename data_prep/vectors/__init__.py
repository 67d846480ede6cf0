"""Word vectors: reading and training."""

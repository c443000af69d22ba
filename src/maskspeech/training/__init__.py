"""Recipe + corpus → model."""

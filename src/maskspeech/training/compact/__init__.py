"""Training the compact detector."""

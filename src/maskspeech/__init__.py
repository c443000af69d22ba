"""Face masks in speech."""

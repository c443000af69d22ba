"""Chunks → arrays, with nothing fitted."""

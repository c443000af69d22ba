"""Simulated masks, microphones, rooms, noise and codecs."""

"""Scorers, and the model file that stores them."""

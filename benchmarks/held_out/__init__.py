"""Speakers, masks and channels that no training meets, for `accuracy.py`."""

"""The low-bit-rate link: a terminal sends a small packet for each second to a remote detector."""

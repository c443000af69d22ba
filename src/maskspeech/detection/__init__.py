"""Recordings → timelines, and the formats that those are written in."""

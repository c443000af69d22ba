"""What a mask does to speech, from recordings with and without it."""

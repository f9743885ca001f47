"""What both commands need: errors, files, digests and the terminal."""

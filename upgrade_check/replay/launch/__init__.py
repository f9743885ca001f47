"""Runs the command that starts a real worker, up to the point where it would wait for work."""

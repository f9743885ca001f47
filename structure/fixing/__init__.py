"""Writes patches into source, and takes them out again."""

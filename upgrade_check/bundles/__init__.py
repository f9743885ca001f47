"""Runs in files: exporting them, and the gates that work offline."""

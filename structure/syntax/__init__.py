"""Python's syntax as plain nodes."""

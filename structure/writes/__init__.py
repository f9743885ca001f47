"""What changes a module's values, or a library's state."""

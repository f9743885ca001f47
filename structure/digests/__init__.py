"""Code reduced to a normal form, free of names and positions."""

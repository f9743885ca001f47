"""Source code in, manifest out. Nothing here runs the code that it reads."""

"""Where open runs stand towards each patch, and its next safe step."""

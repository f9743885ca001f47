"""What keeps application code from acting on the world, from inside its process. `pool/kernel.py` backs it up."""

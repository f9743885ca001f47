"""`upgrade-check watch`: one check after another, with the workers kept warm."""

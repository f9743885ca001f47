"""The checks that work offline, on a folder of runs."""

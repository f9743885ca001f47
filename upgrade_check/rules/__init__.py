"""Pure functions from manifests and observations to findings. One file for each rule."""

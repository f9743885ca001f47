"""Builds a workflow's control-flow graph from its outline. Each file adds one layer, up to `statements.Builder`."""

"""Replay workers: separate processes that run user code. All but `pool` and `process` run inside them."""

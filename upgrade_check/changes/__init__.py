"""Traces findings to the edits behind them, and keeps the decisions that people made about those."""

"""The three ways to clear a run although its code changed."""

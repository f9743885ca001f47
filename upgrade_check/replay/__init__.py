"""What runs inside a replay worker, beside the application's code."""

"""Plain typed data. Only `report` needs more than the standard library."""

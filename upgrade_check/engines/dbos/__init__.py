"""DBOS Transact."""

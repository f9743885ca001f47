"""An outline as one graph of operations, with helpers inlined, and the means to compare two such graphs."""

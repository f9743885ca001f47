"""An outline as one control-flow graph with its helpers inlined, and the analyses by which two are compared."""

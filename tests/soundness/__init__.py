"""Generated programs and edits, really parked and really resumed, against the verdicts of both proofs."""

"""The words that a worker and the analyser share."""

# What can be known of a value in a run's input. So can the digest of a literal that it equals, and for an
# enum's member `("of", class)` and `("member", class, name)`.
TRUE, FALSE, SCALAR, SOMETHING = "true", "false", "scalar", "something"

Path = tuple[int | str, ...]  # the position of one of the run's inputs, and the attributes or keys below it
# Among the names that code writes to: what a function was given, and whatever calling a value may write to.
GIVEN, CALLBACK = "*", "*()"

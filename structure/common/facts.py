"""The words in which a worker tells of a run's input."""

# What can be known of a value in a run's input. So can the digest of a literal that it equals, and for an
# enum's member `("of", class)` and `("member", class, name)`.
TRUE, FALSE, SCALAR, SOMETHING = "true", "false", "scalar", "something"

Path = tuple[int | str, ...]  # the position of one of the run's inputs, and the attributes or keys below it

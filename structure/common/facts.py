"""The words that a worker and the analyser share."""

from collections.abc import Callable

# What can be known of a value in a run's input. So can the digest of a literal that it equals, and for an
# enum's member `("of", class)` and `("member", class, name)`.
TRUE, FALSE, SCALAR, SOMETHING = "true", "false", "scalar", "something"
A_KEY = "key"  # a dict's rows can go by it. In a pair, it comes with the name of the row that the value finds.
AN_INSTANCE = "instance"  # it comes with the module and the name of the value's very class

EACH_ITEM = "[*"  # in a path, all the items of a list. Only their keys are known.
Path = tuple[int | str, ...]  # the position of one of the run's inputs, and the attributes or keys below it
Holds = Callable[[Path, object], bool]  # whether that is known of the value there
# Among the names that code writes to: what a function was given, and whatever calling a value may write to.
GIVEN, CALLBACK = "*", "*()"

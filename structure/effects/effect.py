"""The description of one call. In each enumeration, a later member allows all that an earlier one does."""

from dataclasses import astuple, dataclass
from enum import IntEnum

# What a result may be besides an instance of a class in `METHODS`.
DATA, ITERATOR, FOREIGN = "data", "iterator", "foreign"


class Writes(IntEnum):
    NOTHING = 0
    ITERATORS = 1  # it uses up those that it is given
    ITEMS = 2  # of its first operand, too
    ALL = 3


class Calls(IntEnum):
    SPECIAL_METHODS = 0
    TASKS = 1  # it starts or awaits them, and takes no notice of their results
    FUNCTIONS = 2
    ANY_METHOD = 3


class Shares(IntEnum):
    """What the result can have in common with the operands."""

    NOTHING = 0  # and it cannot be changed
    OWN = 1  # nothing, but it can be changed
    ITEMS = 2
    ANYTHING = 3


class Raises(IntEnum):
    NEVER = 0
    ON_TYPE = 1  # so for one run if for any
    ON_VALUE = 2


@dataclass(frozen=True)
class Effect:
    """The defaults describe a call of which nothing is known."""

    writes: Writes = Writes.ALL
    calls: Calls = Calls.ANY_METHOD
    shares: Shares = Shares.ANYTHING
    raises: Raises = Raises.ON_VALUE
    uses_module_state: bool = True  # or the file system, or the environment
    inspects: bool = True  # it sees the fields of what its operands hold, as by showing, comparing or hashing that
    is_lazy: bool = True  # it may keep an iterator, or stop before its end
    gives: str = FOREIGN

    def join(self, other: "Effect") -> "Effect":
        """Allows all that either does."""
        *widest, _ = map(max, astuple(self), astuple(other))
        return Effect(*widest, self.gives if self.gives == other.gives else FOREIGN)  # type: ignore[call-arg]

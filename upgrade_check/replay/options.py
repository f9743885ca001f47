"""Gives a worker's options the shape in which the walk compares them, and reports name them."""

from types import FunctionType
from typing import Any

from upgrade_check.model.wiring import NAMED
from upgrade_check.replay.heap import Described


def with_its_methods(value: Any) -> list[Any]:
    """The engine calls them, so no name in the application's code would lead the walk there."""
    classes = (value if isinstance(value, type) else type(value)).__mro__
    members = {name: each for owner in reversed(classes) for name, each in vars(owner).items()}
    return [value, *(each for name, each in sorted(members.items()) if type(each) is FunctionType and name[0] != "_")]


def as_a_root(options: dict[str, Any], owner: str = "the worker") -> Described:
    """An option that is off is left out, since one release of an engine may lack it."""
    return Described("options", {f"{NAMED}{owner}'s {name}": each for name, each in sorted(options.items()) if each})

"""Takes the place of a function that is written in C."""

import functools
from collections.abc import Callable
from typing import Any


class StandIn:
    """Like the original it binds no `self`, and it equals the original, since `os` lists functions in sets."""

    def __init__(self, original: Callable[..., Any], replacement: Callable[..., Any]) -> None:
        functools.update_wrapper(self, original, updated=())
        self.original, self._replacement = original, replacement

    def __call__(self, /, *arguments: Any, **keywords: Any) -> Any:
        return self._replacement(self.original, *arguments, **keywords)

    def __eq__(self, other: object) -> bool:
        return original_of(other) is original_of(self)

    def __hash__(self) -> int:
        return hash(self.original)

    def __reduce__(self) -> str:
        return self.original.__name__


def stand_in(owner: object, name: str, replacement: Callable[..., Any]) -> None:
    """`replacement` is given the original first. A name that this platform lacks is passed over."""
    if original := getattr(owner, name, None):
        setattr(owner, name, StandIn(original, replacement))


def wrap(owner: object, name: str, replacement: Callable[..., Any]) -> None:
    """As `stand_in`, for a method or a function that is written in Python."""
    if original := getattr(owner, name, None):
        wrapper = functools.wraps(original)(lambda *given, **keywords: replacement(original, *given, **keywords))
        setattr(owner, name, wrapper)


def original_of(value: Any) -> Any:
    while type(value) is StandIn:
        value = value.original
    return value

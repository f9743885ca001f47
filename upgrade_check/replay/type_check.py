"""Whether a value can be of an annotated type, and how a report names one."""

import inspect
import re
import types
import typing
from typing import Any


def type_name(hint: Any) -> str:
    bare = typing.get_args(hint)[0] if typing.get_origin(hint) is typing.Annotated else hint
    return re.sub(r"\b(?:[\w<>]+\.)+(?=\w)", "", inspect.formatannotation(bare))


def fits(value: Any, hint: Any) -> bool:
    """False only where the hint clearly rules the value out."""
    origin, arguments = typing.get_origin(hint), typing.get_args(hint)
    if origin in (typing.Union, types.UnionType):
        return any(fits(value, each) for each in arguments)
    if origin is typing.Literal:
        return value in arguments
    kind = origin or hint
    if not isinstance(kind, type) or kind is Any or typing.is_typeddict(kind) or getattr(kind, "_is_protocol", False):
        return True
    if not isinstance(value, (int, float) if kind is float else kind):
        return False
    if origin in (list, set, frozenset, dict) and arguments:
        members: Any = value.values() if isinstance(value, dict) else value
        return all(fits(each, arguments[-1]) for each in members)
    return True

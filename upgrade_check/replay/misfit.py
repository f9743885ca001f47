"""Which field of a JSON payload its type refuses. It names only what the type declares, since a key can be data."""

import dataclasses
import types
import typing
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

from upgrade_check.replay.type_check import type_name

Decode = Callable[[Any, Any], object]  # makes plain data into a type, or raises


class _Field(NamedTuple):
    name: str
    key: str
    hint: Any
    is_required: bool


def misfit(data: Any, hint: Any, decode: Decode, path: str = "") -> str | None:
    """None if it fits."""
    try:
        decode(data, hint)
    except Exception as error:
        expected = f"{f'field {path}' if path else 'it'} must be {type_name(hint)}"
        return next(filter(None, _inside(data, hint, decode, path, error)), expected)
    return None


def _inside(data: Any, hint: Any, decode: Decode, path: str, error: Exception) -> Iterator[str | None]:
    origin, arguments = typing.get_origin(hint), [each for each in typing.get_args(hint) if each is not type(None)]
    if origin in (typing.Union, types.UnionType) and len(arguments) == 1 and isinstance(data, dict | list):
        yield misfit(data, arguments[0], decode, path)
    elif origin in (list, set, frozenset, dict) and arguments and isinstance(data, dict if origin is dict else list):
        members = data.values() if isinstance(data, dict) else data
        yield from (misfit(each, arguments[-1], decode, f"{path}[...]") for each in members)
    elif isinstance(data, dict) and isinstance(hint, type):
        refused = _refused_by_a_validator(error)
        for field in _fields(hint):
            inner = f"{path or hint.__name__}.{field.name}"
            if field.key in data:
                yield misfit(data[field.key], field.hint, decode, inner)
            elif field.is_required:
                yield f"field {inner}, of type {type_name(field.hint)}, is missing"
            if field.key in refused:
                yield f"field {inner}, of type {type_name(field.hint)}, fails its validation"


def _fields(kind: Any) -> list[_Field]:
    if declared := getattr(kind, "model_fields", None):
        return [
            _Field(name, each.alias or name, each.annotation, each.is_required()) for name, each in declared.items()
        ]
    try:
        hints = typing.get_type_hints(kind)
    except Exception:
        return []  # names that exist only for a type checker
    if dataclasses.is_dataclass(kind):
        fields = dataclasses.fields(kind)
        required = {each.name for each in fields if each.default is each.default_factory is dataclasses.MISSING}
    else:
        required = getattr(kind, "__required_keys__", set())
    return [_Field(name, name, each, name in required) for name, each in hints.items()]


def _refused_by_a_validator(error: BaseException | None) -> set[object]:
    while error and type(error).__name__ != "ValidationError":
        error = error.__cause__
    return {name for each in getattr(error, "errors", list)() for name in each["loc"][:1]}

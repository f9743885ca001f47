"""What is true of a run's input, as keyed fingerprints that can only be asked about."""

import enum
import inspect
from collections.abc import Callable, Iterator, Sequence
from itertools import islice
from typing import Any

from structure.common.facts import A_KEY, AN_INSTANCE, EACH_ITEM, FALSE, SCALAR, SOMETHING, TRUE, Path
from structure.common.hashing import digest

DEEPEST, MOST_FIELDS, MOST_VALUES = 3, 64, 500
DEEPEST_PAYLOAD = 20
SCALARS = (type(None), bool, int, float, str)


def input_facts(inputs: Sequence[Any], fingerprint: Callable[..., str]) -> frozenset[str]:
    """Each value is told of whole or not at all."""
    values = (each for index, value in enumerate(inputs) for each in _parts((index,), value))
    parts = list(islice(values, MOST_VALUES))
    told = [(path, _facts(value, fingerprint)) for path, value in parts]
    lists = ((path, value) for path, value in parts if type(value) in (list, tuple) and 0 < len(value) <= MOST_FIELDS)
    told += (each for path, items in lists for each in _keys_in((*path, EACH_ITEM), items, fingerprint))
    return frozenset(fingerprint(path, fact) for path, facts in told for fact in facts)


def _keys_in(
    path: Path, items: Sequence[Any], fingerprint: Callable[..., str]
) -> Iterator[tuple[Path, Iterator[object]]]:
    """Of the items, or of each field that they all have."""
    parts = [dict(_parts(path, each)) for each in items]
    for shared in set(parts[0]).intersection(*parts):
        if all(keys := [row_key(each[shared]) for each in parts]):
            yield shared, iter([A_KEY, *((A_KEY, fingerprint(each)) for each in keys)])


def members_in(value: Any, path: tuple[object, ...]) -> Iterator[tuple[tuple[object, ...], object]]:
    """The name of each enum's member in a decoded payload, with its place."""
    if isinstance(value, enum.Enum):
        yield path, value._name_
    elif type(value) not in SCALARS and len(path) < DEEPEST_PAYLOAD:
        items = [*value, *value.values()] if type(value) is dict else value
        for name, part in enumerate(items) if isinstance(items, list | tuple) else _fields(value):
            yield from members_in(part, (*path, name))


def row_key(value: Any) -> str | None:
    """A digest that is the same for two such values if a dict takes them for one key. None for other values."""
    kind: Any = type(value)
    if value is None or (kind.__eq__, kind.__hash__) == (str.__eq__, str.__hash__):
        return digest(None if value is None else str.__str__(value))
    if (kind.__eq__, kind.__hash__) == (int.__eq__, int.__hash__):
        return digest(int.__add__(value, 0)) if int.__abs__(value) < 2**53 else None
    is_a_member = issubclass(kind, enum.Enum) and kind.__eq__ is object.__eq__
    return digest(kind.__name__, value._name_) if is_a_member else None


def _parts(path: Path, value: Any) -> Iterator[tuple[Path, Any]]:
    yield path, value
    if len(path) <= DEEPEST and type(value) not in SCALARS and not isinstance(value, enum.Enum):
        for name, part in islice(_fields(value), MOST_FIELDS):
            yield from _parts((*path, name), part)


def _fields(value: Any) -> Iterator[tuple[str, Any]]:
    """No code of the application's runs."""
    if type(value) is dict:
        yield from (("[" + digest(key), part) for key, part in value.items() if type(key) is str)
        return
    own = object.__getattribute__(value, "__dict__") if type(value).__dictoffset__ else {}
    for name in {**own, **inspect.getattr_static(value, "__dataclass_fields__", {})}:
        part = inspect.getattr_static(value, name, _fields)
        if not hasattr(type(part), "__get__") or isinstance(part, enum.Enum):
            yield name, part


def _facts(value: Any, fingerprint: Callable[..., str]) -> Iterator[object]:
    if key := row_key(value):
        yield from (A_KEY, (A_KEY, fingerprint(key)))
    if value is not None:
        yield from (SOMETHING, (AN_INSTANCE, type(value).__module__, type(value).__qualname__))
    if isinstance(value, enum.Enum):
        kind = type(value)
        yield "of", kind.__name__
        yield from (("member", kind.__name__, name) for name, each in kind.__members__.items() if each is value)
    elif type(value) in SCALARS and not (type(value) in (int, float) and not abs(value) < 2**53):
        is_whole = type(value) in (bool, int, float) and value == int(value)
        alike = [int(value), float(value), *[bool(value)] * (value in (0, 1))] if is_whole else [value]
        yield from (SCALAR, TRUE if value else FALSE, *map(digest, alike))

"""Takes a command's arguments apart, so that a rehearsal can name the parameter or field that differs."""

import dataclasses
import inspect
import re
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

from upgrade_check.model.observation import Argument
from upgrade_check.replay.heap import PRINTABLE, EngineView
from upgrade_check.replay.lines import LINES
from upgrade_check.replay.session import Session

DEEPEST, MOST_KEYS = 6, 50
TRACEBACK_LINE = re.compile(r", line \d+(?=, in )")
NO_DEFAULT = inspect.Parameter.empty


class Given(NamedTuple):
    name: str
    value: Any
    default: Any = NO_DEFAULT


def by_parameter(
    function: Callable[..., Any] | None, values: Sequence[Any], keywords: Mapping[str, Any]
) -> list[Given]:
    """Less the instance of a method. Where the signature does not fit, arguments go by number."""
    try:
        signature = inspect.signature(function)  # type: ignore[arg-type]
        bound = signature.bind_partial(*values, **keywords).arguments
    except (TypeError, ValueError):
        numbered = {f"argument {number}": each for number, each in enumerate(values, 1)}
        return [Given(*each) for each in (numbered | dict(keywords)).items()]
    own = {name: each.default for name, each in signature.parameters.items() if name not in ("self", "cls")}
    given = (Given(name, bound.get(name, default), default) for name, default in own.items())
    return [each for each in given if each.value is not NO_DEFAULT]


def comparable(session: Session, text: str) -> str:
    """Less where the build lies, and the line numbers of a traceback."""
    return TRACEBACK_LINE.sub("", session.first_party.changed.portable(text))


def _fields(value: Any) -> list[Given] | None:
    """None unless it is a record. An instance that was pickled by an earlier build may lack a field."""
    kind = type(value)
    if hasattr(kind, "__pydantic_validator__") and hasattr(kind, "model_fields"):
        declared, was_set = kind.model_fields, value.__pydantic_fields_set__
        held = {name: each for name, each in vars(value).items() if name in declared}
        extra = [Given("model_extra", value.__pydantic_extra__)] if value.__pydantic_extra__ else []
        own = [Given(name, each, declared[name].default if name in was_set else each) for name, each in held.items()]
        return own + extra
    if dataclasses.is_dataclass(kind):
        present = ((each, getattr(value, each.name)) for each in dataclasses.fields(kind) if hasattr(value, each.name))
        return [Given(field.name, each, _default_of(field, each)) for field, each in present]
    if issubclass(kind, tuple) and hasattr(kind, "_field_defaults"):
        items = zip(value._fields, value, strict=True)
        return [Given(name, each, value._field_defaults.get(name, NO_DEFAULT)) for name, each in items]
    return None


def _default_of(field: dataclasses.Field[Any], value: Any) -> Any:
    """A factory is the application's code, and is not called. It is taken to make all but a filled container."""
    if field.default_factory is dataclasses.MISSING:
        return field.default
    return NO_DEFAULT if type(value) in (list, dict, set) and value else value


class Parts:
    """The items of a list share one path, and so do the entries of a large dict."""

    def __init__(self, session: Session, view: EngineView, given: list[Given]) -> None:
        self._session, self._heap = session, session.heap(view)
        self._found: dict[tuple[str, ...], tuple[str, list[Any], list[bool]]] = {}
        for each in given:
            self._add((each.name,), each.name, each.value, self._is_default(each))

    @property
    def parts(self) -> dict[str, Argument]:
        """A fingerprint leaves out the parameter's name, which is no part of what it is given."""
        return {
            " ".join(path): Argument(name.lstrip("."), self._session.fingerprint(path[1:], values), all(defaults))
            for path, (name, values, defaults) in self._found.items()
        }

    def _is_default(self, given: Given) -> bool:
        value, default = given.value, given.default
        return value is default or (type(value) is type(default) and self._whole(value) == self._whole(default))

    def _whole(self, value: Any) -> Any:
        if type(value) is str:
            return comparable(self._session, value)
        is_plain = type(value) in PRINTABLE and type(value) is not int  # which may be too long to print
        return value if is_plain else self._heap.digest(value)

    def _add(self, path: tuple[str, ...], name: str, value: Any, is_default: bool) -> None:
        _, values, defaults = self._found.setdefault(path, (name, [], []))
        defaults.append(is_default)
        kind, fields = type(value), None if type(value) in PRINTABLE else _fields(value)
        if len(path) > DEEPEST or not (fields or kind in (list, tuple, dict)):
            values.append(self._whole(value))
        elif fields:
            for each in fields:
                is_unset = is_default or self._is_default(each)
                self._add((*path, each.name), f"{name}.{each.name}", each.value, is_unset)
        elif kind is dict and len(value) <= MOST_KEYS and all(type(each) is str for each in value):
            for key, each in value.items():  # a key can be data, so it is named only if the code spells it
                inner = f"{name}.{key}" if LINES.spell(key) else name
                self._add((*path, self._session.fingerprint(key)), inner, each, is_default)
        elif kind is not dict and len(value) > MOST_KEYS and PRINTABLE.issuperset(map(type, value)):
            values.append(self._whole(list(value)))
        else:
            values.append([self._whole(each) for each in value] if kind is dict else len(value))
            for each in value.values() if kind is dict else value:
                self._add((*path, "[]"), name, each, is_default)

"""Reads a pickle's structure without importing or running anything that it names."""

import base64
import io
import pickle
from typing import Any

from upgrade_check.model.payload import Instance


class _StandIn:
    """Takes the place of every class and function."""

    arguments: tuple[Any, ...] = ()
    state: Any = None
    items: Any = None

    def __new__(cls, *arguments: Any, **_: Any) -> "_StandIn":
        made = super().__new__(cls)
        made.arguments = arguments
        return made

    def __setstate__(self, state: Any) -> None:
        self.state = state

    def __setitem__(self, key: Any, value: Any) -> None:
        self.items = self.items or {}
        self.items[key] = value

    def extend(self, values: list[Any]) -> None:
        self.items = [*(self.items or ()), *values]

    def append(self, value: Any) -> None:
        self.extend([value])


class _Unpickler(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> type:
        return type(name, (_StandIn,), {})


def _plain(value: Any) -> Any:
    if isinstance(value, dict):
        return {
            key if isinstance(key, str) else f"#{index}": _plain(each)
            for index, (key, each) in enumerate(value.items())
        }
    if isinstance(value, list | tuple | set | frozenset):
        return (tuple if isinstance(value, tuple) else list)(map(_plain, value))
    if not isinstance(value, _StandIn):
        return value
    name, arguments, state = type(value).__name__, value.arguments, value.state
    if name in ("OrderedDict", "defaultdict", "deque"):
        return _plain(value.items or ([] if name == "deque" else {}))
    if arguments and isinstance(arguments[0], type):  # getattr(Colour, "RED"), or a call that rebuilds an instance
        name, arguments = arguments[0].__name__, arguments[1:]
    if isinstance(state, tuple) and len(state) == 2:  # a __dict__, and slots
        state = {**(state[0] or {}), **(state[1] or {})}
    if isinstance(state, dict):
        fields = state.get("__dict__", state)
    else:
        fields = {f"field_{index}": each for index, each in enumerate(state or ())}
    member = arguments[0] if len(arguments) == 1 and isinstance(arguments[0], str | int) else None
    return Instance(name, _plain(fields), member)


def outline_of(text: str) -> Any:
    return _plain(_Unpickler(io.BytesIO(base64.b64decode(text))).load())

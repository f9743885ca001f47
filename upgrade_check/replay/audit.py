"""One audit hook for the whole worker. Python calls each hook on every event, and even `id` raises one."""

import sys
from collections.abc import Callable, Iterable
from typing import Any

Listener = Callable[[str, tuple[Any, ...]], None]
_listeners: dict[str, list[Listener]] = {}

# As `id`, for an object that is kept alive, and raises no event.
address: Callable[[object], int] = object.__hash__


def listen(events: Iterable[str], listener: Listener) -> None:
    if not _listeners:
        sys.addaudithook(_dispatch)
    for event in events:
        _listeners.setdefault(event, []).append(listener)


def _dispatch(event: str, arguments: tuple[Any, ...]) -> None:
    if event in _listeners:
        for listener in _listeners[event]:
            listener(event, arguments)

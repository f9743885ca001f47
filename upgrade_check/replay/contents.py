"""What objects hold, by identity, to tell later whether any of them has changed."""

import gc
import operator
from collections import deque
from collections.abc import Sequence
from itertools import chain
from typing import Any

CONTAINERS: tuple[Any, ...] = (dict, list, set, deque)


class Contents:
    def __init__(self, objects: Sequence[Any], *, with_subclasses: bool = False) -> None:
        self._objects = objects
        # The collector's flat list shows neither where one container ends, nor a dict's string keys.
        self._of = {kind: [each for each in objects if issubclass(type(each), kind)] for kind in (*CONTAINERS, type)}
        self._bases = self._of[type] if with_subclasses else []
        self._sizes, self._held = self._sizes_now(), self._held_now()

    def _sizes_now(self) -> list[list[int]]:
        return [list(map(kind.__len__, self._of[kind])) for kind in CONTAINERS]

    def _held_now(self) -> list[Any]:
        keys, subclasses = map(dict.keys, self._of[dict]), map(type.__subclasses__, self._bases)
        return [*gc.get_referents(*self._objects), *chain(*keys, *subclasses)]

    def have_changed(self) -> bool:
        return self._sizes_now() != self._sizes or not are_same(self._held_now(), self._held)


def held_by(value: Any) -> list[Any]:
    return [*gc.get_referents(value), *(dict.keys(value) if issubclass(type(value), dict) else ())]


def are_same(first: list[Any], second: list[Any]) -> bool:
    return len(first) == len(second) and all(map(operator.is_, first, second))

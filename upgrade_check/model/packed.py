"""A sorted list that takes some 30 bytes for each run, so that a million of them fit in memory."""

import heapq
import pickle
import zlib
from collections.abc import Callable, Iterable, Iterator
from itertools import islice
from operator import eq
from typing import Any, Generic, TypeVar

Row = TypeVar("Row")
STRETCH, BLOCK = 20_000, 250  # rows that are sorted at once, and that are unpacked at once


class Packed(Generic[Row]):
    def __init__(self, rows: Iterable[Row], key: Callable[[Row], Any]) -> None:
        self._key, self._length, self._stretches, rows = key, 0, list[list[bytes]](), iter(rows)
        while stretch := sorted(islice(rows, STRETCH), key=key):
            blocks = (stretch[at : at + BLOCK] for at in range(0, len(stretch), BLOCK))
            self._stretches.append([zlib.compress(pickle.dumps(each), 1) for each in blocks])
            self._length += len(stretch)

    def __len__(self) -> int:
        return self._length

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Packed) and len(self) == len(other) and all(map(eq, self, other))

    def __iter__(self) -> Iterator[Row]:
        return heapq.merge(*map(self._unpacked, self._stretches), key=self._key)

    def _unpacked(self, blocks: list[bytes]) -> Iterator[Row]:
        return (row for each in blocks for row in pickle.loads(zlib.decompress(each)))

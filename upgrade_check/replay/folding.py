"""One fingerprint for a large container's plain data, where a node for each value would not fit in memory."""

import hashlib
import sys
from collections.abc import Callable, Sequence
from typing import Any

DEEPEST = 8


def _holders(parts: Sequence[Any]) -> list[int]:
    return list(map(sys.getrefcount, parts))


def _holders_of_an_unshared_part() -> int:
    container: list[Any] = [[]]
    return _holders(list(container))[0]


UNSHARED = _holders_of_an_unshared_part()


class Fold:
    """A list or dict is folded in only if nothing else holds it, since who shares one matters."""

    def __init__(self, label_of: Callable[[Any], str | None]) -> None:
        """`label_of` gives an atom's fingerprint, and None for any other value."""
        self._label_of, self._digest = label_of, hashlib.blake2b(digest_size=12)
        self._left_out: list[Any] = []

    def of(self, parts: Sequence[Any]) -> list[Any]:
        """The digest, and then what is not in it. `parts` is the only copy of what one container holds."""
        self._add(parts, 0)
        return [self._digest.digest(), *self._left_out]

    def _add(self, parts: Sequence[Any], depth: int) -> None:
        for holders, each in zip(_holders(parts), parts, strict=True):
            kind = type(each)
            if label := self._label_of(each):
                self._digest.update(f"{label} ".encode())
            elif kind in (dict, list, tuple) and depth < DEEPEST and (holders == UNSHARED or self._is_constant(each)):
                self._digest.update(f"{kind.__name__} {len(each)} ".encode())
                self._add([*each, *each.values()] if kind is dict else list(each), depth + 1)
            else:
                self._digest.update(b"? ")
                self._left_out.append(each)

    def _is_constant(self, value: Any) -> bool:
        return type(value) is tuple and all(map(self._label_of, value))

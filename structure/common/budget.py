"""A bound on the analysis of one workflow. It counts steps and not time, so the same source gets the same answer."""

from collections.abc import Iterator
from contextlib import contextmanager
from math import inf

FIRST_STEPS, STEPS_PER_CHARACTER = 500_000, 2


class OverBudget(Exception):
    def __init__(self, spender: object) -> None:
        self.spender = spender


class Budget:
    """It grows with the source that has been parsed, and binds only inside `for_one`."""

    def __init__(self) -> None:
        self._allowed, self._left = FIRST_STEPS, inf
        self._spender: object = None

    def allow_for(self, text: str) -> None:
        self._allowed += STEPS_PER_CHARACTER * len(text)
        self._left += STEPS_PER_CHARACTER * len(text)

    def spend(self, steps: int = 1) -> None:
        self._left -= steps
        if self._left < 0:
            raise OverBudget(self._spender)

    @contextmanager
    def for_one(self, spender: object) -> Iterator[None]:
        outer, self._left, self._spender = (self._left, self._spender), self._allowed, spender
        try:
            yield
        finally:
            self._left, self._spender = outer

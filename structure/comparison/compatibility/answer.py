"""Whether a candidate can replay every open history that its baseline can."""

from dataclasses import dataclass, field
from typing import Literal

Compatibility = Literal["compatible", "undecided", "breaking"]
WORST_FIRST: tuple[Compatibility, ...] = ("breaking", "undecided", "compatible")


@dataclass(frozen=True)
class Answer:
    compatibility: Compatibility
    reason: str
    file: str | None = None
    line: int | None = None
    fix: str = ""
    # If a run that passes the place on the baseline is wedged: the candidate's lines from which it lies ahead.
    ahead_of: frozenset[tuple[str, int]] | None = field(default=None, repr=False)
    lines: frozenset[tuple[str, int]] = field(default=frozenset(), repr=False)  # all those that the graph has
    is_of_the_code: bool = False  # a doubt that is void if the code is shown to do the same

    def lies_ahead_of(self, places: list[tuple[str, int]]) -> bool:
        """True too for a run whose place is not known."""
        known = self.lines.intersection(places)
        return self.ahead_of is not None and (not known or bool(known & self.ahead_of))

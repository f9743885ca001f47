"""What the rules are given about one run, and what they give back."""

from dataclasses import dataclass, field

from structure.comparison.pairing import Change, Comparison
from upgrade_check.model.observation import Observation


@dataclass(frozen=True)
class RawFinding:
    """A finding before it is given a cause."""

    kind: str
    summary: str  # the same for every run that shares the cause
    particulars: str = ""  # of this run
    event_index: int | None = None
    file: str | None = None
    line: int | None = None
    change: Change | None = field(default=None, compare=False)
    commands: tuple[str, ...] = ()  # the names of those that it is about

    @property
    def detail(self) -> str:
        return ": ".join(filter(None, (self.summary, self.particulars)))


@dataclass
class Case:
    observation: Observation
    comparison: Comparison | None  # None where the structure is unavailable
    baseline: Observation | None = None

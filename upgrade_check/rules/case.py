"""What the rules are given about one run, and what they give back."""

from dataclasses import dataclass, field

from structure.comparison.pairing import Change, Comparison
from upgrade_check.model.kinds import Kind
from upgrade_check.model.observation import Observation


@dataclass(frozen=True)
class RawFinding:
    """A finding before it is given a cause."""

    kind: Kind
    summary: str  # the same for every run that shares the cause
    particulars: str = ""  # of this run
    event_index: int | None = None
    file: str | None = None
    line: int | None = None
    change: Change | None = field(default=None, compare=False)
    commands: tuple[str, ...] = ()  # the names of those that it is about
    files: tuple[str, ...] = ()  # the changed files that it comes from, the likeliest first
    fix: str = ""
    upgrade: str | None = None  # of the package that it comes from
    child_run: str | None = None  # whose findings it comes from
    child_workflow: str | None = None  # or whose code, if the run was not checked

    @property
    def detail(self) -> str:
        return ": ".join(filter(None, (self.summary, self.particulars)))


@dataclass
class Case:
    observation: Observation
    comparison: Comparison | None  # None where the structure is unavailable
    baseline: Observation | None = None
    is_rewired: bool = False  # the started application may differ, where the manifests do not
    shares_packages: bool = True  # the baseline was replayed with the candidate's
    is_observed: bool = False  # the real worker replayed it

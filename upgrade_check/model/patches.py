"""What `upgrade-check patches` reports."""

from typing import Literal

from pydantic import BaseModel

Step = Literal["keep", "deprecate", "delete"]
# `unseen`: the code calls it, and the source does not show how. `absent`: only histories have it.
Stage = Literal["patched", "deprecated", "absent", "unseen"]
UNVERSIONED = "unversioned"  # stands for the build of a run that has none


class Site(BaseModel):
    file: str
    line: int
    deprecates: bool


class RunCounts(BaseModel):
    """Of open runs. DBOS answers each call anew, so a run there can both carry a marker and have passed without."""

    with_marker: int = 0
    with_deprecated_marker: int = 0  # of those
    passed_without: int = 0
    yet_to_reach: int = 0
    unknown: int = 0  # their replay failed first


class ClosedRuns(BaseModel):
    """Those that the engine still retains, and that could not be replayed after a step."""

    count: int
    examples: list[str]


class Patch(BaseModel):
    id: str
    stage: Stage
    sites: list[Site]
    workflows: list[str]
    runs: RunCounts
    next_step: Step
    reason: str
    held_by: int  # the runs that stand in the way of the step after `keep`
    examples: list[str]  # of those
    closed_runs: ClosedRuns | None = None  # if the step would keep any from answering a query
    is_taken: bool = False  # `--fix` has taken the step in the source
    by_hand: str | None = None  # or why it could not


class PatchReport(BaseModel):
    format: Literal["upgrade-check-patches/1"] = "upgrade-check-patches/1"
    engine: str
    runs: int
    patches: list[Patch]
    partial: list[str]  # why the read does not speak for the whole fleet. If there is any, every step is `keep`.
    notes: list[str]

    @property
    def exit_code(self) -> int:
        return 2 if self.partial else int(any(each.by_hand for each in self.patches))

"""What a deploy has to mind besides each run's verdict: the way back, and the builds that it drains."""

from pydantic import BaseModel


class Rollout(BaseModel):
    """Of a workflow that is new or changed. The two answers take the values of `compatibility`."""

    workflow_name: str
    rollback: str
    side_by_side: str
    reason: str = ""  # what keeps the deploy from being rolled back
    file: str | None = None
    line: int | None = None
    brings: list[str] = []  # a marker, step, child, handler or workflow that the baseline lacks


class BuildStatus(BaseModel):
    """A build that has open runs, or would take their next tasks."""

    build: str
    runs: int
    can_move: int
    held_by: dict[str, int]  # the other runs, by the id of each change that holds them
    stranded: int  # the runs that no worker will take
    has_live_worker: bool | None = None  # None where the engine does not show it
    can_be_retired: bool  # once a plan has moved its runs

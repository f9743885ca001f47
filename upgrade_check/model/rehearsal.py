"""What the finished runs show of a change. It holds counts, ids and code names, and never a value."""

from collections import Counter
from collections.abc import Iterable

from pydantic import BaseModel

EXAMPLES = 3


class Example(BaseModel):
    execution_id: str
    command: str  # the first that differs
    difference: str


class Rehearsal(BaseModel):
    """`same`, `differ` and `broken` add up to the runs that were replayed."""

    same: int = 0
    differ: int = 0
    broken: int = 0
    reached: int = 0  # those that ran the edited lines
    is_traced: bool = False  # if not, the edit has no lines in the workflow, and every run counts as reaching it
    differences: dict[str, int] = {}  # the runs that differ or break, by what they would have done
    examples: list[Example] = []
    left_out: dict[str, int] = {}  # the runs that could not be used, by reason

    @property
    def replayed(self) -> int:
        return self.same + self.differ + self.broken


class Rehearsed(Rehearsal):
    """For one workflow. A run belongs to one, so adding these up counts each run once."""

    workflow_name: str
    change: str | None = None  # the code of the change whose lines were traced, or else it is of all differences


class Likelihood(BaseModel):
    """Of the finished runs that once stood where an open run stands, those that went on to differ or break."""

    stood: int
    differed: int
    share: float | None = None  # None if none stood there


def fullest(parts: Iterable[Rehearsed]) -> list[Rehearsed]:
    """Each part of a check, and each baseline, rehearses the same runs, so only one account of them is kept."""
    ordered = sorted(parts, key=lambda each: (each.replayed, each.differ + each.broken))
    kept = {(each.workflow_name, each.change or ""): each for each in ordered}
    return [kept[key] for key in sorted(kept)]


def summed(parts: list[Rehearsed]) -> Rehearsal:
    def counted(counts: Iterable[dict[str, int]]) -> dict[str, int]:
        return dict(sum(map(Counter, counts), Counter[str]()).most_common())

    return Rehearsal(
        same=sum(each.same for each in parts),
        differ=sum(each.differ for each in parts),
        broken=sum(each.broken for each in parts),
        reached=sum(each.reached for each in parts),
        is_traced=any(each.is_traced for each in parts),
        differences=counted(each.differences for each in parts),
        examples=[one for each in parts for one in each.examples][:EXAMPLES],
        left_out=counted(each.left_out for each in parts),
    )

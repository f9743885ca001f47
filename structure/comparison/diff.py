"""`harvest-verify diff`: which workflows two builds disagree on, with no engine and no runs."""

import gc
from typing import Literal, Self

from pydantic import BaseModel

from structure.common.errors import InputError
from structure.common.progress import with_progress
from structure.comparison.answering import answer_for, removal
from structure.comparison.behind_a_patch import patches_that_miss_runs
from structure.comparison.compatibility.answer import Answer, Compatibility
from structure.comparison.compatibility.graphs import Built
from structure.comparison.compatibility.start_up import StartUp
from structure.comparison.files import FileChanges
from structure.comparison.pairing import ManifestPair
from structure.comparison.rollout import WayBack, Ways, of_a_new_workflow
from structure.manifest import WRITE_AGAIN, Manifest, Workflow


class ChangedBody(BaseModel):
    summary: str
    file: str
    line: int
    chain: list[str]


class Reason(BaseModel):
    reason: str
    file: str | None = None
    line: int | None = None
    fix: str = ""

    @classmethod
    def of(cls, answer: Answer) -> Self:
        return cls(reason=answer.reason, file=answer.file, line=answer.line, fix=answer.fix)

    def __str__(self) -> str:
        place = f"{self.file}{f':{self.line}' if self.line else ''} " if self.file else ""
        return f"{place}{self.reason}." + f" {self.fix}." * bool(self.fix)


class WorkflowDiff(BaseModel):
    name: str
    file: str
    status: Literal["unchanged", "changed", "added", "removed"]
    bodies: list[ChangedBody] = []
    dependencies: dict[str, list[str]] = {}
    compatibility: Compatibility = "undecided"  # which a diff of the first release is taken to say
    why: Reason | None = None
    notes: list[str] = []
    rollback: Compatibility = "undecided"  # whether the baseline can replay whatever the candidate records
    why_no_rollback: Reason | None = None
    side_by_side: Compatibility = "undecided"  # whether workers of both builds can share its runs

    def with_rollout(self, found: Ways) -> Self:
        self.rollback, self.side_by_side = found.rollback.compatibility, found.side_by_side
        self.why_no_rollback = None if self.rollback == "compatible" else Reason.of(found.rollback)
        return self


class Diff(BaseModel):
    format: Literal["harvest-diff/1"] = "harvest-diff/1"
    workflows: list[WorkflowDiff]
    edit: str | None = None  # that puts the breaking edits behind patches, as a unified diff

    def failing(self, fail_on: str) -> list[WorkflowDiff]:
        """A new workflow has no runs yet."""
        if fail_on == "change":
            return [each for each in self.workflows if each.status in ("changed", "removed")]
        return [each for each in self.workflows if each.compatibility in (fail_on, "breaking")]


def require_one_toolchain(old: Manifest, new: Manifest) -> None:
    if old.toolchain != new.toolchain:
        raise InputError(
            f"The manifests come from different toolchains ({old.toolchain}; {new.toolchain}). "
            "Write both again with one: harvest-verify --ref TAG --emit-structure FILE."
        )


def diff(old: Manifest, new: Manifest, files: FileChanges) -> Diff:
    if not (outdated := old.outdated("the baseline's") or new.outdated("the candidate's")):
        require_one_toolchain(old, new)
    manifests = ManifestPair(old, new, files)
    way_back = WayBack(manifests, files)
    pairs = [(manifests.counterpart(each), each) for each in new.workflows]
    kept = {id(before) for before, _ in pairs}
    found = [_added(after) for before, after in pairs if not before]
    in_both = [(before, after) for before, after in pairs if before]
    for before, after in with_progress(in_both, len(in_both), "Comparing workflows"):
        found.append(_unknown(after, outdated) if outdated else _compare(manifests, before, after, files, way_back))
        gc.collect(0)  # its graphs are cycles, and the command leaves the collector off
    found += [_removed(each) for each in old.workflows if id(each) not in kept]
    return Diff(workflows=sorted(found, key=lambda each: (each.name, each.file)))


def _added(new: Workflow) -> WorkflowDiff:
    why = Reason(reason="it is new, and has no runs")
    found = WorkflowDiff(name=new.name, file=new.file, status="added", compatibility="compatible", why=why)
    return found.with_rollout(of_a_new_workflow(new))


def _unknown(new: Workflow, why: str) -> WorkflowDiff:
    return WorkflowDiff(name=new.name, file=new.file, status="changed", why=Reason(reason=why, fix=WRITE_AGAIN))


def _removed(old: Workflow) -> WorkflowDiff:
    why = Reason.of(removal(old))
    found = WorkflowDiff(name=old.name, file=old.file, status="removed", compatibility="breaking", why=why)
    return found.with_rollout(Ways(Answer("compatible", "the candidate records nothing"), "breaking"))


def _compare(
    manifests: ManifestPair, old: Workflow, new: Workflow, files: FileChanges, way_back: WayBack
) -> WorkflowDiff:
    comparison = manifests.compare(old, new)
    start_up = StartUp(comparison, (manifests.old, manifests.new), files)
    answer = answer_for(comparison, start_up, built=(built := Built()))
    outside = [
        ChangedBody(summary=f"code that can set {names[0]} changed", file=path, line=1, chain=[])
        for path, names in start_up.set_from_outside()
    ]
    return WorkflowDiff(
        name=new.name,
        file=new.file,
        status="changed" if comparison.is_changed or outside else "unchanged",
        bodies=[
            ChangedBody(summary=each.summary, file=each.body.file, line=each.body.line, chain=each.chain)
            for each in comparison.changes
        ]
        or outside,
        dependencies={name: list(versions) for name, versions in comparison.upgraded.items()},
        compatibility=answer.compatibility,
        why=Reason.of(answer),
        notes=list(patches_that_miss_runs(old, new)),
    ).with_rollout(way_back.of(comparison, answer, built))

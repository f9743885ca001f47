"""`harvest-verify diff`: which workflows two builds disagree on, with no engine and no runs."""

from typing import Literal

from pydantic import BaseModel

from structure.common.errors import InputError
from structure.comparison.pairing import ManifestPair
from structure.manifest import Manifest, Workflow


class ChangedBody(BaseModel):
    summary: str
    file: str
    line: int
    chain: list[str]


class WorkflowDiff(BaseModel):
    name: str
    file: str
    status: Literal["unchanged", "changed", "added", "removed"]
    bodies: list[ChangedBody] = []
    dependencies: dict[str, list[str]] = {}


class Diff(BaseModel):
    format: Literal["harvest-diff/1"] = "harvest-diff/1"
    workflows: list[WorkflowDiff]

    @property
    def touches_runs(self) -> bool:
        """A new workflow has no runs yet."""
        return any(each.status in ("changed", "removed") for each in self.workflows)


def require_one_toolchain(old: Manifest, new: Manifest) -> None:
    if old.toolchain != new.toolchain:
        raise InputError(
            f"The manifests come from different toolchains ({old.toolchain}; {new.toolchain}). "
            "Write both again with one: harvest-verify --ref TAG --emit-structure FILE."
        )


def diff(old: Manifest, new: Manifest) -> Diff:
    require_one_toolchain(old, new)
    manifests = ManifestPair(old, new)
    pairs = [(manifests.counterpart(each), each) for each in new.workflows]
    kept = {id(before) for before, _ in pairs}
    found = [
        _compare(manifests, before, after) if before else WorkflowDiff(name=after.name, file=after.file, status="added")
        for before, after in pairs
    ]
    found += [
        WorkflowDiff(name=each.name, file=each.file, status="removed") for each in old.workflows if id(each) not in kept
    ]
    return Diff(workflows=sorted(found, key=lambda each: (each.name, each.file)))


def _compare(manifests: ManifestPair, old: Workflow, new: Workflow) -> WorkflowDiff:
    comparison = manifests.compare(old, new)
    return WorkflowDiff(
        name=new.name,
        file=new.file,
        status="changed" if comparison.is_changed else "unchanged",
        bodies=[
            ChangedBody(summary=each.summary, file=each.body.file, line=each.body.line, chain=each.chain)
            for each in comparison.changes
        ],
        dependencies={name: list(versions) for name, versions in comparison.upgraded.items()},
    )

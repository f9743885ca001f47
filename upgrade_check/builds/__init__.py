"""The candidate and its baselines: their manifests, their source if it is at hand, and which judges a run."""

import os
from dataclasses import dataclass
from functools import cache, lru_cache

from structure.comparison.answering import compatibility, removal
from structure.comparison.compatibility.answer import Answer
from structure.comparison.compatibility.graphs import Built
from structure.comparison.compatibility.other_values import OtherValues
from structure.comparison.files import FileChanges
from structure.comparison.pairing import Comparison, ManifestPair
from structure.comparison.rollout import WayBack, Ways, of_a_new_workflow
from structure.manifest import Manifest, Workflow
from structure.program import Program
from structure.source.inventory import Inventory
from structure.source.tree import is_gate
from structure.workflows.code_ahead import Excerpts
from upgrade_check.builds.interpreters import Interpreter
from upgrade_check.builds.interpreters import interpreter as interpreter
from upgrade_check.model.app import App, Watched
from upgrade_check.model.report import Break
from upgrade_check.model.rollout import Rollout


@dataclass(eq=False)
class Build:
    manifest: Manifest
    program: Program | None
    inventory: Inventory
    python: Interpreter

    def __post_init__(self) -> None:
        self._excerpts = cache(Excerpts)

    def has_source_of(self, workflow: Workflow) -> bool:
        return bool(self.program and not workflow.is_a_librarys)

    def excerpts(self, workflow: Workflow) -> Excerpts:
        """It analyses the build again, even if the cache had its manifest."""
        assert self.program
        index = next(index for index, each in enumerate(self.manifest.workflows) if each is workflow)
        return self._excerpts(self.program.entries[index])

    def watched(self, names: set[str]) -> dict[str, list[Watched]]:
        found: dict[str, list[Watched]] = {}
        for workflow in self.manifest.workflows:
            if workflow.name in names and self.program and self.has_source_of(workflow):
                module_of = self.program.names.modules.module_name
                values = (Watched(module_of(each.file), each.qualname) for each in self.excerpts(workflow).stateful())
                found.setdefault(workflow.name, []).extend(dict.fromkeys(values))
        return found


@dataclass(eq=False)
class Baseline:
    build: Build
    ids: list[str]
    against_candidate: ManifestPair
    files: FileChanges

    def __post_init__(self) -> None:
        self._compatibility, self.rollout = cache(self._answer), cache(self._rollout)
        self._graphs_of = lru_cache(2)(lambda _: Built())  # the way back asks for the same, and they are large

    def compatibility(self, comparison: Comparison, observed: OtherValues | None = None) -> Answer:
        return self._compatibility(comparison, observed)

    def _answer(self, comparison: Comparison, observed: OtherValues | None) -> Answer:
        builds = self.against_candidate.old, self.against_candidate.new
        return compatibility(comparison, builds, self.files, observed, self._graphs_of(comparison))

    def _rollout(self, engine: str) -> list[Rollout]:
        manifests, way_back = self.against_candidate, WayBack(self.against_candidate, self.files)
        found, unchanged = [], Answer("compatible", "nothing changed")
        for each in (
            each for name in sorted({each.name for each in manifests.new.workflows}) for each in self.comparisons(name)
        ):
            ways = way_back.of(each, self.compatibility(each) if each.is_changed else unchanged, self._graphs_of(each))
            found += [(each.new, ways)] * (each.is_changed or ways.side_by_side != "compatible")
        found += [
            (each, of_a_new_workflow(each)) for each in manifests.new.workflows if not manifests.old.named(each.name)
        ]
        return [_summed_up(workflow.name, each) for workflow, each in found if workflow.engine == engine]

    def breaking(self, engine: str) -> list[Break]:
        manifests = self.against_candidate
        changed = [each for name in sorted(self.changed_workflows()) for each in self.comparisons(name)]
        answers = [(each.new, self.compatibility(each)) for each in changed if each.is_changed]
        answers += [(each, removal(each)) for each in manifests.old.workflows if not manifests.new.named(each.name)]
        return [
            Break(workflow_name=workflow.name, reason=each.reason, file=each.file, line=each.line, fix=each.fix)
            for workflow, each in answers
            if each.compatibility == "breaking" and workflow.engine == engine
        ]

    def comparisons(self, name: str) -> list[Comparison]:
        manifests = self.against_candidate
        return [
            manifests.compare(old, each) for each in manifests.new.named(name) if (old := manifests.counterpart(each))
        ]

    def leave_out_a_new_gate(self, app: App) -> None:
        """The baseline borrows it, so both builds are checked with the same."""
        if not app.attribute:
            return
        paths = self.files.files_of(app.module) if app.module else [os.path.relpath(app.script or ".")]
        for path in self.files.added_or_removed.intersection(paths):
            if path not in self.against_candidate.new.sources and is_gate(
                "\n".join(self.files.new.lines(path) or ()).encode()
            ):
                self.files.paths.discard(path)
                self.files.added_or_removed.discard(path)

    def has(self, name: str) -> bool:
        """Whether it or the candidate has the workflow."""
        return any(side.named(name) for side in (self.against_candidate.old, self.against_candidate.new))

    def has_upgrades(self, name: str) -> bool:
        old, new = self.against_candidate.old, self.against_candidate.new
        return any(
            (each.old.dependencies, old.locked(each.old)) != (each.new.dependencies, new.locked(each.new))
            for each in self.comparisons(name)
        )

    def changed_workflows(self) -> set[str]:
        names = {each.name for each in self.against_candidate.new.workflows}
        return {name for name in names if any(each.is_changed for each in self.comparisons(name))}


def _summed_up(workflow_name: str, found: Ways) -> Rollout:
    back, side_by_side, brings = found
    whole = Rollout(workflow_name=workflow_name, rollback=back.compatibility, side_by_side=side_by_side)
    if back.compatibility != "compatible":
        whole.reason, whole.file, whole.line, whole.brings = back.reason, back.file, back.line, list(brings)
    return whole


@dataclass(frozen=True)
class Builds:
    candidate: Build | None
    baselines: list[Baseline]
    unavailable: str | None = None  # why there are none
    committed: Build | None = None  # the candidate, if it is a commit and not the working tree

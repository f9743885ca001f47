"""The next safe step for each patch, from the source and the standing of every open run.

Deprecating removes the old branch, so it breaks a run that has passed the place with no marker. Deleting breaks
a run with a marker that is not deprecated. A run on another build may become either before the step is deployed.
"""

from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

import networkx

from structure.manifest import Workflow
from upgrade_check.model.patches import ClosedRuns, Patch, RunCounts, Site, Stage, Step
from upgrade_check.rules.computed_names import COMPUTED
from upgrade_check.rules.patches.ids import id_of, patch_calls
from upgrade_check.rules.patches.standing import Standing

EXAMPLES = 3
DYNAMIC = "*"  # the manifest's name for a workflow that takes any name
SAFE: dict[Stage, tuple[Step, str]] = {
    "patched": (
        "deprecate",
        "no open run has passed it without the marker, or can. Call deprecate_patch in its place, "
        "and remove the old branch",
    ),
    "deprecated": ("delete", "no open run needs the call, or can come to. Remove it"),
    "absent": (
        "delete",
        "it is gone from the source, and the markers that are left need no call. Nothing is left to do",
    ),
}


class Hold(NamedTuple):
    reason: str
    runs: list[Standing]


class PatchSteps:
    def __init__(
        self, engine: str, workflows: list[Workflow], runs: list[Standing], deployed_as: set[str], *, is_partial: bool
    ) -> None:
        self._engine, self._runs, self._deployed_as, self._is_partial = engine, runs, deployed_as, is_partial
        self._in_source = {each.name for each in workflows}
        self._sites: dict[str, set[tuple[str, int, bool]]] = defaultdict(set)
        self._owners: dict[str, set[str]] = defaultdict(set)  # the workflows that have each patch
        for workflow in workflows:
            for file, step in patch_calls([workflow]):
                self._sites[step.key or COMPUTED].add((file, step.line, step.deprecates))
                self._owners[step.key or COMPUTED].add(workflow.name)
        for run in runs:
            for key in run.patches:
                self._owners[key].add(self._workflow_of(run))
        self._may_start = _may_start(workflows)

    def patches(self) -> list[Patch]:
        return [self._patch(key) for key in sorted(self._owners)]

    def _workflow_of(self, run: Standing) -> str:
        is_dynamic = run.workflow_name not in self._in_source and DYNAMIC in self._in_source
        return DYNAMIC if is_dynamic else run.workflow_name

    def _patch(self, key: str) -> Patch:
        own = [each for each in self._runs if self._workflow_of(each) in self._owners[key]]
        stage = self._stage(key, own)
        holds = [each for each in self._holds(key, stage, own) if each.runs]
        held_by = list({id(run): run.run_id for each in holds for run in each.runs}.values())
        step: Step = "keep"
        if stage == "unseen":
            reason = "the source does not show which id is called, or how, so no step can be proved safe"
        elif holds:
            reason = "; ".join(each.reason for each in holds)
        elif self._is_partial:
            reason = "the read is partial, so no step can be called safe"
        else:
            step, reason = SAFE[stage]
        return Patch(
            id=id_of(key, self._engine),
            stage=stage,
            sites=[Site(file=file, line=line, deprecates=flag) for file, line, flag in sorted(self._sites[key])],
            workflows=sorted(self._owners[key]),
            runs=_counts(key, own),
            next_step=step,
            reason=reason,
            held_by=len(held_by),
            examples=held_by[:EXAMPLES],
        )

    def _stage(self, key: str, own: list[Standing]) -> Stage:
        if key == COMPUTED:
            return "unseen"
        if sites := self._sites[key]:
            return "deprecated" if all(deprecates for _, _, deprecates in sites) else "patched"
        return "unseen" if any(key in each.called for each in own) else "absent"

    def _holds(self, key: str, stage: Stage, own: list[Standing]) -> list[Hold]:
        if stage == "unseen":
            return []
        behind = _behind(key, stage, own)
        if stage == "patched":
            reason, risk = "passed it without the marker, and so took the old branch", "pass it without the marker"
            witnesses = [each for each in own if each.carries(key)]
        else:
            reason, risk = "cannot replay without the call, for a marker in the history", "record a marker"
            if stage == "absent":
                reason += f'. Put it back as deprecate_patch("{id_of(key, self._engine)}")'
            # DBOS has none: its deprecate_patch leaves no trace.
            witnesses = [each for each in own if key in each.deprecated_markers]
        counted = set(map(id, behind))
        elsewhere = [each for each in self._on_other_builds(key, witnesses) if id(each) not in counted]
        builds = sorted({each.next_build for each in elsewhere})
        return [
            Hold(f"{_runs(behind)} {reason}", behind),
            Hold(
                f"{_runs(elsewhere)} may yet {risk}, on {', '.join(builds[:5])}{', ...' * (len(builds) > 5)}. "
                "If a build has this source's patches, name it with --deployed-as",
                elsewhere,
            ),
        ]

    def _on_other_builds(self, key: str, witnesses: list[Standing]) -> Iterable[Standing]:
        """The runs that may call the patch, or start a run that does, on a build that nothing shows to be as far on.

        A witness carries a marker that only a build as far on as this source can have written.
        """
        witnessed = {(self._workflow_of(each), each.deployment, each.build) for each in witnesses}
        for run in self._runs:
            name, build = self._workflow_of(run), run.next_build
            reached = self._owners[key] & {name, *self._may_start.get(name, ())}
            if not self._deployed_as & {build, f"{run.deployment}:{build}", f"{run.deployment}.{build}"} and any(
                (each, run.deployment, build) not in witnessed for each in reached
            ):
                yield run


def _behind(key: str, stage: Stage, runs: list[Standing]) -> list[Standing]:
    """The runs that could not be replayed after the next step."""
    return [each for each in runs if key in (each.passed_unmarked if stage == "patched" else each.needed_markers)]


def broken_by_the_step(patch: Patch, key: str, closed: list[Standing]) -> ClosedRuns | None:
    ids = [each.run_id for each in _behind(key, patch.stage, closed)]
    return ClosedRuns(count=len(ids), examples=ids[:EXAMPLES]) if ids else None


def _may_start(workflows: list[Workflow]) -> dict[str, set[str]]:
    """The workflows that each may start, at any depth. A child can run on its parent's build."""
    graph: networkx.DiGraph[str] = networkx.DiGraph()
    names = {each.name for each in workflows}
    for workflow in workflows:
        for step in workflow.commands:
            if step.kind in ("child", "continue_as_new", "unknown"):
                started = names if step.key is None else [step.key if step.key in names else DYNAMIC]
                graph.add_edges_from((workflow.name, each) for each in started)
    return {name: networkx.descendants(graph, name) for name in graph}


def _counts(key: str, own: list[Standing]) -> RunCounts:
    before = [each for each in own if not (each.carries(key) or key in each.passed_unmarked)]
    unknown = sum(each.failure is not None for each in before)
    return RunCounts(
        with_marker=sum(each.carries(key) for each in own),
        with_deprecated_marker=sum(key in each.deprecated_markers for each in own),
        passed_without=sum(key in each.passed_unmarked for each in own),
        yet_to_reach=len(before) - unknown,
        unknown=unknown,
    )


def _runs(runs: list[Standing]) -> str:
    return f"{len(runs):,} run{'s' * (len(runs) != 1)}"

"""The sixth stage: makes a run's line in the report from its judgement."""

from dataclasses import dataclass
from functools import lru_cache
from typing import Any

from structure.comparison.pairing import Comparison
from upgrade_check.builds import Baseline
from upgrade_check.changes.causes import Causes
from upgrade_check.check.checker import Checker
from upgrade_check.check.replay import Examined
from upgrade_check.model.compact import compact
from upgrade_check.model.kinds import Verdict
from upgrade_check.model.observation import Observation, Position
from upgrade_check.model.report import WORST_FIRST, Finding, RunResult
from upgrade_check.rules.rehearsal.trial import Place, place_of


def standing(examined: Examined) -> tuple[str | None, str | None, Position | None, Observation]:
    """What is ready for it, its command, its place, and which replay shows them. One that went astray shows none."""
    own, is_pinned = examined.observation, examined.judgement.verdict == "pin"
    witness = examined.before if own.is_cut_short or is_pinned else own
    if (first := witness or own).ready:
        return *first.ready, first
    if witness and not witness.is_cut_short and (witness is own or all(each.if_changed for each in witness.problems)):
        position = next(iter(witness.stands), None)
        command = witness.ending or next(iter(witness.waiting_for), None) or ("wait" if position else None)
        return None, command, position, witness
    return None, own.recorded_ending or own.recorded_position, None, own


def result_of(examined: Examined, verdict: Verdict, causes: Causes) -> RunResult:
    """`verdict` holds until a finding is added."""
    run, observation = examined.run, examined.observation
    ready, stands, position, witness = standing(examined)
    if position and examined.baseline and witness is not observation:
        position = position._replace(line=causes.in_the_candidate(examined.baseline, position.file, position.line))
    return RunResult.model_construct(
        execution_id=run.id,
        workflow_name=run.workflow_name,
        verdict=verdict,
        stands=stands and examined.conceal(stands),
        at=position and f"{position.file}:{position.line}",
        ready=ready,
        shard=run.shard,
        state=run.state,
        build=run.build,
        deployment=run.deployment,
        engine_run_id=run.engine_run_id,
        history_length=observation.history_length,
        is_pinned=run.is_pinned,
        next_build=run.next_build,
        progress=run.progress,
        application=run.application,
        open_children={child: examined.conceal(name) for child, name in observation.open_children.items()} or None,
    )


@dataclass(slots=True)
class Judged:
    """All that the later stages need of a run, which is little enough to keep."""

    result: RunResult
    baseline: Baseline | None
    comparison: Comparison | None
    place: Place | None
    task_queue: str | None
    remark: str | None
    has_decoded: bool  # under either build

    @property
    def is_cleared(self) -> bool:
        return self.result.verdict == "migrate"


@lru_cache(1024)
def _shared(value: Any) -> Any:
    """Most runs stand at a few places, on a few queues."""
    return value


def _decodes(observation: Observation | None) -> bool:
    return bool(observation and all(each.kind != "history-undecodable" for each in observation.problems))


def judge(examined: Examined, checker: Checker, causes: Causes) -> Judged:
    name, judgement, builds = examined.run.workflow_name, examined.judgement, checker.builds
    result, upgrades_itself = result_of(examined, judgement.verdict, causes), examined.observation.upgrades_itself
    result.cleared_by, result.compatibility = judgement.cleared_by, judgement.compatibility
    result.is_freed = judgement.is_freed or None
    result.is_foreign = not checker.compared.is_known(name) if builds.baselines else None
    if upgrades_itself or (upgrades_itself is None and builds.candidate and builds.candidate.manifest.upgrades_runs):
        result.is_pinned = False
    traced = (examined.baseline, examined.judge.comparison)
    add_findings(result, [causes.finding(raw, name, *traced) for raw in judgement.findings])
    own = examined.observation
    has_decoded = _decodes(own) or _decodes(examined.before)
    return Judged(
        compact(result),
        *traced,
        _shared(place_of(own)),
        _shared(examined.run.task_queue),
        _shared(own.remark),
        has_decoded,
    )


def add_findings(result: RunResult, findings: list[Finding]) -> None:
    if findings:
        result.findings = sorted(
            [*result.findings, *map(compact, findings)], key=lambda each: WORST_FIRST.index(each.verdict)
        )
        result.verdict, result.cleared_by = result.findings[0].verdict, None


def in_order(results: list[RunResult]) -> list[RunResult]:
    return sorted(results, key=lambda each: each.identity.order)

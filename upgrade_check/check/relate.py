"""The seventh stage: a parent is only as safe as its open children, and a schedule as the run that it starts next."""

from dataclasses import replace
from functools import cache

from upgrade_check.changes.causes import Causes
from upgrade_check.check.checker import Checker
from upgrade_check.check.judge import Judged, add_findings, in_order, result_of
from upgrade_check.check.replay import Examined, Replays
from upgrade_check.fleet import Fleet
from upgrade_check.model.report import RunResult
from upgrade_check.model.run import Run
from upgrade_check.rules.findings.child_not_cleared import child_not_cleared

CANNOT_START = (
    "workflow-not-registered",
    "queue-not-served",
    "history-undecodable",
    "payload-schema-violation",
    "payload-lossy",
    "replay-failed",
)


def hold_parents(checker: Checker, judged: list[Judged], causes: Causes) -> None:
    for index, raw in child_not_cleared(
        {index: each.result.open_children for index, each in enumerate(judged) if each.result.open_children},
        [each.result.execution_id for each in judged],
        [each.is_cleared for each in judged],
        lambda parent, name: checker.compared.has_changed(judged[parent].baseline, name),
    ):
        parent, result = judged[index], judged[index].result
        add_findings(result, [causes.finding(raw, result.workflow_name, parent.baseline, parent.comparison)])


def mark_the_stranded(fleet: Fleet, judged: list[Judged]) -> None:
    live_builds = cache(fleet.live_builds)
    for result, queue in ((each.result, each.task_queue) for each in judged if each.result.deployment):
        if queue and (live := live_builds(result.shard, queue)) is not None:
            result.is_stranded = result.holder not in live


def broken_schedules(checker: Checker, fleet: Fleet, causes: Causes, notes: list[str]) -> list[RunResult]:
    ours, others = list[Run](), list[str]()
    for each in fleet.schedules():
        if _is_anothers(checker, each):
            others.append(each.id)
        elif checker.compared.is_known(each.workflow_name) or each.task_queue in _own_queues(checker, fleet):
            ours.append(each)
        else:
            others.append(each.id)
    if others:
        notes.append(
            f"Schedules of workflows or queues that neither build has were taken for another application's: "
            f"{', '.join(sorted(others)[:10])}{', ...' * (len(others) > 10)}."
        )
    results = [_result(each, causes) for each in Replays(checker).of(ours)] if ours else []
    return in_order([each for each in results if each.findings])


def _is_anothers(checker: Checker, schedule: Run) -> bool:
    wirings = checker.compared.wirings
    return bool(
        wirings and all(wirings.serving(each).is_anothers(schedule.task_queue) for each in checker.builds.baselines)
    )


def _own_queues(checker: Checker, fleet: Fleet) -> set[str]:
    workers = checker.builds.candidate.manifest.workers if checker.builds.candidate else []
    named = [queue for each in workers for queue in each.queues]
    named += [each.queue for each in checker.pool.loaded().workers or ()]
    return {*named, *fleet.selection.task_queues, *(checker.pool.loaded().queues or ())}


def _result(examined: Examined, causes: Causes) -> RunResult:
    result, run = result_of(examined, "migrate", causes), examined.run
    result.stands = result.at = result.ready = None
    for raw in [each for each in examined.judgement.findings if each.kind in CANNOT_START][:1]:
        told = replace(raw, kind="breaks-ahead", summary=f"schedule {run.id} cannot start its run: {raw.summary}")
        finding = causes.finding(
            told, run.workflow_name, examined.baseline, examined.judge.comparison, of_schedule=True
        )
        add_findings(result, [finding])
    return result

"""Schedules outlive code. Each is judged by the run that it would start next."""

from dataclasses import replace

from upgrade_check.changes.causes import Causes
from upgrade_check.check.replay import Examination, Examined
from upgrade_check.check.judge import add_findings, in_order, result_of
from upgrade_check.fleet import Fleet
from upgrade_check.model.report import RunResult
from upgrade_check.model.run import Run

CANNOT_START = (
    "workflow-not-registered",
    "queue-not-served",
    "history-undecodable",
    "payload-schema-violation",
    "payload-lossy",
    "replay-failed",
)


def broken_schedules(examination: Examination, fleet: Fleet, causes: Causes, notes: list[str]) -> list[RunResult]:
    ours, others = list[Run](), list[str]()
    for each in fleet.schedules():
        if _is_anothers(examination, each):
            others.append(each.id)
        elif examination.is_known(each.workflow_name) or each.task_queue in _own_queues(examination, fleet):
            ours.append(each)
        else:
            others.append(each.id)
    if others:
        notes.append(
            f"Schedules of workflows or queues that neither build has were taken for another application's: "
            f"{', '.join(sorted(others)[:10])}{', ...' * (len(others) > 10)}."
        )
    results = [_result(each, causes) for each in examination.examine(ours)] if ours else []
    return in_order([each for each in results if each.findings])


def _is_anothers(examination: Examination, schedule: Run) -> bool:
    wirings = examination.wirings
    return bool(
        wirings and all(wirings.serving(each).is_anothers(schedule.task_queue) for each in examination.baselines)
    )


def _own_queues(examination: Examination, fleet: Fleet) -> set[str]:
    workers = examination.candidate.manifest.workers if examination.candidate else []
    named = [queue for each in workers for queue in each.queues]
    named += [each.queue for each in examination.pool.loaded().workers or ()]
    return {*named, *fleet.selection.task_queues, *(examination.pool.loaded().queues or ())}


def _result(examined: Examined, causes: Causes) -> RunResult:
    result, run = result_of(examined), examined.run
    result.stands = result.at = None
    for raw in [each for each in examined.judgement.findings if each.kind in CANNOT_START][:1]:
        told = replace(raw, kind="breaks-ahead", summary=f"schedule {run.id} cannot start its run: {raw.summary}")
        finding = causes.finding(
            told, run.workflow_name, examined.baseline, examined.judge.comparison, of_schedule=True
        )
        add_findings(result, [finding])
    return result

"""A run's line in the report."""

from upgrade_check.check.examination import Examined
from upgrade_check.model.report import WORST_FIRST, Finding, RunResult


def result_of(examined: Examined) -> RunResult:
    run, observation = examined.run, examined.observation
    position = next(iter(observation.stands), None)
    stands = observation.ending or next(iter(observation.waiting_for), None) or ("wait" if position else None)
    return RunResult(
        execution_id=run.id,
        workflow_name=run.workflow_name,
        verdict="migrate",
        stands=stands and examined.conceal(stands),
        at=position and f"{position.file}:{position.line}",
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


def add_findings(result: RunResult, findings: list[Finding]) -> None:
    if findings:
        result.findings = sorted([*result.findings, *findings], key=lambda each: WORST_FIRST.index(each.verdict))
        result.verdict, result.cleared_by = result.findings[0].verdict, None


def in_order(results: list[RunResult]) -> list[RunResult]:
    return sorted(results, key=lambda each: (each.execution_id, each.shard, each.engine_run_id or ""))

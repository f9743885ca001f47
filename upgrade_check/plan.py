"""The operator's steps for a report. Nothing here executes them."""

from collections import Counter

from structure.common.errors import InputError
from upgrade_check.engines import ENGINES
from upgrade_check.model.plan import Plan, refusal
from upgrade_check.model.report import Report, RunResult
from upgrade_check.reports import rollout, wording

SECOND_CHECK = (
    "Runs move on after a check, and a verdict holds for where a run stood. After the cut-over, check a second time, "
    "naming the new build as a further baseline."
)


def plan(report: Report, build_id: str | None, deployment: str | None, ramp: float | None = None) -> str:
    if report.gate != "check" or report.engine not in ENGINES:
        raise InputError("A plan needs the report of a check. Write one with --format json.")
    if report.incomplete or report.partition:
        raise InputError(
            "The report is incomplete, or one part of several, so no plan can rest on it. Check again, "
            "or merge the parts."
        )
    if {run.shard for run in report.runs} - {*report.shards}:
        raise InputError("The report has runs of a store that it does not list. Check again to write a whole one.")
    known = [run for run in report.runs if not _is_foreign(run)]
    deployment = deployment or _only({run.deployment for run in known}, "Worker Deployments", "Plan with --deployment")
    application = _only({run.application for run in known}, "applications", "Check with --application")
    builds = {*report.baseline_builds, *(run.build for run in known if run.build and run.deployment == deployment)}
    runs = [
        run
        for run in report.runs
        if run.deployment in (None, deployment) and run.application in (None, application or run.application)
        if not _is_foreign(run) or run.deployment or run.build in builds
    ]
    if ramp and not deployment:
        raise InputError("--ramp needs a Worker Deployment, which only Temporal has. Name it with --deployment.")
    steps = Plan(report, runs, build_id or report.candidate_build, deployment, application, report.is_partial, ramp)
    steps.notes = [f"{wording.scope(report)} {wording.totals(report)}."]
    if others := len(report.runs) - len(runs):
        steps.notes.append(
            f"Left alone, as another deployment's or of a workflow that no build has: {wording.count(others, 'run')}."
        )
    if report.is_partial:
        steps.notes.append(
            f"WARNING: this report covers only {'a sample' if report.is_sample else 'a filtered part'} of the fleet. "
            "The other runs were not checked: keep them where they are, and retire no build on its word."
        )
    steps.notes += filter(None, [rollout.way_back(report)])
    steps.notes += _builds_to_keep(steps, builds)
    steps.last_note = SECOND_CHECK
    if schedules := [each.execution_id for each in report.schedules if not each.passes]:
        return refusal(
            steps,
            f"These schedules would start runs that cannot work: {', '.join(schedules)}. "
            "Update or delete them, and check again.",
        )
    return ENGINES[report.engine].plan(steps)


def _is_foreign(run: RunResult) -> bool:
    if run.is_foreign is None:  # nothing shows what the baseline has
        return not run.build and any(each.kind == "workflow-not-registered" for each in run.findings)
    return run.is_foreign


def _only(names: set[str | None], what: str, fix: str) -> str | None:
    if len(named := sorted(filter(None, names))) > 1:
        raise InputError(f"The report has runs of several {what} ({', '.join(named)}). {fix}.")
    return next(iter(named), None)


def _builds_to_keep(steps: Plan, builds: set[str]) -> list[str]:
    held = Counter(run.holder or "" for run in steps.held)
    notes = [
        f"Keep workers of {build or 'the baseline'} running: it still holds {wording.count(number, 'run')}."
        for build, number in sorted(held.items())
    ]
    free = sorted(builds - held.keys() - {steps.new_build})
    if free and not (steps.is_partial or steps.report.out_of_scope or "" in held):
        notes.append(
            f"Once the second check finds no run left on them, these builds can be retired: {', '.join(free)}."
        )
    return notes

"""The operator's steps for a report. Nothing here executes them."""

from collections import Counter

from structure.common.errors import InputError
from upgrade_check.engines import ENGINES
from upgrade_check.model.plan import Plan
from upgrade_check.model.report import Report
from upgrade_check.reports import wording


def plan(report: Report, build_id: str | None, deployment: str | None) -> str:
    if report.gate != "check" or report.engine not in ENGINES:
        raise InputError("A plan needs the report of a check. Write one with --format json.")
    if report.incomplete or report.partition:
        raise InputError(
            "The report is incomplete, or one part of several, so no plan can rest on it. Check again, "
            "or merge the parts."
        )
    is_sample = bool(report.coverage and not report.coverage.is_whole)
    is_partial = is_sample or report.narrowed or report.out_of_scope > 0
    notes = [f"{wording.scope(report)} {wording.totals(report)}."]
    if is_partial:
        notes.append(
            f"WARNING: this report covers only {'a sample' if is_sample else 'a filtered part'} of the fleet. "
            "The other runs were "
            "not checked: keep them where they are, and retire no build on its word."
        )
    held = Counter(run.build or "no build" for run in report.runs if not run.passes)
    notes += [
        f"Keep workers of {build} running: it still holds {wording.count(number, 'run')}."
        for build, number in sorted(held.items())
    ]
    old = {*report.baseline_builds, *(run.build for run in report.runs if run.build)}
    if (
        (free := sorted(old - held.keys() - {build_id or report.candidate_build}))
        and not is_partial
        and "no build" not in held
    ):
        notes.append(
            f"Once the second check finds no run left on them, these builds can be retired: {', '.join(free)}."
        )
    notes.append(
        "Runs move on after a check, and a verdict holds for where a run stood. After the cut-over, "
        "check a second time, "
        "naming the new build as a further baseline."
    )
    steps = Plan(
        report,
        build_id or report.candidate_build,
        deployment,
        all_pass=not held and not is_partial,
        is_partial=is_partial,
        notes=notes,
    )
    return ENGINES[report.engine].plan(steps)

"""Joins the reports of a partitioned check."""

from collections import Counter

from structure.common.errors import InputError
from structure.common.hashing import digest
from upgrade_check.changes.causes import tally
from upgrade_check.changes.conclusion import conclude
from upgrade_check.check.judge import add_findings, in_order
from upgrade_check.model.rehearsal import fullest
from upgrade_check.model.report import Cause, Finding, Report
from upgrade_check.rules.findings.child_not_cleared import child_not_cleared


def merge(parts: list[Report]) -> Report:
    first = parts[0]
    if len(parts) == 1 and not first.partition:
        return conclude(first)
    if not all(each.partition for each in parts):
        raise InputError(
            "Only the parts of one check can be merged. Give one report, or reports made with --partition."
        )
    numbers = Counter(each.partition[0] for each in parts if each.partition)
    wholes = {each.partition[1] for each in parts if each.partition}
    problems = [
        f"Part {number} is given {count} times. Give each once" for number, count in numbers.items() if count > 1
    ]
    if len(numbers) < max(wholes):
        missing = next(number for number in range(1, max(wholes) + 1) if number not in numbers)
        problems.append(f"Part {missing} of {max(wholes)} is missing. Give the report of every part")
    if (
        len(wholes) > 1
        or len(
            {
                (each.engine, each.builds, each.scope, each.candidate_build, each.fail_on, *each.baseline_builds)
                for each in parts
            }
        )
        > 1
    ):
        problems.append(
            "The parts come from different builds, stores, flags or partitionings. Check them all again, on one commit"
        )
    unseen = {cause.workflow_name for each in parts for cause in each.causes if cause.kind == "rehearsal-differs"}
    merged = first.model_copy(
        update={
            "runs": in_order(
                list({(run.shard, run.execution_id): run for each in parts for run in each.runs}.values())
            ),
            "schedules": in_order([schedule for each in parts for schedule in each.schedules]),
            "unchanged_workflows": sorted({name for each in parts for name in each.unchanged_workflows} - unseen),
            "changes": [change for each in parts for change in each.changes],
            "rehearsals": fullest(one for each in parts for one in each.rehearsals),
            "partition": None,
            "incomplete": list(dict.fromkeys([*problems, *(reason for each in parts for reason in each.incomplete)])),
            "notes": list(dict.fromkeys(note for each in parts for note in each.notes)),
            "unused_acceptances": [
                name for name in first.unused_acceptances if all(name in each.unused_acceptances for each in parts)
            ],
            "standing_rules": list(dict.fromkeys(name for each in parts for name in each.standing_rules)),
            "stages": {name: stages for each in parts for name, stages in each.stages.items()},
        }
    )
    causes = [cause for each in parts for cause in each.causes]
    merged.causes = tally([*causes, *_children_in_other_parts(merged)], merged.judged)
    return conclude(merged.settle())


def _children_in_other_parts(report: Report) -> list[Cause]:
    """A part could judge a child in another only by its code. Now its verdict is known."""
    runs, causes = report.runs, []
    children = {index: run.open_children for index, run in enumerate(runs) if run.open_children}
    for parent, raw in list(
        child_not_cleared(
            children, [run.execution_id for run in runs], [not run.findings for run in runs], lambda *_: False
        )
    ):
        run = runs[parent]
        if not any(each.kind == raw.kind for each in run.findings):
            name, workflow = digest(raw.summary, run.workflow_name)[:6], run.workflow_name
            causes.append(
                Cause(id=name, kind=raw.kind, verdict="review", runs=0, workflow_name=workflow, detail=raw.summary)
            )
            add_findings(run, [Finding(kind=raw.kind, detail=raw.detail, cause=causes[-1].id, child=raw.child_run)])
            run.accepted = False
    return causes

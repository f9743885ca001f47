"""For a terminal: a screen or two, whatever the size of the fleet."""

from structure.common.console import inert
from upgrade_check.model.report import Cause, Report, RunResult
from upgrade_check.reports import wording

MAX_CAUSES, MAX_RUNS, MAX_REMARKS, MAX_ID = 10, 12, 8, 60
PROOFS = {
    "unchanged": "nothing that it can reach has changed",
    "passed-helper": "it has passed every changed helper",
    "frontier": "same place, same state and same code ahead",
    "same-behaviour": "the code changed, and for this run it does the same",
}


def _short(run_id: str) -> str:
    return run_id if len(run_id) <= MAX_ID else run_id[:MAX_ID] + "..."


def _cause(report: Report, cause: Cause) -> list[str]:
    lines = [
        f"{wording.status_of(cause)}  {wording.affected(cause)} of {cause.workflow_name}  [{cause.id}]"
        + wording.risk_of(cause),
        "  " + "  ".join(filter(None, (cause.kind, wording.place_of(cause), cause.detail))),
    ]
    details = {
        "why:": cause.why,
        "standing at:": wording.where_they_stand(cause),
        "e.g.": ", ".join(map(_short, cause.examples)),
        "next:": wording.next_step(report, cause),
    }
    return lines + [f"  {label} {text}" for label, text in details.items() if text]


def _run(run: RunResult, *, verbose: bool) -> list[str]:
    reason = PROOFS.get(run.cleared_by or "") or ", ".join(dict.fromkeys(each.kind for each in run.findings))
    lines = [
        f"{wording.word_for(run):8} {run.execution_id if verbose else _short(run.execution_id)}  "
        f"{run.workflow_name}  {reason}".rstrip()
    ]
    for each in run.findings if verbose else ():
        parts = (
            each.kind,
            each.file and f"{each.file}:{each.line}",
            None if each.event_index is None else f"event {each.event_index}",
            each.detail,
            each.accepted and f"(accepted: {each.accepted})",
        )
        lines.append("    " + "  ".join(filter(None, parts)))
    return lines


def render(report: Report, *, verbose: bool = False) -> str:
    lines = [*map(wording.breaking, report.breaking), wording.scope(report), ""]
    if report.runs and (verbose or len(report.runs) <= MAX_RUNS):
        lines += [*(line for run in report.runs for line in _run(run, verbose=verbose)), ""]
    causes, remarks = report.causes[: None if verbose else MAX_CAUSES], wording.remarks(report)
    lines += [line for cause in causes for line in (*_cause(report, cause), "")]
    if len(causes) < len(report.causes):
        lines += [f"... and {wording.count(len(report.causes) - len(causes), 'more cause')}. --verbose shows all.", ""]
    lines += (
        remarks
        if verbose or len(remarks) <= MAX_REMARKS
        else [*remarks[:MAX_REMARKS], f"... and {len(remarks) - MAX_REMARKS:,} more. --verbose shows all."]
    )
    return "\n".join(map(inert, [*lines, *report.basis, wording.headline(report)])) + "\n"

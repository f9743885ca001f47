"""For a terminal: a screen or two, whatever the size of the fleet."""

from itertools import islice

from structure.common.console import inert
from upgrade_check.model.report import Report, RunResult
from upgrade_check.reports import rehearsal, rollout, wording
from upgrade_check.reports.decisions import Decision, decisions
from upgrade_check.reports.remarks import basis, remarks

MAX_CHANGES, MAX_DIFF, MAX_RUNS, MAX_REMARKS, MAX_ID = 6, 12, 12, 8, 60
SEE_ALL = "--verbose shows all."


def _short(run_id: str) -> str:
    return run_id if len(run_id) <= MAX_ID else run_id[:MAX_ID] + "..."


def details(decision: Decision, *, verbose: bool = False) -> list[str]:
    diff = decision.diff if verbose else _first_lines(decision.diff)
    labelled = {
        "edits:": "; ".join(decision.edits if verbose else wording.at_most(decision.edits)),
        "standing at:": decision.stands,
        "e.g.": ", ".join(map(_short, decision.examples)),
        "rehearsal:": decision.rehearsal,
        "would have differed:": ", ".join(map(_short, decision.finished_examples)),
        "next:": decision.advice,
        " ": decision.command,
    }
    lines = [*(f"  | {each.expandtabs()}".rstrip() for each in diff), f"  {decision.reach}"]
    for outcome in decision.outcomes:
        lines += [f"  - {outcome.sentence}", *(f"      {each}" for each in outcome.evidence)]
    return lines + [f"  {label} {text}" for label, text in labelled.items() if text]


def section(decision: Decision, *, verbose: bool = False) -> list[str]:
    heading = "  ".join(filter(None, (decision.status, decision.title, decision.place, f"[{decision.id}]")))
    return [heading, *details(decision, verbose=verbose), ""]


def _first_lines(diff: list[str]) -> list[str]:
    return diff if len(diff) <= MAX_DIFF else [*diff[: MAX_DIFF - 1], " ..."]


def _run(run: RunResult, *, verbose: bool) -> list[str]:
    name, stands = run.execution_id if verbose else _short(run.execution_id), wording.position(run)
    cells = f"{wording.word_for(run):7}", name, run.workflow_name, stands and f"[{stands}]", wording.reason_for(run)
    share = rehearsal.of_a_run(run.likelihood)
    lines = ["  ".join(filter(None, (*cells, share and f"likelihood {share}", "stranded" * bool(run.is_stranded))))]
    return lines + [f"    {wording.finding(each)}" for each in run.findings if verbose]


def render(report: Report, *, verbose: bool = False) -> str:
    lines = [report.answer, *map(wording.breaking, report.breaking), wording.scope(report), ""]
    shown = list(islice(decisions(report, verbose=verbose), None if verbose else MAX_CHANGES))
    lines += [line for each in shown for line in section(each, verbose=verbose)]
    if more := len(report.changes) - len(shown):
        lines += [f"... and {wording.count(more, 'more change')}. {SEE_ALL}", ""]
    if report.runs and (verbose or len(report.runs) <= MAX_RUNS):
        lines += [*(line for run in report.lines() for line in _run(run, verbose=verbose)), ""]
    lines += [*builds, ""] if (builds := rollout.builds(report)) else []
    said = remarks(report)
    if not verbose and len(said) > MAX_REMARKS:
        said[MAX_REMARKS:] = [f"... and {len(said) - MAX_REMARKS:,} more. {SEE_ALL}"]
    return "\n".join(map(inert, [*lines, *said, *basis(report), wording.headline(report)])) + "\n"

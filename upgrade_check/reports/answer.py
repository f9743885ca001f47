"""The first line of every report: whether to deploy."""

import re

from upgrade_check.model.report import Report
from upgrade_check.reports.wording import count, first_few


def answer(report: Report) -> str:
    number = report.decisions
    decisions = f"{count(number, 'decision') if number else 'no decision'} {'are' if number > 1 else 'is'} open"
    if report.incomplete:
        return f"Not safe to deploy on this report: it is incomplete, and so far {decisions}."
    if report.exit_code:
        return f"Not safe to deploy: {decisions if number else 'too little was verified'}."
    if report.gate != "check":
        return f"This gate passes: {decisions}."
    if number:
        return f"Deploy at your own risk: {decisions}, which --fail-on {report.fail_on} lets pass."
    extent = " for the runs that were checked" if report.narrowed or report.partition or report.is_sample else ""
    # Every format puts the answer in a heading, where a name must not become markup.
    if broken := sorted({re.sub(r"[^\w.-]", "?", each.workflow_name) for each in report.breaking}):
        return (
            f"Safe to deploy only if no run starts or moves on first: {decisions}, "
            f"but the new code cannot replay every run of {first_few(broken)}."
        )
    return f"Safe to deploy{extent}: {decisions}."

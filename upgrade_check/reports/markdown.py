"""A pull request comment."""

import re

from structure.common.console import inert
from upgrade_check.model.report import Cause, Report
from upgrade_check.reports import wording

MAX_BYTES = 60_000  # GitHub allows 65,536 characters
MAX_TEXT = 500


def _fence(text: str, least: int) -> str:
    return "`" * max(least, 1 + max(map(len, re.findall("`+", text)), default=0))


def _code(text: str) -> str:
    """Nothing in a code span is markup, a link or a mention."""
    text = inert(text)[:MAX_TEXT]
    return f"{_fence(text, 1)} {text} {_fence(text, 1)}"


def _section(report: Report, cause: Cause) -> str:
    lines = [
        f"### {wording.status_of(cause)}: {wording.affected(cause)} of {_code(cause.workflow_name)}",
        "",
        f"- Cause {_code(cause.id)}: {_code(cause.kind)}"
        + (f" at {_code(wording.place_of(cause))}" if cause.file else ""),
        f"- What: {_code(cause.detail)}",
    ]
    if cause.why:
        lines.append(f"- Why: {_code(cause.why)}")
    if cause.stands:
        lines.append(f"- Standing at: {_code(wording.where_they_stand(cause))}")
    lines += [
        f"- For example: {', '.join(map(_code, cause.examples))}",
        f"- Next: {_code(wording.next_step(report, cause))}",
    ]
    if cause.source:
        source = "\n".join(inert(line.expandtabs())[:MAX_TEXT] for line in cause.source)
        lines += [
            "",
            "<details><summary>Changed source</summary>",
            "",
            _fence(source, 3) + "diff",
            source,
            _fence(source, 3),
            "",
            "</details>",
        ]
    return "\n".join(lines) + "\n\n"


def render(report: Report) -> str:
    remarks = "".join(f"- {_code(each)}\n" for each in wording.remarks(report)[:15])
    page = (
        f"<!-- upgrade-check:{report.gate} -->\n## upgrade-check: "
        f"{inert(wording.headline(report))}\n\n{wording.scope(report)}\n\n{remarks}\n"
    )
    basis = "".join(f"- {_code(each)}\n" for each in report.basis)
    for shown, cause in enumerate(report.causes):
        section = _section(report, cause)
        if len((page + section).encode(errors="replace")) > MAX_BYTES:
            return (
                page + f"... and {wording.count(len(report.causes) - shown, 'more cause')}, "
                "which the JSON and HTML reports hold.\n\n" + basis
            )
        page += section
    return page + basis

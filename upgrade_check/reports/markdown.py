"""A pull request comment."""

from structure.common.console import inert
from structure.common.markup import MAX_BYTES, MAX_TEXT, code, fence
from upgrade_check.model.report import Cause, Report
from upgrade_check.reports import wording


def _section(report: Report, cause: Cause) -> str:
    lines = [
        f"### {wording.status_of(cause)}: {wording.affected(cause)} of {code(cause.workflow_name)}"
        + wording.risk_of(cause),
        "",
        f"- Cause {code(cause.id)}: {code(cause.kind)}"
        + (f" at {code(wording.place_of(cause))}" if cause.file else ""),
        f"- What: {code(cause.detail)}",
    ]
    if cause.why:
        lines.append(f"- Why: {code(cause.why)}")
    if cause.stands:
        lines.append(f"- Standing at: {code(wording.where_they_stand(cause))}")
    lines += [
        f"- For example: {', '.join(map(code, cause.examples))}",
        f"- Next: {code(wording.next_step(report, cause))}",
    ]
    if cause.source:
        source = "\n".join(inert(line.expandtabs())[:MAX_TEXT] for line in cause.source)
        lines += [
            "",
            "<details><summary>Changed source</summary>",
            "",
            fence(source, 3) + "diff",
            source,
            fence(source, 3),
            "",
            "</details>",
        ]
    return "\n".join(lines) + "\n\n"


def render(report: Report) -> str:
    remarks = "".join(
        f"- {code(each)}\n" for each in [*map(wording.breaking, report.breaking), *wording.remarks(report)][:15]
    )
    page = (
        f"<!-- upgrade-check:{report.gate} -->\n## upgrade-check: "
        f"{inert(wording.headline(report))}\n\n{wording.scope(report)}\n\n{remarks}\n"
    )
    basis = "".join(f"- {code(each)}\n" for each in report.basis)
    for shown, cause in enumerate(report.causes):
        section = _section(report, cause)
        if len((page + section).encode(errors="replace")) > MAX_BYTES:
            return (
                page + f"... and {wording.count(len(report.causes) - shown, 'more cause')}, "
                "which the JSON and HTML reports hold.\n\n" + basis
            )
        page += section
    return page + basis

"""A pull request comment."""

from structure.common.console import inert
from structure.common.markup import MAX_BYTES, MAX_TEXT, code, fence
from upgrade_check.model.report import Report
from upgrade_check.reports import wording
from upgrade_check.reports.decisions import Decision, decisions

MAX_UNFOLDED = 12  # lines of a diff


def _block(lines: list[str], language: str) -> list[str]:
    text = "\n".join(inert(line.expandtabs())[:MAX_TEXT] for line in lines)
    return [fence(text, 3) + language, text, fence(text, 3), ""] if lines else []


def _section(decision: Decision) -> str:
    diff = _block(decision.diff, "diff")
    if len(decision.diff) > MAX_UNFOLDED:
        diff = ["<details><summary>Changed source</summary>", "", *diff, "</details>", ""]
    outcomes = []
    for outcome in decision.outcomes:
        outcomes += [f"- {code(outcome.sentence)}", *(f"  - {code(each)}" for each in outcome.evidence)]
    lines = [
        f"### {decision.status}: {code(decision.title)}" + (f" at {code(decision.place)}" if decision.place else ""),
        "",
        *diff,
        f"Change {code(decision.id)} reaches {code(decision.reach)}",
        "",
        *outcomes,
        *[f"- Standing at: {code(decision.stands)}"] * bool(decision.stands),
        f"- For example: {', '.join(map(code, decision.examples))}",
        "",
        f"**Next:** {code(decision.advice)}",
        "",
        *_block([decision.command] * bool(decision.command), "sh"),
    ]
    return "\n".join(lines) + "\n"


def render(report: Report) -> str:
    remarks = "".join(
        f"- {code(each)}\n" for each in [*map(wording.breaking, report.breaking), *wording.remarks(report)][:15]
    )
    page = (
        f"<!-- upgrade-check:{report.gate} -->\n## {report.answer}\n\n"
        f"upgrade-check: {inert(wording.headline(report))}. {wording.scope(report)}\n\n{remarks}\n"
    )
    basis = "".join(f"- {code(each)}\n" for each in report.basis)
    for shown, section in enumerate(map(_section, decisions(report))):
        if len((page + section).encode(errors="replace")) > MAX_BYTES:
            more = wording.count(len(report.changes) - shown, "more change")
            return f"{page}... and {more}, which the JSON and HTML reports hold.\n\n{basis}"
        page += section
    return page + basis

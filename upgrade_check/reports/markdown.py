"""A pull request comment. One decision fits in 25 lines, and the rest is folded."""

from structure.common.console import inert
from structure.common.markup import MAX_BYTES, MAX_TEXT, code, fence, prose
from upgrade_check.model.report import Report
from upgrade_check.reports import rollout, wording
from upgrade_check.reports.decisions import Decision, decisions
from upgrade_check.reports.remarks import basis, remarks

MOST_DIFF, MOST_REMARKS, MOST_FOLDED = 6, 3, 15  # lines


def _block(lines: list[str], language: str) -> list[str]:
    text = "\n".join(inert(line.expandtabs())[:MAX_TEXT] for line in lines)
    return [fence(text, 3) + language, text, fence(text, 3)] if lines else []


def _folded(summary: str, lines: list[str]) -> list[str]:
    return ["", f"<details><summary>{summary}</summary>", "", *lines, "", "</details>", ""] if lines else []


def _items(lines: list[str], depth: int = 0) -> list[str]:
    return [f"{'  ' * depth}- {prose(each)}" for each in lines]


def _excerpt(diff: list[str]) -> list[str]:
    """The whole of a short diff, or else its first edited lines."""
    lines = diff if len(diff) <= MOST_DIFF else [each for each in diff if each.startswith(("+", "-"))] or diff
    return lines if len(lines) <= MOST_DIFF else [*lines[: MOST_DIFF - 1], " ..."]


def _section(decision: Decision) -> str:
    excerpt, outcomes = _excerpt(decision.diff), [each.sentence for each in decision.outcomes]
    finished, rehearsal = decision.finished_examples, f" {prose(decision.rehearsal)}" * bool(decision.rehearsal)
    details = [
        *(line for each in decision.outcomes for line in (*_items([each.sentence]), *_items(each.evidence, 1))),
        *[f"- Standing at: {prose(decision.stands)}"] * bool(decision.stands),
        *[f"- For example: {', '.join(map(code, decision.examples))}"] * bool(decision.examples),
        *[f"- Would have differed: {', '.join(map(code, finished))}"] * bool(finished),
        *(["- Edits:", *_items(wording.at_most(decision.edits, MOST_FOLDED), 1)] if decision.edits else []),
        f"- Change id: {code(decision.id)}",
        *_block(decision.diff if excerpt != decision.diff else [], "diff"),
    ]
    lines = [
        f"### {decision.status}: {prose(decision.title)}" + (f", at {code(decision.place)}" if decision.place else ""),
        *_block(excerpt, "diff"),
        f"It reaches {prose(decision.reach)}. " + f"{prose('; '.join(outcomes))}." * bool(outcomes) + rehearsal,
        "",
        f"**Next:** {prose(decision.advice)}",
        *_block([decision.command] * bool(decision.command), "sh"),
        *_folded("Details", details),
    ]
    return "\n".join(lines) + "\n"


def render(report: Report) -> str:
    said, first = [*remarks(report), *rollout.builds(report)], len(report.incomplete)
    said[first:first] = map(wording.breaking, report.breaking)
    shown = said if len(said) <= MOST_REMARKS else wording.at_most(said, MOST_REMARKS - 1)
    head = [
        f"<!-- upgrade-check:{report.gate} -->",
        f"## {report.answer}",
        f"upgrade-check: {inert(wording.headline(report))}. {wording.scope(report)}",
        *([""] if shown else []),
        *_items(shown),
    ]
    page = "\n".join(head) + "\n\n"
    rest = wording.at_most(said[MOST_REMARKS - 1 :], MOST_FOLDED) if shown != said else []
    foot = "\n".join(_folded("Notes, and what the verdicts rest on", _items([*rest, *basis(report)])))
    for number, section in enumerate(map(_section, decisions(report))):
        if len((page + section + foot).encode(errors="replace")) > MAX_BYTES:
            more = wording.count(len(report.changes) - number, "more change")
            return f"{page}... and {more}, which the JSON and HTML reports hold.\n{foot}"
        page += section
    return page + foot

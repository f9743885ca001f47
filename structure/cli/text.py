"""The text output of `harvest-verify`."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import TYPE_CHECKING

from structure.common.console import inert

if TYPE_CHECKING:
    from structure.cli.determinism import Concern, DeterminismReport

MOST_PLACES = 3


def chain(names: list[str]) -> str:
    return " > ".join(names if len(names) <= 8 else [*names[:4], f"({len(names) - 7} more)", *names[-3:]])


def page(lines: list[str], statuses: list[str]) -> str:
    totals = ", ".join(f"{count} {status}" for status, count in sorted(Counter(statuses).items()))
    return "\n".join(map(inert, [*lines, "", f"{len(statuses)} workflow{'s' * (len(statuses) != 1)}: {totals}"])) + "\n"


def _by_cause(concerns: list[Concern]) -> Iterator[str]:
    """The nearest first, since each call on the way may be a guess."""
    causes = defaultdict(list)
    for each in sorted(concerns, key=lambda each: len(each.chain)):
        causes[each.kind, each.what, each.allowed].append(each)
    for places in causes.values():
        for each in places[:MOST_PLACES]:
            note = f"  (allowed: {each.allowed})" if each.allowed else ""
            yield f"  {each.kind}  {each.file}:{each.line}  {each.what}  via {chain(each.chain)}{note}"
        if places[MOST_PLACES:]:
            yield f"    and {len(places) - MOST_PLACES:,} more of those, which --format json lists"


def determinism_text(report: DeterminismReport) -> str:
    lines = []
    for workflow in report.workflows:
        lines.append(f"{workflow.status:9}{workflow.name}  {workflow.file}")
        lines += [*_by_cause(workflow.findings), *_by_cause(workflow.boundaries)]
    lines += [
        f"unresolved  {each.file}:{each.line}  registers a workflow that the source does not show; "
        "declare it in [[tool.harvest-verify.workflows]]"
        for each in report.unresolved
    ]
    lines += [f"unused  the allowlist entry for {each} matches nothing; remove it" for each in report.unused_allowances]
    return page(lines, [each.status for each in report.workflows])

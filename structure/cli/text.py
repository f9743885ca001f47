"""The text output of `harvest-verify`."""

from __future__ import annotations

from collections import Counter
from typing import TYPE_CHECKING

from structure.common.console import inert

if TYPE_CHECKING:
    from structure.cli.determinism import DeterminismReport


def chain(names: list[str]) -> str:
    return " > ".join(names if len(names) <= 8 else [*names[:4], f"({len(names) - 7} more)", *names[-3:]])


def page(lines: list[str], statuses: list[str]) -> str:
    totals = ", ".join(f"{count} {status}" for status, count in sorted(Counter(statuses).items()))
    return "\n".join(map(inert, [*lines, "", f"{len(statuses)} workflow{'s' * (len(statuses) != 1)}: {totals}"])) + "\n"


def determinism_text(report: DeterminismReport) -> str:
    lines = []
    for workflow in report.workflows:
        lines.append(f"{workflow.status:9}{workflow.name}  {workflow.file}")
        for each in (*workflow.findings, *workflow.boundaries):
            note = f"  (allowed: {each.allowed})" if each.allowed else ""
            lines.append(f"  {each.kind}  {each.file}:{each.line}  {each.what}  via {chain(each.chain)}{note}")
    lines += [
        f"unresolved  {each.file}:{each.line}  registers a workflow that the source does not show; "
        "declare it in [[tool.harvest-verify.workflows]]"
        for each in report.unresolved
    ]
    lines += [f"unused  the allowlist entry for {each} matches nothing; remove it" for each in report.unused_allowances]
    return page(lines, [each.status for each in report.workflows])

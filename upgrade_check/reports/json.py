"""The whole report, which every other format can be made from."""

from collections.abc import Iterator
from typing import Any

from upgrade_check.model.report import Report

LAYOUT: dict[str, Any] = {"indent": 1, "exclude_none": True, "ensure_ascii": True}
RUNS = '\n "runs": ['


def pieces(report: Report) -> Iterator[str]:
    """Run by run, so that the text of a large fleet is never held whole."""
    head, _, tail = report.model_dump_json(exclude={"runs": {"__all__"}}, **LAYOUT).partition(RUNS)
    yield head + RUNS
    for number, run in enumerate(report.lines()):
        yield "," * bool(number) + f"\n{run.model_dump_json(**LAYOUT)}".replace("\n", "\n  ")
    yield "\n " * bool(report.runs) + tail + "\n"


def render(report: Report) -> str:
    return "".join(pieces(report))

"""What an engine needs to write an operator's script."""

import textwrap
from dataclasses import dataclass, field
from importlib.resources import files
from typing import Any

from structure.common.console import inert
from upgrade_check.model.report import Report, RunResult


@dataclass
class Plan:
    report: Report
    runs: list[RunResult]  # those of this application and this deployment
    new_build: str | None
    deployment: str | None
    application: str | None
    is_partial: bool  # other runs of theirs were not checked
    ramp: float | None = None  # the percentage of runs for the new build, if it is not to be promoted yet
    notes: list[str] = field(default_factory=list)
    last_note: str = ""

    @property
    def held(self) -> list[RunResult]:
        return [run for run in self.runs if not run.passes]

    def comment(self, *paragraphs: str) -> str:
        return "#\n".join(
            textwrap.fill(inert(each), 110, initial_indent="# ", subsequent_indent="# ") + "\n"
            for each in (*self.notes, *paragraphs, self.last_note)
        )


def refusal(plan: Plan, why: str) -> str:
    """It fails whether bash or Python runs it."""
    return plan.comment(f"DO NOT DEPLOY. {why}") + "exit 1\n"


def program(package: str | None, settings: dict[str, Any], tables: dict[str, list[tuple[Any, ...]]]) -> str:
    """An engine's `carry_out.py`, with what it is to do. All of that is in ASCII literals, and so stays text."""
    lines = ["sys.exit(main(", *(f"    {name}={value!a}," for name, value in settings.items())]
    for name, rows in tables.items():
        lines += [f"    {name}=[", *(f"        {row!a}," for row in rows), "    ],"]
    return "\n".join([files(str(package)).joinpath("carry_out.py").read_text("utf-8"), "", *lines, "))", ""])

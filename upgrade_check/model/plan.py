"""What an engine needs to write an operator's script."""

import textwrap
from dataclasses import dataclass

from structure.common.console import inert
from upgrade_check.model.report import Report


@dataclass
class Plan:
    report: Report
    new_build: str | None
    deployment: str | None
    all_pass: bool  # and the report speaks for the whole fleet
    is_partial: bool
    notes: list[str]


def comment(*paragraphs: str) -> str:
    return "#\n".join(
        textwrap.fill(inert(each), 110, initial_indent="# ", subsequent_indent="# ") + "\n" for each in paragraphs
    )

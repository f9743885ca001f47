"""Annotations for GitHub Actions, and the job's summary."""

import os
from pathlib import Path

from structure.common.console import inert
from upgrade_check.model.report import Report
from upgrade_check.reports import markdown, wording

LEVELS = {"pin": "error", "review": "warning", "accepted": "notice"}


def _data(text: str) -> str:
    return inert(text).replace("%", "%25").replace("##[", "# #[")  # the runner's older commands need no line start


def _property(text: str) -> str:
    return _data(text).replace(":", "%3A").replace(",", "%2C")


def _in_repository(file: str) -> str:
    path, workspace = Path(file).resolve(), Path(os.environ.get("GITHUB_WORKSPACE", ".")).resolve()
    return path.relative_to(workspace).as_posix() if path.is_relative_to(workspace) else file


def render(report: Report) -> str:
    if summary := os.environ.get("GITHUB_STEP_SUMMARY"):
        with open(summary, "a", encoding="utf-8") as file:
            file.write(markdown.render(report))
    lines = []
    for cause in report.causes:
        place = f"file={_property(_in_repository(cause.file))},line={cause.line or 1}," if cause.file else ""
        title = f"{wording.status_of(cause)}: {cause.kind}, {wording.affected(cause)} of {cause.workflow_name}"
        parts = (
            cause.detail,
            cause.why,
            f"e.g. {', '.join(cause.examples)}",
            f"next: {wording.next_step(report, cause)}",
        )
        message = "%0A".join(_data(each) for each in parts if each)
        lines.append(f"::{LEVELS[wording.status_of(cause)]} {place}title={_property(title)}::{message}")
    lines += [
        f"::{'error' if report.exit_code > 1 else 'notice'} title=upgrade-check::{_data(each)}"
        for each in wording.remarks(report)
    ]
    return (
        "\n".join([*lines, *map(_data, report.basis), _data(f"{wording.scope(report)} {wording.headline(report)}")])
        + "\n"
    )

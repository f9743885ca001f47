"""Decisions to let runs in review go ahead, kept in a file that is reviewed with the change."""

import shlex
from pathlib import Path
from typing import Literal, Self

import tomli_w
from pydantic import model_validator

from structure.common.errors import InputError
from structure.common.files import Reason, Strict, read_toml, validate, write_whole
from upgrade_check.changes.patterns import flaw_in
from upgrade_check.model.change_ids import verdict_in
from upgrade_check.model.kinds import Review
from upgrade_check.model.report import Cause, Change, Report
from upgrade_check.reports.next_step import kinds_to_name

NO_PIN = "A pin cannot be accepted: these runs would break. Change the code, or keep them on their build."


class Acceptance(Strict):
    cause: str
    kind: str
    workflow: str
    detail: str = ""  # for the reader
    code: str
    reason: Reason
    runs: list[str] | None = None


class AcceptedChange(Strict):
    id: str  # which is a digest of its code
    title: str | None = None  # for the reader
    reason: Reason
    despite: list[Review] | None = None
    runs: list[str] | None = None


class Rule(Strict):
    """A standing rule, which never lapses."""

    path: str | None = None
    patched: Literal[True] | None = None
    reason: Reason

    @model_validator(mode="after")
    def _is_of_one_kind(self) -> Self:
        if (self.path is None) == (self.patched is None):
            raise ValueError("a rule has either a path or patched = true")
        if self.path is not None and (problem := flaw_in(self.path)):
            raise ValueError(problem)
        return self

    @property
    def name(self) -> str:
        return "--patched" if self.path is None else f"--path {shlex.quote(self.path)}"


class Acceptances(Strict):
    format: Literal["upgrade-check-acceptances/1"] = "upgrade-check-acceptances/1"
    accept: list[Acceptance] = []
    change: list[AcceptedChange] = []
    rule: list[Rule] = []

    @property
    def named_runs(self) -> list[str]:
        return [name for entries in (self.accept, self.change) for each in entries for name in each.runs or ()]


TABLES = {Acceptance: "accept", AcceptedChange: "change", Rule: "rule"}


def read_acceptances(path: Path) -> Acceptances:
    content = read_toml(path)
    return validate(Acceptances, content, path) if content else Acceptances()


def accept(
    ids: list[str], report: Report | None, reason: str, despite: list[Review], runs: list[str], path: Path
) -> None:
    """All of them or none."""
    if report and (report.incomplete or report.gate != "check"):
        raise InputError("Only a complete check can be accepted. Mend what made it incomplete, and check again.")
    _require_words(reason)
    entries: list[Strict] = []
    for name in dict.fromkeys(ids):
        entry = AcceptedChange(
            id=name, reason=reason, despite=sorted(set(despite)) or None, runs=sorted(set(runs)) or None
        )
        entries.append(_from_report(entry, report) if report else _by_its_id(entry))
    _record(entries, path)


def add_rules(patterns: list[str], reason: str, path: Path, *, patched: bool) -> None:
    _require_words(reason)
    if problem := next(filter(None, map(flaw_in, patterns)), None):
        raise InputError(f"Correct --path: {problem}.")
    rules = [Rule(path=each, reason=reason) for each in dict.fromkeys(patterns)]
    _record([*rules, *[Rule(patched=True, reason=reason)] * patched], path)


def _require_words(reason: str) -> None:
    if not any(map(str.isalnum, reason)):
        raise InputError("Say why these runs are safe, in words, with --reason.")


def _record(entries: list[Strict], path: Path) -> None:
    known = read_acceptances(path) if path.exists() else Acceptances()
    tables = [
        f"[[{TABLES[type(each)]}]]\n{tomli_w.dumps(each.model_dump(exclude_none=True))}"
        for each in entries
        if each not in (*known.accept, *known.change, *known.rule)
    ]
    # Appended as text, so that the comments which people have added stay.
    text = path.read_text("utf-8-sig") if path.exists() else ""
    head = "" if "format" in known.model_fields_set else tomli_w.dumps({"format": known.format})
    if tables:
        write_whole(path, "\n".join([f"{head}{text}".rstrip() + "\n", *tables]))


def _by_its_id(entry: AcceptedChange) -> AcceptedChange:
    if (verdict := verdict_in(entry.id)) is None:
        raise InputError("That is not a change's id. Copy it again from the report. For a cause's id, add --report.")
    if verdict == "pin":
        raise InputError(NO_PIN)
    return entry


def _from_report(entry: AcceptedChange, report: Report) -> Acceptance | AcceptedChange:
    known: list[Change | Cause] = [*report.changes, *report.causes]
    found = next((each for each in known if each.id == entry.id), None)
    if found is None:
        choices = ", ".join(each.id for each in report.changes if each.verdict == "review")
        raise InputError(f"The report has no such change or cause. Its changes in review are: {choices or 'none'}.")
    if found.verdict == "pin":
        raise InputError(NO_PIN)
    causes = [found] if isinstance(found, Cause) else [each for each in report.causes if each.id in found.causes]
    if not any(each.code for each in causes):
        raise InputError(
            "An acceptance is bound to the code of both builds, and this cause has no manifests. Check again with them."
        )
    members = (
        run for run in report.judged if found.id in (*(run.changes or ()), *(each.cause for each in run.findings))
    )
    if set(entry.runs or ()) - {run.execution_id for run in members}:
        raise InputError("A run given with --run does not have this cause. Check its id in the report.")
    if isinstance(found, Change):
        despite = sorted({*(entry.despite or ()), *kinds_to_name(found)})
        return entry.model_copy(update={"title": found.title, "despite": despite or None})
    return Acceptance(
        cause=found.id,
        kind=found.kind,
        workflow=found.workflow_name,
        detail=found.detail,
        code=str(found.code),
        reason=entry.reason,
        runs=entry.runs,
    )

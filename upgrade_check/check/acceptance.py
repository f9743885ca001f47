"""Decisions to let runs in review go ahead, kept in a file that is reviewed with the change."""

from pathlib import Path
from typing import Literal

import tomli_w

from structure.common.errors import InputError
from structure.common.files import Reason, Strict, read_toml, validate, write_whole
from upgrade_check.check.causes import tally
from upgrade_check.model.report import Report


class Acceptance(Strict):
    cause: str
    kind: str
    workflow: str
    detail: str = ""  # for the reader
    code: str
    reason: Reason
    runs: list[str] | None = None


class Acceptances(Strict):
    format: Literal["upgrade-check-acceptances/1"] = "upgrade-check-acceptances/1"
    accept: list[Acceptance] = []


def read_acceptances(path: Path) -> Acceptances:
    content = read_toml(path)
    return validate(Acceptances, content, path) if content else Acceptances()


def apply_acceptances(report: Report, acceptances: Acceptances) -> None:
    if report.incomplete:
        report.notes.append("Acceptances were not applied, because the check is incomplete.")
        return
    causes = {each.id: each for each in report.causes if each.verdict == "review"}
    for entry in acceptances.accept:
        cause = causes.get(entry.cause)
        is_current = cause and (cause.kind, cause.workflow_name, cause.code) == (entry.kind, entry.workflow, entry.code)
        only = None if entry.runs is None else set(entry.runs)
        findings = [
            finding
            for run in report.judged
            if is_current and (only is None or run.execution_id in only)
            for finding in run.findings
            if finding.cause == entry.cause
        ]
        for finding in findings:
            finding.accepted = entry.reason
        if not findings:
            report.unused_acceptances.append(f"{entry.cause} ({entry.kind} in {entry.workflow})")
    for run in report.judged:
        run.accepted = bool(run.findings) and all(each.accepted for each in run.findings)
    report.causes = tally(report.causes, report.judged)


def accept(report: Report, cause_id: str, reason: str, runs: list[str], path: Path) -> Acceptance:
    cause = next((each for each in report.causes if each.id == cause_id), None)
    if report.incomplete or report.gate != "check":
        raise InputError("Only a complete check can be accepted. Mend what made it incomplete, and check again.")
    if cause is None:
        choices = ", ".join(each.id for each in report.causes if each.verdict == "review")
        raise InputError(f"The report has no such cause. Its causes in review are: {choices or 'none'}.")
    if cause.verdict == "pin":
        raise InputError(
            "A pin cannot be accepted: these runs would break. Change the code, or keep them on their build."
        )
    if cause.code is None:
        raise InputError(
            "An acceptance is bound to the code of both builds, and this cause has no manifests. Check again with them."
        )
    if not reason.strip():
        raise InputError("Say why these runs are safe, with --reason.")
    if set(runs) - {run.execution_id for run in report.judged if any(each.cause == cause_id for each in run.findings)}:
        raise InputError("A run given with --run does not have this cause. Check its id in the report.")
    entry = Acceptance(
        cause=cause.id,
        kind=cause.kind,
        workflow=cause.workflow_name,
        detail=cause.detail,
        code=cause.code,
        reason=reason,
        runs=sorted(set(runs)) or None,
    )
    known = read_acceptances(path) if path.exists() else Acceptances()
    if entry not in known.accept:
        # Appended as text, so that the comments which people have added stay.
        text = path.read_text("utf-8-sig") if path.exists() else ""
        head = "" if "format" in known.model_fields_set else tomli_w.dumps({"format": known.format})
        write_whole(
            path, f"{head}{text}".rstrip() + "\n\n[[accept]]\n" + tomli_w.dumps(entry.model_dump(exclude_none=True))
        )
    return entry

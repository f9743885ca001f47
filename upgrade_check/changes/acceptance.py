"""Decisions to let runs in review go ahead, kept in a file that is reviewed with the change."""

from collections import defaultdict
from pathlib import Path
from typing import Literal

import tomli_w

from structure.common.errors import InputError
from structure.common.files import Reason, Strict, read_toml, validate, write_whole
from upgrade_check.changes.causes import tally
from upgrade_check.changes.conclusion import Behind, grouped
from upgrade_check.model.change_ids import code_of, verdict_in
from upgrade_check.model.kinds import OF_AN_EDIT, Review
from upgrade_check.model.report import Cause, Change, Finding, Report, RunResult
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


class Acceptances(Strict):
    format: Literal["upgrade-check-acceptances/1"] = "upgrade-check-acceptances/1"
    accept: list[Acceptance] = []
    change: list[AcceptedChange] = []


def read_acceptances(path: Path) -> Acceptances:
    content = read_toml(path)
    return validate(Acceptances, content, path) if content else Acceptances()


def apply_acceptances(report: Report, acceptances: Acceptances) -> None:
    if report.incomplete:
        report.notes.append("Acceptances were not applied, because the check is incomplete.")
        return
    _apply_to_causes(report, acceptances.accept)
    _apply_to_changes(report, acceptances.change)
    for run in report.judged:
        run.accepted = bool(run.findings) and all(each.accepted for each in run.findings)
    report.causes = tally(report.causes, report.judged)


def _apply_to_causes(report: Report, entries: list[Acceptance]) -> None:
    causes = {each.id: each for each in report.causes if each.verdict == "review"}
    for entry in entries:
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


def _apply_to_changes(report: Report, entries: list[AcceptedChange]) -> None:
    """A finding that follows from several changes needs them all. A parent's needs all of its child's."""
    changes, by_code, used = grouped(report), defaultdict[str, list[AcceptedChange]](list), set[int]()
    behind, bound = Behind(report, changes), {each.id for each in report.causes if each.code}
    for entry in entries:
        by_code[code_of(entry.id)].append(entry)

    def reason_for(code: str, finding: Finding, run: RunResult) -> str | None:
        for entry in by_code[code] if finding.verdict == "review" and finding.cause in bound else ():
            if entry.runs is None or run.execution_id in entry.runs:
                used.add(id(entry))
                if finding.kind in (*OF_AN_EDIT, *(entry.despite or ())) or not changes[code].is_an_edit:
                    return entry.reason
        return None

    covered, lacking = dict[int, str](), set[str]()
    findings = [(run, each) for run in report.judged for each in run.findings] if entries else []
    for run, finding in (each for each in findings if not each[1].child):
        reasons = {code: reason_for(code, finding, run) for code in behind.of_cause[finding.cause]}
        lacking |= {code for code, each in reasons.items() if not (each or finding.accepted)}
        if reasons and all(reasons.values()):
            finding.accepted = covered[id(finding)] = "; ".join(dict.fromkeys(map(str, reasons.values())))
    for _, finding in (each for each in findings if each[1].child):
        below = list(behind.own_findings(finding))
        if all(each.accepted for each in below):
            finding.accepted = next((covered[id(each)] for each in below if id(each) in covered), finding.accepted)
    for entry in entries:
        if id(entry) not in used:
            report.unused_acceptances.append(f"{entry.id} ({entry.title})" if entry.title else entry.id)
        elif code_of(entry.id) not in lacking:
            changes[code_of(entry.id)].reason = entry.reason
    report.changes = list(changes.values())


def accept(
    ids: list[str], report: Report | None, reason: str, despite: list[Review], runs: list[str], path: Path
) -> None:
    """All of them or none."""
    if report and (report.incomplete or report.gate != "check"):
        raise InputError("Only a complete check can be accepted. Mend what made it incomplete, and check again.")
    if not any(map(str.isalnum, reason)):
        raise InputError("Say why these runs are safe, in words, with --reason.")
    entries: list[Acceptance | AcceptedChange] = []
    for name in dict.fromkeys(ids):
        entry = AcceptedChange(
            id=name, reason=reason, despite=sorted(set(despite)) or None, runs=sorted(set(runs)) or None
        )
        entries.append(_from_report(entry, report) if report else _by_its_id(entry))
    known = read_acceptances(path) if path.exists() else Acceptances()
    tables = [
        ("[[accept]]\n" if isinstance(each, Acceptance) else "[[change]]\n")
        + tomli_w.dumps(each.model_dump(exclude_none=True))
        for each in entries
        if each not in (*known.accept, *known.change)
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

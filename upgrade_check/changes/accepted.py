"""Applies acceptances and standing rules to a report, in time proportional to its runs plus its changes."""

from collections import defaultdict
from functools import cache
from typing import NamedTuple

from upgrade_check.changes.acceptance import Acceptance, Acceptances, AcceptedChange, Rule
from upgrade_check.changes.causes import tally
from upgrade_check.changes.conclusion import Behind, grouped
from upgrade_check.changes.patterns import matches
from upgrade_check.model.change_ids import code_of
from upgrade_check.model.kinds import OF_AN_EDIT, verdict_of
from upgrade_check.model.report import Change, Finding, Report, RunResult


def apply_acceptances(report: Report, acceptances: Acceptances) -> None:
    if report.incomplete:
        report.notes.append("Acceptances were not applied, because the check is incomplete.")
        return
    report.settle()  # a standing rule goes by each run's risk
    _apply_to_causes(report, acceptances.accept)
    if acceptances.change or acceptances.rule:
        _ByChange(report, acceptances).apply()
    for run in report.judged:
        run.accepted = bool(run.findings) and all(each.accepted for each in run.findings)
    report.causes = tally(report.causes, report.judged)


def _apply_to_causes(report: Report, entries: list[Acceptance]) -> None:
    current = {
        (each.id, each.kind, each.workflow_name, each.code) for each in report.causes if each.verdict == "review"
    }
    by_key, used = defaultdict[tuple[str, str | None], list[Acceptance]](list), set[int]()
    for entry in (each for each in entries if (each.cause, each.kind, each.workflow, each.code) in current):
        for name in [None] if entry.runs is None else entry.runs:
            by_key[entry.cause, name].append(entry)
    for run in report.judged if by_key else ():
        for finding in run.findings:
            for entry in (each for name in (None, run.execution_id) for each in by_key.get((finding.cause, name), ())):
                finding.accepted = entry.reason
                used.add(id(entry))
    unused = (each for each in entries if id(each) not in used)
    report.unused_acceptances += [f"{each.cause} ({each.kind} in {each.workflow})" for each in unused]


class _Case(NamedTuple):
    """All that decides whether a finding is accepted, so that the many runs which are alike are worked out once."""

    cause: str
    kind: str
    is_benign: bool  # its run's risk is behaviour
    is_accepted: bool  # already, by its cause
    run: str | None  # if an acceptance names it


class _Cover(NamedTuple):
    reason: str
    is_by_a_rule: bool = False


class _ByChange:
    """A finding that follows from several changes needs them all. A parent's needs all of its child's."""

    def __init__(self, report: Report, acceptances: Acceptances) -> None:
        self._report, self._acceptances, self._changes = report, acceptances, grouped(report)
        self._behind, self._bound = Behind(report, self._changes), {each.id for each in report.causes if each.code}
        self._entries = defaultdict[tuple[str, str | None], list[AcceptedChange]](list)
        for entry in acceptances.change:
            for name in [None] if entry.runs is None else entry.runs:
                self._entries[code_of(entry.id), name].append(entry)
        self._used, self._lacking, self._reasons = set[int](), set[str](), dict[str, str]()
        self._rules_for = cache(lambda code: _rules_for(self._changes[code], acceptances.rule))

    def apply(self) -> None:
        report, named, cover_of = self._report, {name for _, name in self._entries}, cache(self._cover_of)
        distinct = {id(each): each for each in report.judged}.values()  # runs that were judged alike share one
        findings, covered = [(run, each) for run in distinct for each in run.findings], dict[int, _Cover]()
        for run, finding in (each for each in findings if not each[1].child):
            name = run.execution_id if run.execution_id in named else None
            if cover := cover_of(_Case(finding.cause, finding.kind, _is_benign(run), bool(finding.accepted), name)):
                finding.accepted, covered[id(finding)] = cover.reason, cover
        for run, finding in (each for each in findings if each[1].child):
            self._follow_the_child(run, finding, covered)
        for code in self._reasons.keys() - self._lacking:
            self._changes[code].reason = self._reasons[code]
        unused = (each for each in self._acceptances.change if id(each) not in self._used)
        report.unused_acceptances += [f"{each.id} ({each.title})" if each.title else each.id for each in unused]
        report.standing_rules = [each.name for each in self._acceptances.rule if id(each) in self._used]
        report.changes = list(self._changes.values())

    def _follow_the_child(self, run: RunResult, finding: Finding, covered: dict[int, _Cover]) -> None:
        below = list(self._behind.own_findings(finding))
        covers = [covered[id(each)] for each in below if id(each) in covered]
        if covers and all(each.accepted for each in below):
            if _is_benign(run) or not any(each.is_by_a_rule for each in covers):
                finding.accepted = covers[0].reason
            else:
                self._lacking.update(code for each in below for code in self._behind.of_cause[each.cause])

    def _cover_of(self, case: _Case) -> _Cover | None:
        covers = {code: self._cover_for(code, case) for code in self._behind.of_cause[case.cause]}
        found = {code: each for code, each in covers.items() if each}
        self._lacking |= set() if case.is_accepted else covers.keys() - found.keys()
        self._reasons |= {code: each.reason for code, each in found.items()}
        if not found or len(found) < len(covers):
            return None
        reasons = dict.fromkeys(each.reason for each in found.values())
        return _Cover("; ".join(reasons), any(each.is_by_a_rule for each in found.values()))

    def _cover_for(self, code: str, case: _Case) -> _Cover | None:
        if verdict_of(case.kind) != "review" or case.cause not in self._bound:
            return None
        for entry in (each for name in dict.fromkeys([None, case.run]) for each in self._entries.get((code, name), ())):
            self._used.add(id(entry))
            if case.kind in (*OF_AN_EDIT, *(entry.despite or ())) or not self._changes[code].is_an_edit:
                return _Cover(entry.reason)
        for rules in self._rules_for(code) if case.is_benign else ():
            if not (rules[0].patched and case.kind == "wiring-changed"):  # no patch stands before start-up
                self._used.update(map(id, rules))
                return _Cover("; ".join(f"{each.reason} (standing rule {each.name})" for each in rules), True)
        return None


def _is_benign(run: RunResult) -> bool:
    return (run.verdict, run.risk) == ("review", "behaviour")


def _rules_for(change: Change, rules: list[Rule]) -> list[list[Rule]]:
    """Each list of rules that together cover the whole change."""
    by_file = [next((each for each in rules if each.path and matches(each.path, path)), None) for path in change.files]
    by_paths = [each for each in rules if any(each is one for one in by_file)] if all(by_file) else []
    return list(filter(None, (by_paths, [each for each in rules if each.patched and change.is_patched][:1])))

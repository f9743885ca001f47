"""Counts what follows from each change, across workflows and up through parents."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from statistics import fmean

from structure.common.hashing import digest
from upgrade_check.changes.builds import by_build
from upgrade_check.changes.causes import EXAMPLES
from upgrade_check.model.change_ids import code_of, id_of
from upgrade_check.model.kinds import Verdict, gravity
from upgrade_check.model.rehearsal import Rehearsed, summed
from upgrade_check.model.report import WORST_FIRST, Cause, Change, Finding, Report, RunResult
from upgrade_check.reports.answer import answer
from upgrade_check.reports.wording import position


def conclude(report: Report) -> Report:
    """Gives the report its changes and its answer. For one of the first release, each cause stands alone."""
    known = grouped(report)
    behind, causes = Behind(report, known), {each.id: (place, each) for place, each in enumerate(report.causes)}
    counts = {code: _Count(causes=dict.fromkeys(each.causes)) for code, each in known.items()}
    groups = [(each, behind.by_change(each.runs[0])) for each in _alike(report)]
    for group, by_change in groups:
        for code, findings in by_change.items():
            counts[code].add(group, findings)
    changes = {code: counts[code].into(each, causes) for code, each in known.items()}
    _add_rehearsals(changes, report.rehearsals)
    for group, by_change in groups:
        ids = tuple(changes[code].id for code in by_change)
        for run in group.runs:
            run.changes = ids
    report.changes = sorted((each for each in changes.values() if each.causes), key=_worst_first)
    report.decisions = sum(each.is_open for each in report.changes)
    report.by_build = by_build(report)
    report.answer = answer(report)
    return report


def _add_rehearsals(changes: dict[str, Change], rehearsals: list[Rehearsed]) -> None:
    """A change whose lines were not traced is given every difference of its workflows."""
    by_change = defaultdict[str | None, dict[str, Rehearsed]](dict)
    for each in rehearsals:
        by_change[each.change][each.workflow_name] = each
    for code, change in changes.items():
        whole = [by_change[None][name] for name in change.workflows if name in by_change[None]]
        parts = list(by_change[code].values()) or whole
        change.rehearsal = summed(parts) if parts else None


@dataclass
class _Alike:
    is_schedule: bool
    runs: list[RunResult] = field(default_factory=list)
    first: dict[int, str] = field(default_factory=dict)  # ids, by their place in the report
    shares: Counter[float] = field(default_factory=Counter)  # how many of the runs have each likelihood


def _alike(report: Report) -> list[_Alike]:
    """The runs with findings, in groups that count the same, so that the work is not runs times changes."""
    schedules, groups = set(map(id, report.schedules)), dict[object, _Alike]()
    for place, run in enumerate(each for each in report.judged if each.findings):
        is_schedule = id(run) in schedules
        findings = tuple((each.cause, each.kind, each.accepted, each.child) for each in run.findings)
        group = groups.setdefault((is_schedule, run.verdict, position(run), findings), _Alike(is_schedule))
        group.runs.append(run)
        if run.likelihood and run.likelihood.share is not None:
            group.shares[run.likelihood.share] += 1
        if len(group.first) < EXAMPLES:
            group.first[place] = run.execution_id
    return list(groups.values())


def _worst_first(change: Change) -> tuple[bool, bool, int, bool, int, str]:
    rank = WORST_FIRST.index(change.verdict)
    return change.reason is not None, change.is_moot, rank, change.risk != "breakage", -change.runs, change.title


def grouped(report: Report) -> dict[str, Change]:
    """By code: the report's changes, each once, and one for each cause that no edit is known to explain."""
    found: dict[str, Change] = {}
    of_children = {each.cause for run in report.judged for each in run.findings if each.child}
    listed = of_children | {cause for each in report.changes for cause in each.causes}
    unexplained = [each for each in report.causes if each.id not in listed]
    misfits, sequels = _misfits_behind(report), defaultdict[str, list[str]](list)
    for each in unexplained:
        sequels[misfits.get(each.id, "")].append(each.id)
    for change in [*report.changes, *(_alone(each) for each in unexplained if each.id not in misfits)]:
        change.causes += [name for each in change.causes for name in sequels[each]]
        first = found.setdefault(code_of(change.id), change)
        first.causes = [each for each in dict.fromkeys([*first.causes, *change.causes]) if each not in of_children]
        first.reason = change.reason and first.reason
    return found


def _misfits_behind(report: Report) -> dict[str, str]:
    """For each way that replays went astray, the cause that says a payload no longer fits, if they all met one."""
    met: dict[str, set[str]] = {}
    for run in report.judged:
        misfits = {each.cause for each in run.findings if each.kind == "payload-schema-violation"}
        for cause in (each.cause for each in run.findings if each.kind in ("replay-failed", "nondeterminism")):
            met[cause] = met.get(cause, misfits) & misfits
    return {cause: min(each) for cause, each in met.items() if each}


def _alone(cause: Cause) -> Change:
    """What can be accepted is bound to its workflow's code. The rest is one decision for all workflows."""
    is_bound = cause.code and cause.verdict == "review"
    code = digest(cause.id, cause.code) if is_bound else digest(cause.kind, cause.detail)
    return Change(
        id=id_of(code),
        title=cause.detail,
        file=cause.file,
        line=cause.line,
        diff=cause.source,
        is_an_edit=False,
        causes=[cause.id],
    )


class Behind:
    """The codes of the changes that a finding follows from."""

    def __init__(self, report: Report, changes: dict[str, Change]) -> None:
        self.of_cause = defaultdict[str, list[str]](list)
        for code, change in changes.items():
            for cause in change.causes:
                self.of_cause[cause].append(code)
        children = {each.child for run in report.runs for each in run.findings}
        self.children = defaultdict[str, list[RunResult]](list)
        for run in (each for each in report.runs if each.execution_id in children):
            self.children[run.execution_id].append(run)

    def own_findings(self, finding: Finding) -> Iterator[Finding]:
        """Itself, or those of the descendants that it waits on."""
        pending, seen = [finding], set[str]()
        for each in pending:
            if not each.child:
                yield each
            elif each.child not in seen:
                seen.add(each.child)
                pending += [one for run in self.children[each.child] for one in run.findings]

    def by_change(self, run: RunResult) -> dict[str, list[Finding]]:
        found = defaultdict(list)
        for finding in run.findings:
            codes = (code for each in self.own_findings(finding) for code in self.of_cause[each.cause])
            for code in dict.fromkeys(codes):
                found[code].append(finding)
        return found


@dataclass
class _Count:
    causes: dict[str, None]
    runs: int = 0
    schedules: int = 0
    pinned: int = 0
    reasons: Counter[str] = field(default_factory=Counter)
    outcomes: Counter[str] = field(default_factory=Counter)
    worst: Counter[str] = field(default_factory=Counter)
    stands: Counter[str] = field(default_factory=Counter)
    shares: Counter[float] = field(default_factory=Counter)
    first: dict[int, str] = field(default_factory=dict)

    def add(self, group: _Alike, findings: list[Finding]) -> None:
        run, count = group.runs[0], len(group.runs)
        self.schedules += count * group.is_schedule
        self.runs += count * (not group.is_schedule)
        self.pinned += count * (run.verdict == "pin")
        self.causes |= dict.fromkeys(each.cause for each in findings)
        self.outcomes.update(dict.fromkeys((each.kind for each in findings), count))
        self.worst[min((each.kind for each in findings), key=gravity)] += count
        self.shares += group.shares
        if run.stands:
            self.stands[position(run)] += count
        self.first = dict(sorted((self.first | group.first).items())[:EXAMPLES])
        if all(each.accepted for each in findings):
            self.reasons[str(findings[0].accepted)] += count

    def into(self, change: Change, known: dict[str, tuple[int, Cause]]) -> Change:
        causes = [cause for _, cause in sorted(known[each] for each in self.causes if each in known)]
        examples = list(self.first.values())
        if causes and not self.outcomes:  # the shapes gate lists no runs
            self.runs, examples = sum(each.runs for each in causes), causes[0].examples
            self.outcomes[causes[0].kind] = self.runs
        verdict: Verdict = "pin" if any(each.verdict == "pin" for each in causes) else "review"
        risks, accepted = {each.risk for each in causes}, self.reasons.total()
        is_breakage = "breakage" in risks or verdict == "pin"
        reason = next(iter(self.reasons), None) if accepted == self.runs + self.schedules else change.reason
        return change.model_copy(
            update={
                "id": id_of(change.id, verdict),
                "causes": [each.id for each in causes],
                "verdict": verdict,
                "risk": "breakage" if is_breakage else "behaviour" if "behaviour" in risks else None,
                "workflows": sorted({each.workflow_name for each in causes}),
                "runs": self.runs,
                "schedules": self.schedules,
                "outcomes": dict(self.outcomes),
                "worst_outcomes": dict(self.worst or self.outcomes),
                "pinned_runs": self.pinned,
                "accepted_runs": accepted,
                "reason": reason if verdict == "review" else None,
                "stands": dict(self.stands.most_common()),
                "examples": examples,
                "likelihood": fmean(list(self.shares), list(self.shares.values())) if self.shares else None,
                "runs_with_a_likelihood": self.shares.total(),
            }
        )

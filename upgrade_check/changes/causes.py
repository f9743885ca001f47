"""Gives each finding its cause, and groups the findings of a fleet by cause."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import replace
from functools import cache
from typing import Any

from structure.common.hashing import digest
from structure.comparison.pairing import Change, Comparison
from structure.manifest import Body, Read
from structure.source.inventory import Inventory
from upgrade_check.builds import Baseline, Build
from upgrade_check.changes.attribution import Origin, changes_behind
from upgrade_check.changes.edited_lines import Edited, edited_lines
from upgrade_check.changes.edits import Edits, bound_code
from upgrade_check.changes.file_edits import Edit
from upgrade_check.changes.source_lines import Line, Source, diff_of, edited_line, renumbered
from upgrade_check.model import report
from upgrade_check.model.kinds import verdict_of
from upgrade_check.model.report import WORST_FIRST, Cause, Finding, RunResult
from upgrade_check.rules.case import RawFinding

EXAMPLES = 3


class Causes:
    def __init__(self, candidate: Build | None = None) -> None:
        self.source = Source(candidate.inventory if candidate else Inventory(None))
        self._source_of = cache(lambda baseline: Source(baseline.build.inventory))
        self._edits = cache(lambda baseline: Edits(baseline, self._source_of(baseline), self.source))
        self._edits_of: dict[tuple[Baseline, str], list[Edit]] = {}
        self.in_the_candidate = cache(self._in_the_candidate)
        self._known: dict[object, Cause] = {}
        self._origins = defaultdict[Baseline, list[Origin]](list)

    def finding(
        self,
        raw: RawFinding,
        workflow_name: str,
        baseline: Baseline | None = None,
        comparison: Comparison | None = None,
        *,
        of_schedule: bool = False,
    ) -> Finding:
        key = raw.kind, raw.summary, raw.change and raw.change.pair, workflow_name, id(comparison)
        if baseline and raw.change and raw.file and raw.line and not raw.change.new:
            raw = replace(raw, line=self.in_the_candidate(baseline, raw.file, raw.line))
        if key not in self._known:
            code = bound_code(raw.change, baseline, comparison) if baseline and comparison else None
            files = baseline.files if baseline and raw.files else None
            if files:  # an acceptance is bound to their content too
                hashes = [(path, files.old.hashes.get(path), files.new.hashes.get(path)) for path in sorted(raw.files)]
                code = digest(code, hashes)
            # A changed body is known by its code, so that the id survives renaming and reformatting.
            name = digest(raw.kind, workflow_name, code, None if raw.change else raw.summary)[:6]
            self._known[key] = Cause(
                id=name,
                kind=raw.kind,
                verdict=verdict_of(raw.kind),
                runs=0,
                of_schedules=of_schedule,
                workflow_name=workflow_name,
                detail=raw.summary,
                file=raw.file,
                line=raw.change.new.line if raw.change and raw.change.new else raw.line,
                code=code,
                fix=raw.fix,
                source=self._source(raw.change, baseline) if raw.change and baseline else [],
            )
            # No edit explains a run of a workflow that neither build has.
            if baseline and (raw.kind != "workflow-not-registered" or baseline.has(workflow_name)):
                self._origins[baseline].append(Origin(name, raw, comparison))
            if baseline and files:
                self._locate(self._known[key], raw, baseline)
        return Finding(
            kind=raw.kind,
            detail=raw.detail,
            event_index=raw.event_index,
            file=self._known[key].file if raw.files else raw.file,
            line=self._known[key].line if raw.files else raw.line,
            cause=self._known[key].id,
            child=raw.child_run,
        )

    def of(self, runs: list[RunResult]) -> list[Cause]:
        return tally(self._known.values(), runs)

    def changes(self, runs: list[RunResult]) -> list[report.Change]:
        found, current = [], {each.cause for run in runs for each in run.findings}
        for baseline, known in self._origins.items():
            origins = [each for each in known if each.cause in current]  # `watch` keeps those of runs that have gone
            for change, edits in changes_behind(origins, runs, self._edits(baseline)) if origins else ():
                self._edits_of[baseline, change.id] = edits
                found.append(change)
        return found

    def edited_lines(self, baseline: Baseline, change: report.Change, workflow_name: str) -> Edited | None:
        edits = self._edits_of.get((baseline, change.id), [])
        return edited_lines(edits, workflow_name, (self._source_of(baseline), self.source))

    def _in_the_candidate(self, baseline: Baseline, file: str, line: int) -> int:
        """A report's line numbers are all the candidate's."""
        return renumbered(line, self._source_of(baseline).lines(file), self.source.lines(file))

    def _locate(self, cause: Cause, raw: RawFinding, baseline: Baseline) -> None:
        """At the edit."""
        path = raw.files[0]
        old, new = self._source_of(baseline).lines(path), self.source.lines(path)
        if raw.kind != "breaks-ahead" and not (raw.file == path and raw.line):
            cause.file, cause.line = path, (old and edited_line(old, new)) or 1
        if old and new and path.endswith(".py"):
            cause.source = [each.text for each in diff_of(old, new)]

    def _source(self, change: Change, baseline: Baseline) -> list[str]:
        before, reads = self._source_of(baseline), [each.name for each in change.reads]
        old, new = _lines(before, change.old, reads), _lines(self.source, change.new, reads)
        return [each.text for each in diff_of(old if before.is_at_hand else None, new)]


def _lines(source: Source, body: Body | None, reads: list[str]) -> list[Line]:
    if body is None:
        return []
    values = (each for each in body.reads if each.name in reads and each.name != body.name)
    parts: list[Read | Body] = [*values, body]
    return [line for each in parts for line in source.lines_of(each)]


def tally(causes: Iterable[Cause], runs: list[RunResult]) -> list[Cause]:
    """The causes with their runs counted afresh, the worst and then the largest first."""
    affected: dict[str, dict[int, tuple[RunResult, Finding]]] = defaultdict(dict)
    times = Counter(map(id, runs))  # runs that were judged alike share one result
    for run in runs:
        for finding in run.findings:
            affected[finding.cause][id(run)] = run, finding
    counted = []
    for cause in {each.id: each for each in causes}.values():
        if members := list(affected[cause.id].values()):
            stands, verdicts, reasons, details = (Counter[Any]() for _ in range(4))
            places = Counter[tuple[str | None, int | None]]()
            for run, finding in members:
                stands[run.stands] += times[id(run)]
                verdicts[run.verdict] += times[id(run)]
                reasons[finding.accepted] += times[id(run)]
                details[finding.detail] += times[id(run)]
                places[finding.file, finding.line] += times[id(run)]
            place, detail = places.most_common(1)[0][0], details.most_common(1)[0][0]
            counts = {
                "runs": verdicts.total(),
                "examples": [run.execution_id for run, _ in members[:EXAMPLES]],
                "stands": {name: number for name, number in stands.most_common() if name},
                "pinned_runs": verdicts["pin"],
                "accepted_runs": sum(number for reason, number in reasons.items() if reason),
                "reason": next(filter(None, reasons), None),
                "file": place[0],
                "line": place[1],
                "why": detail.removeprefix(cause.detail).removeprefix(": "),
            }
            counted.append(cause.model_copy(update=counts))
    return sorted(counted, key=_worst_first)


def _worst_first(cause: Cause) -> tuple[bool, int, int, str, str]:
    is_accepted = cause.accepted_runs == cause.runs
    return is_accepted, WORST_FIRST.index(cause.verdict), -cause.runs, cause.workflow_name, cause.id

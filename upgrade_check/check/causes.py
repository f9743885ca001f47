"""Gives each finding its cause, and groups the findings of a fleet by cause."""

import difflib
from collections import Counter, defaultdict
from collections.abc import Iterable
from functools import cache
from pathlib import Path
from typing import NamedTuple

from structure.common.hashing import digest
from structure.comparison.files import FileChanges
from structure.comparison.pairing import Change, Comparison, whole_digest
from structure.manifest import Body
from upgrade_check.check.builds import Baseline, Build
from upgrade_check.check.secrets import masked
from upgrade_check.model.kinds import verdict_of
from upgrade_check.model.report import WORST_FIRST, Cause, Finding, RunResult
from upgrade_check.rules.case import RawFinding

EXAMPLES, SOURCE_LINES = 3, 60


class Causes:
    def __init__(self, candidate: Build | None = None) -> None:
        self._candidate = candidate
        self._known: dict[object, Cause] = {}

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
        if key not in self._known:
            code = _code(raw.change, baseline, comparison) if baseline and comparison else None
            files = baseline.files if baseline and raw.files else None
            if files:  # an acceptance is bound to their content too
                code = digest(
                    code, [(path, files.old.hashes.get(path), files.new.hashes.get(path)) for path in sorted(raw.files)]
                )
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
                line=raw.change.body.line if raw.change else raw.line,
                code=code,
                fix=raw.fix,
                source=self._source(raw.change, baseline) if raw.change and baseline else [],
            )
            if files:
                self._locate(self._known[key], raw, files)
        return Finding(
            kind=raw.kind,
            detail=raw.detail,
            event_index=raw.event_index,
            file=self._known[key].file if raw.files else raw.file,
            line=self._known[key].line if raw.files else raw.line,
            cause=self._known[key].id,
        )

    def of(self, runs: list[RunResult]) -> list[Cause]:
        return tally(self._known.values(), runs)

    @staticmethod
    def _locate(cause: Cause, raw: RawFinding, files: FileChanges) -> None:
        """At the edit. Only code is shown, since a data file may hold secrets."""
        path = raw.files[0]
        old, new = (each.lines(path) for each in (files.old, files.new))
        edits = (
            []
            if old is None or new is None
            else [each for each in difflib.SequenceMatcher(None, old, new).get_opcodes() if each[0] != "equal"]
        )
        if raw.kind != "breaks-ahead" and not (raw.file == path and raw.line):
            cause.file, cause.line = path, edits[0][3] + 1 if edits else 1
        if old is not None and new is not None and path.endswith(".py"):
            cause.source = _diff(_with_masks(old), _with_masks(new))

    def _source(self, change: Change, baseline: Baseline) -> list[str]:
        """A diff where the baseline's source is at hand, and else the candidate's lines."""
        old, new = (
            _lines(build, body, [each.name for each in change.reads])
            for build, body in ((baseline.build, change.old), (self._candidate, change.new))
        )
        if baseline.build.program is None:
            return [f" {line.shown}" for line in new[:SOURCE_LINES]]
        return _diff(old, new)


class _Line(NamedTuple):
    text: str
    shown: str


def _with_masks(lines: list[str]) -> list[_Line]:
    return list(map(_Line, lines, masked(lines)))


def _diff(old: list[_Line], new: list[_Line]) -> list[str]:
    """Of the real text, so that a changed secret still shows as a changed line."""
    lines = []
    for group in difflib.SequenceMatcher(None, old, new).get_grouped_opcodes(2):
        lines.append(" ...")
        for change, start, end, new_start, new_end in group:
            lines += [f"{' ' if change == 'equal' else '-'}{each.shown}" for each in old[start:end]]
            lines += [f"+{each.shown}" for each in new[new_start:new_end] if change != "equal"]
    return lines[1:SOURCE_LINES]


def _lines(build: Build | None, body: Body | None, reads: list[str]) -> list[_Line]:
    @cache
    def text(file: str) -> list[_Line]:
        return _with_masks(read(file))

    def read(file: str) -> list[str]:
        if build and build.program:
            return build.program.tree.text(file).split("\n")
        is_listed = build and file in build.manifest.sources and file.endswith(".py") and Path(file).is_file()
        return Path(file).read_text("utf-8-sig", "replace").split("\n") if is_listed else []

    if body is None:
        return []
    values = [
        line
        for each in body.reads
        if each.name in reads and each.name != body.name
        for line in text(each.file)[each.line - 1 : each.last_line]
    ]
    return values + text(body.file)[body.line - 1 : body.last_line]


def _code(change: Change | None, baseline: Baseline, comparison: Comparison) -> str:
    """What an acceptance is bound to, on both sides: the changed body and what is new below it, or the workflow."""
    builds = baseline.against_candidate
    sides = ((builds.old, comparison.old), (builds.new, comparison.new))
    if change is None:
        return digest([(whole_digest(manifest, workflow), workflow.dependencies) for manifest, workflow in sides])
    parts = []
    for side, ((manifest, workflow), body) in enumerate(zip(sides, (change.old, change.new), strict=True)):
        paired = {pair[side] for pair in comparison.graph.successors(change.pair)}
        below = [call.body for call in body.calls if call.body not in paired] if body else []
        if body and body.role == "child":
            below = [body.id]
        parts.append((body and body.digest, below and whole_digest(manifest, workflow, below)))
    return digest(parts)


def tally(causes: Iterable[Cause], runs: list[RunResult]) -> list[Cause]:
    """The causes with their runs counted afresh, the worst and then the largest first."""
    affected: dict[str, dict[int, tuple[RunResult, Finding]]] = defaultdict(dict)
    for run in runs:
        for finding in run.findings:
            affected[finding.cause][id(run)] = run, finding
    counted = []
    for cause in {each.id: each for each in causes}.values():
        if members := list(affected[cause.id].values()):
            reasons = [finding.accepted for _, finding in members if finding.accepted]
            stands = Counter(run.stands for run, _ in members if run.stands)
            place = Counter((finding.file, finding.line) for _, finding in members).most_common(1)[0][0]
            detail = Counter(finding.detail for _, finding in members).most_common(1)[0][0]
            counted.append(
                cause.model_copy(
                    update={
                        "runs": len(members),
                        "examples": [run.execution_id for run, _ in members[:EXAMPLES]],
                        "stands": dict(stands.most_common()),
                        "pinned_runs": sum(run.verdict == "pin" for run, _ in members),
                        "accepted_runs": len(reasons),
                        "reason": next(iter(reasons), None),
                        "file": place[0],
                        "line": place[1],
                        "why": detail.removeprefix(cause.detail).removeprefix(": "),
                    }
                )
            )
    return sorted(
        counted,
        key=lambda each: (
            each.accepted_runs == each.runs,
            WORST_FIRST.index(each.verdict),
            -each.runs,
            each.workflow_name,
            each.id,
        ),
    )

"""Traces each cause to the edits that it follows from."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cache

from structure.comparison.pairing import Comparison
from upgrade_check.builds import Baseline
from upgrade_check.changes.edits import Edits
from upgrade_check.changes.file_edits import Edit
from upgrade_check.changes.source_lines import Source
from upgrade_check.model.change_ids import id_of
from upgrade_check.model.report import Change, RunResult
from upgrade_check.rules.case import RawFinding

# These say that the check lacks something, whatever was edited.
OF_NO_EDIT = ("structure-unavailable", "already-broken", "payload-offloaded", "replay-timed-out")


@dataclass
class Origin:
    """The first finding of a cause, and what it was judged with."""

    cause: str
    raw: RawFinding
    baseline: Baseline
    comparison: Comparison | None
    edits: list[Edit] = field(default_factory=list)


def changes_behind(origins: list[Origin], runs: Iterable[RunResult], candidate: Source) -> list[Change]:
    """A cause that none of them lists is left to stand alone."""
    edits_of = cache(lambda baseline: Edits(baseline, candidate))
    direct = defaultdict[str, list[Edit]](list)
    for each in origins:
        each.edits = _named_by(each, edits_of(each.baseline))
        direct[each.cause] += each.edits
    beside = defaultdict[str, dict[Edit, None]](dict)
    for causes in dict.fromkeys(tuple(each.cause for each in run.findings) for run in runs):
        for cause in causes:
            beside[cause] |= dict.fromkeys(edit for each in causes for edit in direct[each])
    changes: dict[str, Change] = {}
    for each in origins:
        for edit in each.edits or _inferred(each, list(beside[each.cause]), edits_of(each.baseline)):
            name = id_of(edit.code)
            if name not in changes:
                changes[name] = Change(id=name, title=edit.title, file=edit.file, line=edit.line, diff=edit.diff)
            changes[name].causes.append(each.cause)
    return list(changes.values())


def _named_by(origin: Origin, edits: Edits) -> list[Edit]:
    raw, comparison = origin.raw, origin.comparison
    if raw.change and comparison:
        return edits.of_change(comparison, raw.change)
    if raw.files:
        return edits.of_files(raw.files)
    if raw.child_workflow:
        return edits.of_child(raw.child_workflow)
    return [edits.of_package(raw.upgrade)] if raw.upgrade else []


def _inferred(origin: Origin, beside: list[Edit], edits: Edits) -> list[Edit]:
    """For what a replay showed. `beside` are the edits that the same runs have yet to be cleared of."""
    raw, comparison = origin.raw, origin.comparison
    if raw.kind in OF_NO_EDIT or raw.child_run or raw.child_workflow:
        return []
    suspects = beside or (edits.of_workflow(comparison) if comparison else []) or edits.sole(comparison)
    if len(suspects) < 2:
        return suspects
    words = set(f"{raw.summary} {raw.particulars}".replace(",", " ").split())
    is_of_a_payload = raw.kind.startswith("payload-")
    narrowed = (
        [each for each in suspects if is_of_a_payload and each.name in words]
        or [each for each in suspects if each.commands.intersection(raw.commands)]
        or [each for each in suspects if each.covers(raw.file, raw.line)]
    )
    return narrowed or (suspects if raw.kind == "input-drift" else [])

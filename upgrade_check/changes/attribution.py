"""Traces each cause to the edits that it follows from, and makes as few decisions of those as it can."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from structure.comparison.pairing import Comparison
from upgrade_check.changes.description import described
from upgrade_check.changes.edits import Edits
from upgrade_check.changes.file_edits import Edit
from upgrade_check.changes.groups import Group
from upgrade_check.model.kinds import OF_AN_EDIT
from upgrade_check.model.report import Change, RunResult
from upgrade_check.rules.case import RawFinding

# These say that the check lacks something, whatever was edited.
OF_NO_EDIT = ("structure-unavailable", "already-broken", "payload-offloaded", "replay-timed-out", "rehearsal-differs")
MOST_APART = 3  # any more suspects, or data files, are decided together


@dataclass
class Origin:
    """The first finding of a cause, and what it was judged with."""

    cause: str
    raw: RawFinding
    comparison: Comparison | None
    groups: list[Group] = field(default_factory=list)


def changes_behind(
    origins: list[Origin], runs: Iterable[RunResult], edits: Edits
) -> Iterator[tuple[Change, list[Edit]]]:
    """For the causes of one baseline. A cause that none of the changes lists is left to stand alone."""
    direct = defaultdict[str, list[Group]](list)
    for each in origins:
        each.groups = edits.groups.of(_named_by(each, edits))
        direct[each.cause] += each.groups
    beside = defaultdict[str, dict[Group, None]](dict)  # what the same runs have yet to be cleared of
    for causes in dict.fromkeys(tuple(each.cause for each in run.findings) for run in runs):
        of_these = dict.fromkeys(group for each in causes for group in direct[each])
        for cause in causes:
            beside[cause] |= of_these
    for each in origins:
        each.groups = each.groups or _inferred(each, list(beside[each.cause]), edits)
    hosts, parts, causes_of = _hosts(origins, beside), defaultdict[Group, dict[Group, None]](dict), defaultdict(list)
    for each in origins:
        for group in each.groups:
            host = hosts.get(group, group)
            parts[host] |= {host: None, group: None}
            causes_of[host].append(each.cause)
    for host, groups in parts.items():
        yield described(list(groups), causes_of[host], edits), [each for group in groups for each in group.edits]


def _hosts(origins: list[Origin], beside: dict[str, dict[Group, None]]) -> dict[Group, Group]:
    """Maps each group that is no decision of its own to the one that it is decided with."""
    groups = sorted({group for each in origins for group in each.groups}, key=_by_place)
    # A move is the culprit where a run may break, or where a body differs and nothing else was edited.
    culprits = {
        group
        for each in origins
        if each.raw.kind not in OF_AN_EDIT or (each.raw.change and all(one.is_incidental for one in each.groups))
        for group in each.groups
    }
    riders = dict.fromkeys(each for each in groups if each.is_incidental and each not in culprits)
    suspects = [each for each in groups if not each.is_traced and each not in riders]
    data_files = [each for each in groups if each.is_traced and each.is_a_data_file]
    hosts = {each: pool[0] for pool in (suspects, data_files) if len(pool) > MOST_APART for each in pool}
    for each in origins:
        others = [one for one in each.groups if one not in riders] or set(beside[each.cause]).difference(riders)
        if host := min(others, key=_by_place, default=None):
            hosts = {one: hosts.get(host, host) for one in each.groups if one in riders} | hosts
    alone = [each for each in riders if each not in hosts]
    return hosts | (dict.fromkeys(alone, alone[0]) if alone else {})


def _by_place(group: Group) -> tuple[bool, str, str]:
    return not group.is_traced, str(group.edits[0].file), group.edits[0].title


def _named_by(origin: Origin, edits: Edits) -> list[Edit]:
    raw, comparison = origin.raw, origin.comparison
    if raw.change and comparison:
        return edits.of_change(comparison, raw.change)
    if raw.files and raw.kind not in OF_NO_EDIT:
        found = edits.files.in_files(raw.files)
        # What cannot work has a line of its own, where other findings only have files to suspect.
        return [each for each in found if raw.kind == "breaks-ahead" and each.covers(raw.file, raw.line)] or found
    if raw.child_workflow:
        return edits.of_child(raw.child_workflow)
    return [edits.of_package(raw.upgrade)] if raw.upgrade else []


def _inferred(origin: Origin, beside: list[Group], edits: Edits) -> list[Group]:
    """For what a replay showed."""
    raw, comparison = origin.raw, origin.comparison
    if raw.kind in OF_NO_EDIT or raw.child_run or raw.child_workflow:
        return []
    suspects = beside or edits.groups.of(
        (edits.of_workflow(comparison) if comparison else []) or edits.sole(comparison)
    )
    if len(suspects) < 2:
        return suspects
    words = set(f"{raw.summary} {raw.particulars}".replace(",", " ").split())
    for is_to_blame in (
        lambda edit: raw.kind.startswith("payload-") and edit.name in words,
        lambda edit: _commands_of(edit).intersection(raw.commands),
        lambda edit: edit.covers(raw.file, raw.line),
    ):
        if narrowed := [each for each in suspects if any(map(is_to_blame, each.edits))]:
            return narrowed
    real = [each for each in suspects if not each.is_incidental]
    return suspects if raw.kind == "input-drift" else real if len(real) == 1 else []


def _commands_of(edit: Edit) -> set[str | None]:
    return {step.key for each in edit.changes for body in (each.old, each.new) if body for step in body.steps}

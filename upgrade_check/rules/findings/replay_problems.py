"""What went wrong in the candidate's replay, less what is not the candidate's doing."""

from collections.abc import Iterator
from dataclasses import replace
from functools import lru_cache

from structure.common.graphs import closure
from structure.common.papers import may_be_data
from structure.comparison.may_arrive import may_act_otherwise
from structure.comparison.pairing import Comparison
from structure.manifest import Workflow
from structure.outline import Outline, read_outline
from upgrade_check.model.kinds import verdict_of
from upgrade_check.model.observation import Problem
from upgrade_check.rules.case import Case, RawFinding
from upgrade_check.rules.findings.skipped_marker import skipped_marker

NOT_IN_THE_CODE = ("workflow-not-registered", "history-undecodable", "payload-offloaded")
DEPARTURES = ("nondeterminism", "replay-failed")
NEEDS_START_UP = "if the worker sets anything up before it serves, check with --worker"
NEEDS_ENVIRONMENT = "give the check the variables and files that the worker has in production"


def replay_problems(case: Case) -> Iterator[RawFinding]:
    before = {_essence(each) for each in case.baseline.problems} if case.baseline else set()
    for problem in case.observation.problems:
        is_old = _essence(problem) in before
        is_excused = is_old and problem.kind != "payload-unchecked"
        if problem.if_changed and (is_excused or not _is_the_candidates_doing(case, *problem.if_changed)):
            continue
        detail = _detail(problem, case.comparison)
        raw = RawFinding(problem.kind, detail, problem.particulars, problem.event_index, commands=problem.commands)
        if problem.skipped_marker:
            raw = skipped_marker(raw, problem.skipped_marker, case)
        if problem.position:
            raw = replace(raw, file=problem.position.file, line=problem.position.line)
        elif case.comparison and problem.kind not in NOT_IN_THE_CODE:
            root = case.comparison.new.root_body
            raw = replace(raw, file=root.file, line=root.line)
        if is_old and verdict_of(problem.kind) == "pin":
            summary = f"the baseline fails too: {raw.summary}"
            particulars = "; ".join(filter(None, (raw.particulars, "" if problem.skipped_marker else _advice(case))))
            raw = replace(raw, kind="already-broken", summary=summary, particulars=particulars)
        elif problem.kind in DEPARTURES and not case.baseline and _is_unchanged(case):
            summary = f"the workflow's code is unchanged, and yet {raw.summary}"
            raw = replace(raw, kind="already-broken", summary=summary, particulars=_lack(case))
        yield raw
    for problem in case.observation.turned_away:
        if case.baseline and problem not in case.baseline.turned_away:
            yield RawFinding(problem.kind, problem.detail)


def _is_unchanged(case: Case) -> bool:
    if any(each.kind == "payload-schema-violation" for each in case.observation.problems):
        return False  # a payload can hold a class that no manifest has
    return case.comparison is not None and not case.comparison.is_changed and not case.is_rewired


def _lack(case: Case) -> str:
    return NEEDS_ENVIRONMENT if case.is_observed else NEEDS_START_UP


def _advice(case: Case) -> str:
    if case.shares_packages:
        return f"it ran with the candidate's packages, so if its own differ, give --baseline-python; {_lack(case)}"
    return f"pinning would not help, unless the replay lacks something: {_lack(case)}"


def _essence(problem: Problem) -> object:
    return problem.kind, problem.detail, problem.event_index, problem.if_changed


def _detail(problem: Problem, comparison: Comparison | None) -> str:
    what, name = problem.if_changed or ("", "")
    was_handled = what == "signal" and comparison and name in comparison.old.signals
    return f"signal {name} has no handler" if was_handled else problem.detail


def _is_the_candidates_doing(case: Case, what: str, name: str) -> bool:
    if what == "step" and _runs_the_same_code(case, name):
        return False
    return _has_changed(case.comparison, what, name) or (case.is_rewired and what in ("workflow", "step"))


def _runs_the_same_code(case: Case, step: str) -> bool:
    """Whether the step's file and all that it imports are unchanged, and so are the packages and the data."""
    if (
        not (case.comparison and (files := case.comparison.files))
        or case.is_rewired
        or any(map(may_be_data, files.paths))
    ):
        return False
    own = [each.defined_in for each in case.comparison.new.commands if each.key == step]
    return bool(own) and all(own) and files.paths.isdisjoint(closure(own, files.imports))


def _has_changed(comparison: Comparison | None, what: str, name: str) -> bool:
    if comparison is None:
        return what not in ("signature", "unlisted type", "unlisted data")  # which alone prove nothing
    old, new = comparison.old, comparison.new
    match what:
        case "type":
            return bool(comparison.type_differs(name))
        case "unlisted type":
            return not any(each.role == "type" and each.name == name and not each.leaves_out for each in new.bodies)
        case "unlisted data":
            file, _, name = name.rpartition(":")
            is_listed = not _has_changed(comparison, "unlisted type", name)
            return not is_listed and (not comparison.files or may_act_otherwise(comparison.files, file, name))
        case "signature":
            return comparison.is_changed and old.signatures.get(name, new.signatures.get(name)) != new.signatures.get(
                name
            )
        case "signal":
            is_gone = comparison.is_changed and bool({name, "*"} & {*old.signals}) and not {name, "*"} & {*new.signals}
            return is_gone and not _only_logged(comparison, name)
        case "activity":
            return _is_defined(old, name) is not False and not _is_defined(new, name) and comparison.is_changed
    return comparison.is_changed


@lru_cache
def _only_logged(comparison: Comparison, signal: str) -> bool:
    return (read_outline(comparison.old.outline) or Outline()).only_logs(f"signal {signal}")


def _is_defined(workflow: Workflow, activity: str) -> bool | None:
    """None if no site names it."""
    sites = [step for step in workflow.commands if step.key == activity]
    return any(step.listings is not None for step in sites) if sites else None

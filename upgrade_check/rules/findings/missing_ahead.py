"""A command in the candidate's code needs an activity, a workflow, a queue or a search attribute that is not there."""

from collections.abc import Callable, Iterator
from functools import partial

from structure.comparison.pairing import Comparison
from structure.manifest import Command
from upgrade_check.model.app import ANY
from upgrade_check.model.observation import Observation
from upgrade_check.rules.case import RawFinding
from upgrade_check.rules.findings.queue_not_served import Serving
from upgrade_check.rules.wiring.facts import Difference

ACTIVITIES = ("activity", "local_activity")


def barred_ahead(comparison: Comparison, observation: Observation, baseline: Observation) -> Iterator[RawFinding]:
    """For a run in doubt: the commands that a setting now keeps it from issuing."""
    sites = {step.key: (body.file, step.line) for body, step in comparison.new.sites}
    for name in sorted(observation.barred.keys() - baseline.barred.keys()):
        if name in sites and name != observation.workflow_name:
            summary = f"{name} has {observation.barred[name]} that the run lacks"
            yield RawFinding("breaks-ahead", summary, file=sites[name][0], line=sites[name][1])


def missing_flags(comparison: Comparison, serving: Serving, needs: dict[str, str]) -> Iterator[Difference]:
    """`needs` is as in `Loaded`. Such a command fails in a replay too, so it counts wherever a run stands."""
    before = {(step.kind, step.key) for step in comparison.old.commands}
    needed_before = (serving.settings[0] or serving.settings[1]).needs
    for body in comparison.new.bodies:
        for step in body.steps:
            if step.kind in needs and ((step.kind, step.key) not in before or step.kind not in needed_before):
                summary = f"{step.key or step.kind} needs {needs[step.kind]}, which the worker is not seen to set"
                yield Difference("breaks-ahead", summary, file=body.file, line=step.line)


def missing_ahead(comparison: Comparison, serving: Serving, has_attribute: Callable[[str], bool]) -> list[Difference]:
    """What the baseline lacked in the same way is not the candidate's doing."""
    old = comparison.old.commands
    sites = [(body.file, step) for body, step in comparison.new.sites]
    before = {(step.kind, step.key): step for step in old}
    attributes = {name for step in old for name in step.attributes}
    has_lists = any(step.listings for _, step in sites)

    def lacks(step: Command) -> Iterator[str]:
        if step.kind in ACTIVITIES and _is_unregistered(
            step, before.get((step.kind, step.key)), comparison, serving, has_lists
        ):
            yield f"activity {step.key} is not registered with the worker"
        if step.kind == "child" and step.key and serving.is_unlisted(step.key):
            yield f"child workflow {step.key} is no longer on a worker's list"
        if step.queue and serving.is_dropped(step.queue):
            yield f"{step.key or step.kind} goes to queue {step.queue}, which no worker is seen to serve"
        for name in step.attributes:
            if name not in attributes and not has_attribute(name):
                yield f"search attribute {name} is not known to be in the namespace"

    found: dict[str, Difference] = {}
    for file, step in reversed(sites):
        at_the_site = partial(Difference, file=file, line=step.line, reached_by=frozenset([("command", step.key)]))
        found |= {summary: at_the_site("breaks-ahead", summary) for summary in lacks(step)}
    return list(found.values())


def _is_unregistered(
    step: Command, was: Command | None, comparison: Comparison, serving: Serving, has_lists: bool
) -> bool:
    """By the check's own list, or else by the worker's, or else by any list in the source."""
    if not step.key:
        return False
    before, now = (each.activities if each else None for each in serving.settings)
    is_ours = step.queue == "" or step.kind == "local_activity"
    had_it, has_it = serving.has_step(comparison.new.name, step.key, "" if is_ours else step.queue or "")
    has_left = was is not None and (step.listings or 0) < (was.listings or 0)
    is_new_here = is_ours and (was is None or was.queue != step.queue)
    if serving.is_observed and not is_ours:
        return _is_lost_elsewhere(step, was, serving, had_it, has_it)
    if is_ours and had_it and not has_it:
        return True
    if now is not None:
        return not {step.key, "*"} & {*now} and (has_left or is_new_here or step.key in (before or ()))
    if is_ours and has_it is not None:
        return not has_it and is_new_here
    return not step.listings and has_lists and (has_left or is_new_here)


def _is_lost_elsewhere(step: Command, was: Command | None, serving: Serving, *had_and_has: bool | None) -> bool:
    """Of one that goes to another queue, which source may not name, and which may be another application's."""
    had_it, has_it = had_and_has
    if step.queue:
        return has_it is False and (bool(had_it) or was is None or was.queue != step.queue)
    old, new = (
        {worker.queue for worker in (each and each.workers) or () if {step.key, ANY} & {*worker.activities}}
        for each in serving.settings
    )
    return bool(old - new) or (was is None and step.listings is not None and not new)

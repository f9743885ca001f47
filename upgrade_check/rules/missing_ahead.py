"""A command in the candidate's code needs an activity, a workflow, a queue or a search attribute that is not there."""

from collections.abc import Callable, Iterator

from structure.comparison.pairing import Comparison
from structure.manifest import Command
from upgrade_check.rules.queue_not_served import Serving
from upgrade_check.rules.wiring_facts import Difference

ACTIVITIES = ("activity", "local_activity")


def missing_ahead(comparison: Comparison, serving: Serving, has_attribute: Callable[[str], bool]) -> list[Difference]:
    """What the baseline lacked in the same way is not the candidate's doing."""
    old = [step for body in comparison.old.bodies for step in body.steps]
    sites = [(body.file, step) for body in comparison.new.bodies for step in body.steps]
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
                yield f"search attribute {name} is not known to the namespace"

    found = {
        summary: Difference(
            "breaks-ahead", summary, file=file, line=step.line, reached_by=frozenset([("command", step.key)])
        )
        for file, step in reversed(sites)
        for summary in lacks(step)
    }
    return list(found.values())


def _is_unregistered(
    step: Command, was: Command | None, comparison: Comparison, serving: Serving, has_lists: bool
) -> bool:
    """By the check's own list, or else by the worker's, or else by any list in the source."""
    if not step.key:
        return False
    before, now = (each.activities if each else None for each in serving.settings)
    is_ours = step.queue == "" or step.kind == "local_activity"
    had_it, has_it = serving.has_step(comparison.new.name, step.key)
    has_left = was is not None and (step.listings or 0) < (was.listings or 0)
    is_new_here = is_ours and (was is None or was.queue != step.queue)
    if is_ours and had_it and not has_it:
        return True
    if now is not None:
        return not {step.key, "*"} & {*now} and (has_left or is_new_here or step.key in (before or ()))
    if is_ours and has_it is not None:
        return not has_it and is_new_here
    return not step.listings and has_lists and (has_left or is_new_here)

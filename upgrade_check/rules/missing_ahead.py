"""A command in the candidate's code needs an activity, a workflow, a queue or a search attribute that is not there."""

from collections.abc import Callable, Iterator

from structure.comparison.pairing import Comparison
from structure.manifest import Command
from upgrade_check.model.kinds import Kind
from upgrade_check.rules.queue_not_served import Serving
from upgrade_check.rules.wiring_facts import Difference

ACTIVITIES = ("activity", "local_activity")


def missing_ahead(comparison: Comparison, serving: Serving, has_attribute: Callable[[str], bool]) -> list[Difference]:
    """What the baseline lacked in the same way is not the candidate's doing."""
    old = [step for body in comparison.old.bodies for step in body.steps]
    sites = [(body.file, step) for body in comparison.new.bodies for step in body.steps]
    before = {(step.kind, step.key): step for step in old}
    attributes = {name for step in old for name in step.attributes}
    lists_in_use = {module for _, step in sites for module in step.listed_in}

    def lacks(step: Command) -> Iterator[tuple[Kind, str]]:
        if step.kind in ACTIVITIES and step.key:
            yield from _activity(step, before.get((step.kind, step.key)), serving, lists_in_use)
        if step.kind == "child" and step.key and serving.is_unlisted(step.key):
            yield "breaks-ahead", f"child workflow {step.key} is no longer on a worker's list"
        if step.queue and serving.is_dropped(step.queue):
            yield (
                "breaks-ahead",
                f"{step.key or step.kind} goes to queue {step.queue}, which no worker is seen to serve",
            )
        for name in step.attributes:
            if name not in attributes and not has_attribute(name):
                yield "breaks-ahead", f"search attribute {name} is not known to the namespace"

    found = {
        summary: Difference(kind, summary, file=file, line=step.line, reached_by=frozenset([("command", step.key)]))
        for file, step in reversed(sites)
        for kind, summary in lacks(step)
    }
    return list(found.values())


def _activity(step: Command, was: Command | None, serving: Serving, in_use: set[str]) -> Iterator[tuple[Kind, str]]:
    before, now = (each.activities if each else None for each in serving.settings)
    is_ours = step.queue == "" or step.kind == "local_activity"
    has_left = was is not None and (step.listings or 0) < (was.listings or 0)
    is_new_here = is_ours and (was is None or was.queue != step.queue)
    if now is not None:
        is_missing = not {step.key, "*"} & {*now} and (has_left or is_new_here or step.key in (before or ()))
    else:
        is_missing = not step.listings and bool(in_use) and (has_left or is_new_here)
    if is_missing:
        yield "breaks-ahead", f"activity {step.key} is not registered with the worker"
    elif now is None and was and (left := sorted(in_use.intersection(was.listed_in).difference(step.listed_in))):
        summary = f"activity {step.key} is no longer listed in {left[0]}, and may have moved to another worker"
        yield "step-not-passed", summary

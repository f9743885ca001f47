"""An activity that the run may still schedule has been taken off the worker's list."""

from collections.abc import Iterator

from structure.comparison.pairing import Comparison
from upgrade_check.rules.case import RawFinding
from upgrade_check.rules.wiring_facts import Difference


def activity_dropped(comparison: Comparison, registered: list[str] | None) -> Iterator[RawFinding]:
    """A digest notices when no list holds the activity any more. This notices when another worker's list still does."""
    if registered is None or "*" in registered:
        return
    before = {step.key: step.listings for body in comparison.old.bodies for step in body.steps}
    dropped = {
        step.key: (body.file, step.line)
        for body in comparison.new.bodies
        for step in body.steps
        if step.key not in registered and 0 < (step.listings or 0) < (before.get(step.key) or 0)
    }
    for name, (file, line) in dropped.items():
        yield RawFinding("step-not-passed", f"the worker no longer registers activity {name}", file=file, line=line)


def activity_moved(comparison: Comparison) -> Iterator[Difference]:
    """With no list from the team: it has left a module's list that the workflow's other activities are still on."""
    before = {step.key: step.listed_in for body in comparison.old.bodies for step in body.steps}
    sites = {step.key: (body, step) for body in comparison.new.bodies for step in body.steps if step.listed_in}
    in_use = {module for _, step in sites.values() for module in step.listed_in}
    for name, (body, step) in sites.items():
        if left := sorted(in_use.intersection(before.get(name, ())).difference(step.listed_in)):
            summary = f"activity {name} is no longer listed in {left[0]}, and may have moved to another worker"
            yield Difference(
                "step-not-passed", summary, file=body.file, line=step.line, reached_by=frozenset([("command", name)])
            )

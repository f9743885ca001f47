"""An activity that the run may still schedule has been taken off the worker's list."""

from collections.abc import Iterator

from structure.comparison.pairing import Comparison
from upgrade_check.rules.case import RawFinding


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

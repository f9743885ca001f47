"""The candidate computes other arguments for a command than the baseline does."""

from collections.abc import Iterator

from structure.manifest import Workflow
from upgrade_check.model.observation import Emitted
from upgrade_check.rules.case import Case, RawFinding


def input_drift(case: Case, cleared: set[tuple[str, str | None]]) -> Iterator[RawFinding]:
    """`cleared` holds the commands of helpers that the run has passed."""
    comparison, emitted = case.comparison, case.observation.emitted
    if case.baseline:
        pairs = zip(case.baseline.emitted, emitted, strict=False)
        alike = ((old, new) for old, new in pairs if (old.key, old.event_index) == (new.key, new.event_index))
        drifted = [new for old, new in alike if old.arguments != new.arguments]
    elif comparison is None or comparison.is_changed:
        drifted = [each for each in emitted if each.differs_from_history]
    else:
        return
    for command in {each.key: each for each in reversed(drifted) if (each.kind, each.key) not in cleared}.values():
        file, line = _site(comparison.new, command) if comparison else (None, None)
        summary = f"the candidate computes other arguments for {command.key or 'the result'}"
        names = (command.key,) if command.key else ()
        yield RawFinding("input-drift", summary, event_index=command.event_index, file=file, line=line, commands=names)


def _site(workflow: Workflow, command: Emitted) -> tuple[str, int]:
    root = workflow.root_body
    sites = ((body.file, step.line) for body, step in workflow.sites if step.key and step.key == command.key)
    return next(sites, (root.file, root.line))

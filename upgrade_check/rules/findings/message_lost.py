"""A pending message whose topic the baseline receives and the candidate never does."""

from collections.abc import Callable, Iterator

from structure.manifest import Workflow
from upgrade_check.rules.case import Case, RawFinding


def _topics(workflow: Workflow) -> set[str | None]:
    return {step.topic for step in workflow.commands if step.kind in ("recv", "unknown")}


def message_lost(case: Case, fingerprint: Callable[[str], str]) -> Iterator[RawFinding]:
    if not (case.comparison and case.observation.pending_topics):
        return
    old, new = case.comparison.old, case.comparison.new
    # A topic that the run has already gone past would be dropped by the baseline too, if that can be told.
    left = set(case.baseline.pending_topics) if case.baseline and case.baseline.ending else set()
    for topic in sorted(each for each in _topics(old) - _topics(new) if each is not None and None not in _topics(new)):
        if fingerprint(topic) in set(case.observation.pending_topics) - left:
            root = new.root_body
            where = f"topic {topic}" if topic else "the default topic"
            summary = f"a message is pending on {where}, which the candidate never receives"
            yield RawFinding("message-lost", summary, file=root.file, line=root.line)

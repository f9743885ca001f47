"""A command changes with no patch, at a place that the run has yet to pass."""

from collections.abc import Iterator

from structure.comparison.compatibility.answer import Answer
from upgrade_check.model.observation import Observation
from upgrade_check.rules.case import RawFinding

WHY = "a run that passes this place on the baseline cannot be replayed by the candidate"


def wedges_if_passed(answer: Answer, observation: Observation) -> Iterator[RawFinding]:
    if answer.lies_ahead_of([(each.file, each.line) for each in observation.stands]):
        summary = f"the candidate {answer.reason}"
        yield RawFinding("wedges-if-passed", summary, WHY, file=answer.file, line=answer.line, fix=answer.fix)

"""From source alone: can the candidate replay every open history that the baseline can?"""

import sys
from itertools import islice

from structure.analysis.cfg import TooLarge
from structure.comparison.compatibility import Inquiry
from structure.comparison.compatibility.answer import Answer
from structure.comparison.compatibility.doubts import RUN_THE_CHECK
from structure.comparison.compatibility.graphs import Built
from structure.comparison.compatibility.other_values import OtherValues
from structure.comparison.compatibility.start_up import StartUp
from structure.comparison.equivalence import Equivalence, Facts
from structure.comparison.equivalence.observed import Observed
from structure.comparison.files import FileChanges
from structure.comparison.pairing import Comparison
from structure.manifest import Manifest, Workflow
from structure.syntax.nodes import RECURSION_LIMIT

SAME_COMMANDS = "it issues the same commands in the same order, up to patches, and stored payloads still fit"


def compatibility(
    comparison: Comparison,
    builds: tuple[Manifest, Manifest],
    files: FileChanges,
    observed: OtherValues | None = None,
    built: Built | None = None,
) -> Answer:
    return answer_for(comparison, StartUp(comparison, builds, files), observed, built)


def answer_for(
    comparison: Comparison, start_up: StartUp, observed: OtherValues | None = None, built: Built | None = None
) -> Answer:
    built = built or Built()
    root = comparison.new.root_body
    place = root.file or None, root.line or None
    if not comparison.is_changed and not start_up.files.paths:
        return Answer("compatible", "nothing changed")
    sys.setrecursionlimit(max(sys.getrecursionlimit(), RECURSION_LIMIT))
    try:
        new, old = built.outline(comparison.new.outline), built.outline(comparison.old.outline)
        if not (old and new):
            raise TooLarge
        inquiry = Inquiry(comparison, old, new, built)
        found = list(inquiry.objections()) or list(islice(inquiry.new_faults(), 1))
        if all(each.is_of_the_code for each in found):
            doubts = list(islice(inquiry.doubts(start_up, observed), 1))  # with one, the costly proof could not help
            if found and not doubts and _does_the_same(comparison, inquiry):
                found = list(inquiry.sure_faults())
            found = found or doubts
    except (TooLarge, RecursionError):
        if not comparison.is_changed and not start_up.may_reach_the_workflow():
            return Answer("compatible", "nothing that it reaches changed")
        return Answer("undecided", "it reaches too much code to follow", *place, RUN_THE_CHECK)
    worst = next((each for each in found if each.compatibility == "breaking"), next(iter(found), None))
    return worst or Answer("compatible", SAME_COMMANDS)


def _does_the_same(comparison: Comparison, inquiry: Inquiry) -> bool:
    """That proof knows more spellings and renames, and it allows no change at all."""
    answers = inquiry.answers_of_old_histories()
    return answers is not None and not Equivalence(comparison, Observed()).of_its_own_code(Facts(patches=answers))


def removal(old: Workflow) -> Answer:
    reason = "is removed or renamed, so no worker can take its open runs"
    return Answer("breaking", reason, old.file, old.root_body.line, "Keep it under its old name until they end")

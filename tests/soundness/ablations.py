"""python -m tests.soundness.ablations NAME FLAG... is the check with one of its steps switched off."""

import sys
from unittest.mock import patch

from structure.comparison.equivalence import classes
from structure.comparison.equivalence.side import WholeBisimulation
from structure.comparison.files import FileChanges
from upgrade_check import cli
from upgrade_check.rules.proofs import frontier
from upgrade_check.rules.wiring.start_up import StartUpChanges
from upgrade_check.rules.wiring.walk import WiringComparison


def _nothing(*_, **__):
    return ()


OF_THE_FRONTIER = {
    title: patch.object(frontier, "CONDITIONS", [each for each in frontier.CONDITIONS if each != condition])
    for condition, title in frontier.TITLES.items()
}
FROM_MANIFESTS = {
    "the rule about changed start-up code": patch.object(StartUpChanges, "unseen", _nothing),
    "the files opened at start-up": patch.object(StartUpChanges, "read", {}),
}
OF_THE_EVIDENCE = {
    "the inventory": patch.object(FileChanges, "paths", set()),
    "the files named ahead": patch.object(WiringComparison, "_files_named", _nothing),
    "the comparison of wired values": patch.object(WiringComparison, "_differs", _nothing),
    "the comparison of wired code": patch.object(WiringComparison, "_changed_code", _nothing),
    "the imports ahead": patch.object(WiringComparison, "_breaks", _nothing),
    **FROM_MANIFESTS,
}
OF_THE_BEHAVIOUR = {
    "the walk of both graphs": patch.object(WholeBisimulation, "parting", lambda _: None),
    "the comparison of classes": patch.object(classes.Classes, "_acts_alike", lambda *_: True),
}
ALL = OF_THE_FRONTIER | OF_THE_EVIDENCE | OF_THE_BEHAVIOUR

if __name__ == "__main__":
    with ALL[sys.argv.pop(1)]:
        cli.main()

"""Each change between the manifests that the run has not passed."""

from structure.comparison.pairing import Change, Comparison
from upgrade_check.model.observation import Recorded
from upgrade_check.rules.case import RawFinding
from upgrade_check.rules.passed_helper import CommandName, Failure, PassedHelpers


def changed_code(
    comparison: Comparison, proof: PassedHelpers, history: list[Recorded]
) -> tuple[list[RawFinding], set[CommandName]]:
    """The findings, and the commands of the helpers that were cleared."""
    findings, cleared = [], set()
    for change in comparison.changes:
        if change.behind_boundary:
            findings.append(_finding("unknown-boundary", change, "code that the analyser cannot follow may reach it"))
        elif change.body.role in ("root", "constructor"):
            findings.append(_finding("root-changed", change, ""))
        elif isinstance(outcome := proof.check(change, history), Failure):
            findings.append(
                _finding("value-drift" if outcome.rule == 8 else "step-not-passed", change, f"not passed, by {outcome}")
            )
        else:
            cleared |= outcome
    return findings, cleared


def _finding(kind: str, change: Change, particulars: str) -> RawFinding:
    return RawFinding(kind, change.summary, particulars, file=change.body.file, line=change.body.line, change=change)

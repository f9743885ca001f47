"""Each change between the manifests that the run has not passed."""

from structure.comparison.pairing import Change, Comparison
from upgrade_check.model.kinds import Kind
from upgrade_check.model.observation import Observation
from upgrade_check.rules.case import RawFinding
from upgrade_check.rules.proofs.passed_helper import CommandName, Failure, PassedHelpers

RUNS_AGAIN = "a retry policy or a cron schedule can run the workflow again from its start"


def changed_code(
    comparison: Comparison, proof: PassedHelpers, observation: Observation
) -> tuple[list[RawFinding], set[CommandName]]:
    """The findings, and the commands of the helpers that were cleared."""
    findings, cleared = [], set()
    for change in comparison.changes:
        if change.behind_boundary:
            findings.append(_finding("unknown-boundary", change, "code that the analyser cannot follow may reach it"))
        elif change.body.role in ("root", "constructor"):
            findings.append(_finding("root-changed", change, ""))
        elif observation.runs_again:
            findings.append(_finding("step-not-passed", change, RUNS_AGAIN))
        elif isinstance(outcome := proof.check(change, observation.recorded), Failure):
            findings.append(_finding("value-drift" if outcome.rule == 8 else "step-not-passed", change, outcome.reason))
        else:
            cleared |= outcome
    return findings, cleared


def _finding(kind: Kind, change: Change, particulars: str) -> RawFinding:
    return RawFinding(kind, change.summary, particulars, file=change.body.file, line=change.body.line, change=change)

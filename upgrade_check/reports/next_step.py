"""What to do about a change. A command runs as printed, on any machine that has the project, once it has a reason."""

import shlex
from typing import NamedTuple, cast

from upgrade_check.model.change_ids import id_of
from upgrade_check.model.kinds import OF_AN_EDIT, Review, verdict_of
from upgrade_check.model.report import LACKS, Cause, Change, Report
from upgrade_check.reports import ACCEPTANCE_FILE

# A change's own cure, where it has one, takes the place of these.
FIXES = {
    "workflow-not-registered": "keep the workflow under its old name",
    "activity-not-registered": "keep the activity registered under its old name",
    "queue-not-served": "keep a worker with the old queue and settings until its runs have finished",
    "history-undecodable": "keep the old encoding readable",
    "payload-schema-violation": "make the types take what is recorded, under the names that it was recorded with",
    "message-lost": "keep receiving the message, under its old name and type",
    "nondeterminism": "put the edit behind a patch, and keep the old code for the runs where that is false",
    "replay-failed": "mend the error",
    "extra-command": "put the edit behind a patch, and keep the old code for the runs where that is false",
    "rehearsal-differs": "see what would have differed, with `upgrade-check explain` on that finished run",
    "payload-lossy": "keep each recorded field under its old name",
    "payload-unchecked": "make sure that the new code takes what was sent to the old",
    "effect-blocked": "take that call out of the workflow's code, and make it in a step",
    "replay-timed-out": "mend the code that does not come to rest, or check with a higher --timeout or --memory-limit",
    "payload-offloaded": "let the check read the external storage, with --worker and --allow-connect",
    "structure-unavailable": "give the check the baseline of these runs",
    "already-broken": "find out why the replay fails, with `upgrade-check explain`",
}
KEEP_THEIR_BRANCH = (
    "deploy a build that keeps their branch: the earlier code behind a new patch, and the deployed code where that is "
    "false"
)
OF_A_GATE = {
    "shapes": "if the change is meant, and its consumers are ready, run `upgrade-check shapes freeze` again",
    "replay-verify": "mend the code, or declare the difference with --expect",
}


class NextStep(NamedTuple):
    advice: str
    command: str = ""


def kinds_to_name(change: Change) -> list[Review]:
    grave = (each for each in sorted(change.outcomes) if each not in OF_AN_EDIT and verdict_of(each) == "review")
    return [cast(Review, each) for each in grave if change.is_an_edit]


def next_step(report: Report, change: Change, causes: list[Cause]) -> NextStep:
    """`causes` are the change's, the worst first."""
    if change.reason:
        return NextStep(f"nothing. It is accepted: {change.reason}")
    if report.gate != "check":
        return NextStep(OF_A_GATE.get(report.gate, _fix(change, causes[0])))
    build = report.baseline_builds[0] if len(report.baseline_builds) == 1 else "their build"
    keep = f"keep {'the pinned' if change.verdict == 'pin' else 'these'} runs on {build}"
    open_causes = [each for each in causes if each.accepted_runs < each.runs] or causes
    if report.is_a_rollback and change.verdict == "pin":
        advice = f"the pinned runs cannot go back, so keep them on {build}, or {KEEP_THEIR_BRANCH}"
        if change.runs == change.pinned_runs + change.accepted_runs or report.incomplete:
            return NextStep(advice)
        return NextStep(f"{advice}. To let the others go back, say why:", _accepting(report, change))
    if remedy := _remedy(change, open_causes, keep):
        return NextStep(remedy)
    if report.incomplete:
        return NextStep(f"check again, or {keep}")
    if not any(each.code for each in causes):  # so nothing can be accepted
        return NextStep(f"{_fix(change, open_causes[0])}, or {keep}")
    partly = f"{change.accepted_runs:,} accepted so far. " * bool(change.accepted_runs)
    command = _accepting(report, change)
    if change.risk == "breakage":
        fix = "" if open_causes[0].kind in OF_AN_EDIT else f"{_fix(change, open_causes[0])}, or "
        return NextStep(f"{partly}{fix}{keep}. Accept this only if you know that none of them can break:", command)
    return NextStep(f"{partly}{keep}, or if they are meant to get this change, say why:", command)


def _accepting(report: Report, change: Change) -> str:
    """The id is that of its runs in review, since no acceptance covers a pin."""
    words = ["upgrade-check", "accept", id_of(change.id), *(f"--despite={each}" for each in kinds_to_name(change))]
    words += ["--accept", report.acceptance_file] if report.acceptance_file not in (None, ACCEPTANCE_FILE) else []
    return f'{shlex.join(map(str, words))} --reason "..."'


def _fix(change: Change, cause: Cause) -> str:
    return change.cures.get(cause.kind) or FIXES.get(cause.kind, "mend the code")


def _remedy(change: Change, causes: list[Cause], keep: str) -> str | None:
    """Where accepting is no way out."""
    worst = causes[0]
    if any(LACKS in each.why for each in causes):
        return "give the check that setting, and check again"
    if worst.verdict == "pin":
        is_a_patch = any("deprecate_patch(" in each.why for each in causes)
        fix = "put the patch back as deprecate_patch" if is_a_patch else _fix(change, worst)
        return f"{fix}, or {keep}"
    if any(each.of_schedules for each in causes):
        return "update or delete the schedule, or keep its workflow able to take what it stores"
    if change.is_moot:
        return "deal with the pin on these runs first"
    if any(each.kind == "breaks-ahead" for each in causes):
        return f"supply what is missing, or {keep}"
    return next((f"{each.fix[0].lower()}{each.fix[1:]}, or {keep}" for each in causes if each.fix), None)

"""The sentences that all formats share."""

from collections import Counter

from upgrade_check.model.kinds import gravity
from upgrade_check.model.report import Break, Cause, Change, EditedPart, Finding, Report, RunResult
from upgrade_check.model.rollout import Rollout

VERDICTS = {
    "migrate": "From where it stands, the run will do under the new build what it would have done under the old.",
    "review": "It may act differently, or the check cannot tell. A person decides.",
    "pin": "It will break, hang or lose recorded data. Keep it on the old build.",
    "accepted": "It is in review, and someone has recorded why it may go ahead.",
}
PROOFS = {
    "unchanged": "its workflow's code is unchanged (step bodies are not compared)",
    "passed-helper": "it has passed every changed helper",
    "frontier": "same place, same state and same code ahead",
    "same-behaviour": "the code changed, and for this run it does the same",
    "freed": "it is stuck under the baseline, and the candidate frees it",
}
OUTCOMES = {
    "workflow-not-registered": "will find no workflow to resume",
    "activity-not-registered": "will wait for an activity that no worker has",
    "queue-not-served": "will wait, since no worker takes the work up",
    "history-undecodable": "will fail to read what is recorded",
    "payload-schema-violation": "will meet recorded data that no longer fits",
    "message-lost": "will lose a message",
    "nondeterminism": "will fail to replay",
    "replay-failed": "will stop on an error",
    "result-differs": "would end with another result",
    "root-changed": "may be affected by an edit to the workflow's own code",
    "step-not-passed": "may still run the edited code",
    "value-drift": "may go on with other values",
    "input-drift": "would give a step other arguments",
    "wiring-changed": "may meet other settings, objects or files",
    "breaks-ahead": "may fail further on",
    "wedges-if-passed": "will break if the old build gets past the edit first",
    "rehearsal-differs": "may be affected in a way that only a finished run showed",
    "extra-command": "would issue a further command at once",
    "child-not-cleared": "must wait on a child that is affected",
    "unknown-boundary": "may reach the edit by a way that the check cannot follow",
    "dependency-changed": "will use another version of a package",
    "structure-unavailable": "could not be compared with the old build",
    "already-broken": "cannot be replayed, with or without the edit",
    "payload-lossy": "will lose a recorded field",
    "payload-unchecked": "may get a message that could not be checked",
    "payload-offloaded": "could not be read",
    "replay-timed-out": "could not be replayed within the limits",
    "effect-blocked": "would act on the outside world from workflow code",
    "unfinished-fixture": "cannot serve as a fixture",
}
# The sentence says all that these names do, so only `explain` and the JSON give them.
LEFT_UNNAMED = ("input-drift",)


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"


def first_few(names: list[str], between: str = ", ") -> str:
    return between.join(names[:4] + ["..."] * (len(names) > 4))


def at_most(lines: list[str], most: int = 3) -> list[str]:
    return lines[:most] + [f"and {len(lines) - most:,} more"] * (len(lines) > most)


def outcome(kind: str) -> str:
    """What happens to a run, and then the kind's name."""
    return OUTCOMES.get(kind, "had a payload of another shape") + f" ({kind})" * (kind not in LEFT_UNNAMED)


def placed(text: str, place: str) -> str:
    return text if place in text else f"{place} {text}"


def finding(found: Finding) -> str:
    event = "" if found.event_index is None else f", at event {found.event_index}"
    accepted = f" (accepted: {found.accepted})" if found.accepted else ""
    return f"{outcome(found.kind)}: {placed(found.detail, place_of(found))}{event}{accepted}"


def reason_for(run: RunResult) -> str:
    """Its gravest finding, or else its proof."""
    kind = min((each.kind for each in run.findings), key=gravity, default=None)
    return outcome(kind) if kind else PROOFS.get(run.cleared_by or "", "")


def word_for(run: RunResult) -> str:
    return run.outcome or ("accepted" if run.accepted else run.verdict)


def position(run: RunResult) -> str:
    return f"{run.stands}, with {run.ready} waiting" if run.ready else run.stands or ""


def place_of(found: Change | EditedPart | Cause | Finding | Rollout) -> str:
    return ":".join(map(str, filter(None, (found.file, found.line)))) if found.file else ""


def scope(report: Report) -> str:
    if report.gate == "shapes":
        return "Compared recorded payloads with the frozen shapes."
    workflows = len({run.workflow_name for run in report.runs})
    if not report.runs and report.gate == "check" and not report.incomplete:
        extent = " that matches the filters" if report.narrowed else " in this part" if report.partition else ""
        text = f"Nothing is in flight{extent}."
    else:
        verb = "Checked" if report.gate == "check" else "Replayed"
        text = f"{verb} {count(len(report.runs), 'run')} of {count(workflows, 'workflow')}."
    if report.partition:
        text += f" This is part {report.partition[0]} of {report.partition[1]}."
    if report.out_of_scope:
        text += f" Out of scope, on other task queues: {count(report.out_of_scope, 'run')}."
    if coverage := report.coverage:
        if coverage.in_flight is None:
            text += " Coverage of the fleet is unknown."
        else:
            total = "at least " * coverage.is_lower_bound + count(coverage.in_flight, "run")
            text += f" The bundle covers {coverage.sampled:,} of {total}"
            text += "." if coverage.is_whole else ": only a sample of the fleet."
    return text


def totals(report: Report) -> str:
    if report.gate == "shapes":
        return count(len(report.causes), "change") + " of shape"
    words = Counter(map(word_for, report.runs))
    verdicts = ["migrate", *["accepted"] * bool(words["accepted"]), "review", "pin"]
    shown = verdicts if report.gate == "check" else sorted(words)
    broken = sum(not each.passes for each in report.schedules)
    schedules = f"; {count(broken, 'schedule')} in review" if broken else ""
    return (", ".join(f"{words[each]:,} {each}" for each in shown) or "0 runs") + schedules


def headline(report: Report) -> str:
    return ("INCOMPLETE: " if report.incomplete else "") + totals(report)


def breaking(found: Break) -> str:
    return f"BREAKING: {found.workflow_name}: {found}"

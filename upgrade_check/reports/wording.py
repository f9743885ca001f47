"""The sentences that all formats share."""

from collections import Counter

from upgrade_check.model.report import LACKS, Break, Cause, Report, RunResult

FIXES = {
    "workflow-not-registered": "keep the workflow under its old name",
    "activity-not-registered": "keep the activity registered under its old name",
    "queue-not-served": "keep a worker on the old queue until its runs have finished",
    "nondeterminism": "put the change behind a patch",
    "replay-failed": "mend the error",
    "payload-schema-violation": "make the type accept what is recorded",
    "message-lost": "keep receiving the message",
    "history-undecodable": "keep the old encoding readable",
}


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"


def affected(cause: Cause) -> str:
    return count(cause.runs, "schedule" if cause.of_schedules else "run")


def word_for(run: RunResult) -> str:
    return run.outcome or ("accepted" if run.accepted else run.verdict)


def status_of(cause: Cause) -> str:
    return "accepted" if cause.accepted_runs == cause.runs else cause.verdict


def risk_of(cause: Cause) -> str:
    return f" (risk: {cause.risk})" if cause.risk else ""


def place_of(cause: Cause) -> str:
    return f"{cause.file}:{cause.line}" if cause.file else ""


def scope(report: Report) -> str:
    if report.gate == "shapes":
        return "Compared recorded payloads with the frozen shapes."
    workflows = len({run.workflow_name for run in report.runs})
    if not report.runs and report.gate == "check" and not report.incomplete:
        text = "Nothing is in flight" + (
            " that matches the filters." if report.narrowed else " in this part." if report.partition else "."
        )
    else:
        text = (
            f"{'Checked' if report.gate == 'check' else 'Replayed'} {count(len(report.runs), 'run')} of "
            f"{count(workflows, 'workflow')}."
        )
    if report.partition:
        text += f" This is part {report.partition[0]} of {report.partition[1]}."
    if report.out_of_scope:
        text += f" Out of scope, on other task queues: {count(report.out_of_scope, 'run')}."
    if coverage := report.coverage:
        if coverage.in_flight is None:
            text += " Coverage of the fleet is unknown."
        else:
            text += (
                f" The bundle covers {coverage.sampled:,} of "
                f"{'at least ' * coverage.is_lower_bound}{count(coverage.in_flight, 'run')}"
            )
            text += "." if coverage.is_whole else ": only a sample of the fleet."
    return text


def totals(report: Report) -> str:
    if report.gate == "shapes":
        return count(len(report.causes), "change") + " of shape"
    words = Counter(map(word_for, report.runs))
    shown = (
        ["migrate", *["accepted"] * bool(words["accepted"]), "review", "pin"]
        if report.gate == "check"
        else sorted(words)
    )
    broken = sum(not each.passes for each in report.schedules)
    schedules = f"; {count(broken, 'schedule')} in review" if broken else ""
    return (", ".join(f"{words[each]:,} {each}" for each in shown) or "0 runs") + schedules


def headline(report: Report) -> str:
    return ("INCOMPLETE: " if report.incomplete else "") + totals(report)


def breaking(found: Break) -> str:
    return f"BREAKING: {found.workflow_name}: {found}"


def where_they_stand(cause: Cause) -> str:
    places = [f"{name} ({number:,})" for name, number in cause.stands.items()]
    return ", ".join(places[:4] + ["..."] * (len(places) > 4))


def next_step(report: Report, cause: Cause) -> str:
    if cause.accepted_runs == cause.runs:
        return f"accepted: {cause.reason}"
    if report.gate != "check":
        return {
            "shapes": "if the change is meant, and its consumers are ready: upgrade-check shapes freeze",
            "replay-verify": "mend the code, or declare the difference with --expect",
        }.get(report.gate, FIXES.get(cause.kind, "mend the code"))
    if LACKS in cause.why:
        return "give the check that setting, and check again"
    if cause.of_schedules:
        return "update or delete the schedule, or keep its workflow able to take what it stores"
    keep = f"keep these runs on {report.baseline_builds[0] if len(report.baseline_builds) == 1 else 'their build'}"
    if cause.verdict == "pin" and "deprecate_patch(" in cause.why:
        return f"put the patch back as deprecate_patch, or {keep}"
    if cause.verdict == "pin":
        return f"{FIXES.get(cause.kind, 'mend the code')}, or {keep}"
    if cause.pinned_runs == cause.runs:
        return "deal with the pin on these runs first"
    if cause.kind == "breaks-ahead":
        return f"supply what is missing, or {keep}"
    if not cause.code:
        return f"check again, or {keep}"
    partly = f" ({cause.accepted_runs:,} accepted: {cause.reason})" if cause.accepted_runs else ""
    accept = f'upgrade-check accept {cause.id} --report REPORT.json --reason "..."'
    if cause.fix:
        return f"{cause.fix[0].lower()}{cause.fix[1:]}, or {keep}{partly}"
    if cause.risk == "breakage":
        advice = f"these runs may break: make the change safe to replay, or {keep}"
        return f"{advice}. Only if you know that none can: {accept}{partly}"
    return f"{accept}, or {keep}{partly}"


def remarks(report: Report) -> list[str]:
    return [
        *(f"Incomplete: {each}." for each in report.incomplete),
        *report.notes,
        *(
            f"The acceptance of {each} matches nothing: its code has changed, or its runs are gone. Remove it."
            for each in report.unused_acceptances
        ),
    ]

"""Each change in plain words. Every format for people renders these, and adds no sentence of its own."""

from collections.abc import Iterator
from dataclasses import dataclass

from upgrade_check.model.kinds import OF_AN_EDIT, gravity
from upgrade_check.model.report import Cause, Change, Report
from upgrade_check.reports import rehearsal
from upgrade_check.reports.next_step import next_step
from upgrade_check.reports.wording import at_most, count, first_few, outcome, place_of, placed

RISKS = {"behaviour": "only their behaviour is at stake", "breakage": "they may break"}


@dataclass
class Outcome:
    """What one kind of finding means. A run is counted once, under its gravest, so the counts add up."""

    sentence: str
    evidence: list[str]


@dataclass
class Decision:
    id: str
    status: str
    title: str
    file: str | None
    line: int | None
    place: str
    diff: list[str]
    diff_lines: list[tuple[int | None, int | None]]
    edits: list[str]  # if there are several
    reach: str
    outcomes: list[Outcome]
    stands: str
    examples: list[str]
    rehearsal: str
    finished_examples: list[str]  # that would have differed
    advice: str
    command: str


def decisions(report: Report, *, verbose: bool = False) -> Iterator[Decision]:
    known = {each.id: each for each in report.causes}
    sharing = {
        each for ids in {run.changes for run in report.runs if run.likelihood} if ids and ids[1:] for each in ids
    }
    for change in report.changes:
        causes = sorted((known[each] for each in change.causes), key=lambda each: (gravity(each.kind), -each.runs))
        advice, command = next_step(report, change, causes)
        yield Decision(
            id=change.id,
            status="accepted" if change.reason else change.verdict,
            title=change.title,
            file=change.file,
            line=change.line,
            place=place_of(change),
            diff=change.diff,
            diff_lines=change.diff_lines,
            edits=[f"{each.title} at {place_of(each)}" for each in change.edits if change.edits[1:]],
            reach=_reach(change),
            outcomes=list(_outcomes(change, causes, verbose=verbose)),
            stands=first_few([f"{name} ({number:,})" for name, number in change.stands.items()], "; "),
            examples=change.examples,
            rehearsal=rehearsal.of_a_change(change, shares_runs=change.id in sharing),
            finished_examples=rehearsal.examples(change),
            advice=advice,
            command=command,
        )


def _reach(change: Change) -> str:
    counts = [count(number, noun) for number, noun in ((change.runs, "run"), (change.schedules, "schedule")) if number]
    risk = f": {RISKS[change.risk]} (risk: {change.risk})" if change.risk and change.verdict == "review" else ""
    pinned = f", {change.pinned_runs:,} of them pinned" * (0 < change.pinned_runs < change.runs)
    return f"{' and '.join(counts)} of {first_few(change.workflows)}{pinned}{risk}"


def _outcomes(change: Change, causes: list[Cause], *, verbose: bool) -> Iterator[Outcome]:
    are_all_pinned = change.runs in (number for kind, number in change.outcomes.items() if _is_a_pin(kind, causes))
    for kind in sorted(dict.fromkeys(each.kind for each in causes), key=lambda each: each not in change.worst_outcomes):
        alike = [each for each in causes if each.kind == kind]
        if are_all_pinned and kind in OF_AN_EDIT and not verbose:
            continue  # runs that cannot replay do not get to act differently
        noun = "schedule" if all(each.of_schedules for each in alike) else "run"
        lines = list(dict.fromkeys(filter(None, (_evidence(change, each, verbose=verbose) for each in alike))))
        number, is_one = change.worst_outcomes.get(kind), change.runs + change.schedules == 1
        subject = count(number, noun) if number else f"also, {'it' if is_one else 'some of them'}"
        yield Outcome(f"{subject} {outcome(kind)}", lines if verbose else at_most(lines))


def _is_a_pin(kind: str, causes: list[Cause]) -> bool:
    return any((each.kind, each.verdict) == (kind, "pin") for each in causes)


def _evidence(change: Change, cause: Cause, *, verbose: bool) -> str:
    is_the_edit = cause.detail in (change.title, *(each.title for each in change.edits[:1]))
    is_said = is_the_edit or cause.why.startswith(cause.detail)
    text = ": ".join(filter(None, ("" if is_said else cause.detail, cause.why)))
    place = "" if is_the_edit or place_of(cause) == place_of(change) else place_of(cause)
    return placed(text, place) + f"  [cause {cause.id}, of {cause.workflow_name}]" * verbose

"""One finished run under both builds: whether it counts, what differs, and what lay ahead of each place."""

from collections import Counter
from dataclasses import dataclass, replace
from typing import NamedTuple

from upgrade_check.model.kinds import verdict_of
from upgrade_check.model.observation import Emitted, Line, Observation
from upgrade_check.rules.case import Case
from upgrade_check.rules.computed_names import concealer
from upgrade_check.rules.findings.replay_problems import replay_problems
from upgrade_check.rules.judge import Judge
from upgrade_check.rules.rehearsal.differences import Difference, Key, commands_of, differences, event_of

TOO_SLOW, UNREADABLE = "too slow", "undecodable"
OF_RECORDED_DATA = ("payload-schema-violation", "history-undecodable", "message-lost")


class Place(NamedTuple):
    """Where an open run stands, in the candidate's lines. With none, it has yet to start."""

    lines: frozenset[Line]
    issued: tuple[str, ...]  # the commands that it waits for, and whose arguments are recorded already
    patches: frozenset[str]  # those that it has passed with no marker


def place_of(observation: Observation) -> Place | None:
    stands = observation.stands
    if observation.ready:  # the replay went further than the run has
        stands = list(filter(None, observation.ready[2:]))
    if observation.is_cut_short or (observation.recorded and not stands):
        return None
    lines = frozenset(line for each in stands for line in ((each.file, each.line), *each.callers))
    issued = tuple(each.key or each.kind for each in observation.recorded if not each.completed)
    return Place(lines, issued, frozenset(observation.passed_unmarked))


def why_left_out(before: Observation, after: Observation) -> str | None:
    kinds = {each.kind for each in before.problems if not each.if_changed}
    its_own = {each.kind for each in after.problems}
    if "replay-timed-out" in kinds | its_own:
        return TOO_SLOW
    if "payload-offloaded" in kinds | its_own or "history-undecodable" in kinds:
        return UNREADABLE
    return "not replayed by the baseline" if kinds or before.is_cut_short or not before.ending else None


class Ahead(NamedTuple):
    event_index: int | None  # of the next command
    differences: list[Difference]


@dataclass
class Trial:
    differences: list[Difference]
    lines: tuple[dict[Line, int], dict[Line, int]]  # under the baseline and under the candidate
    commands: dict[Key, Emitted]  # the candidate's
    skipped_patches: set[str]  # whose new branch an open run may yet take
    is_down_to_a_patch: bool

    @property
    def is_broken_by_the_edit(self) -> bool:
        """A run from before a patch that is being retired says nothing of those that are open."""
        return any(each.problem for each in self.differences) and not self.is_down_to_a_patch

    @property
    def could_have_been_open(self) -> bool:
        """Whether a run that is cut short can have the same future. A new one takes patches, and gets new payloads."""
        kinds = {each.problem.kind for each in self.differences if each.problem}
        return not (self.skipped_patches or self.is_down_to_a_patch or kinds.intersection(OF_RECORDED_DATA))

    def ahead_of(self, place: Place) -> Ahead | None:
        """From when it first stood there. None if it never did, or went on by a branch that an open run cannot take."""
        lines = self.lines[1]
        if not (place.lines <= lines.keys() and self.skipped_patches <= place.patches):
            return None
        since, issued, behind = max(map(lines.__getitem__, place.lines), default=-1), Counter(place.issued), set[Key]()
        later = [(key, each) for key, each in self.commands.items() if each.lines_before > since]
        while later and issued[name := later[0][1].key or later[0][1].kind]:
            issued[name] -= 1
            behind.add(later.pop(0)[0])
        ahead = [each for each in self.differences if each.lines_before[1] > since and each.key not in behind]
        return Ahead(event_of(later[0][1]) if later else ahead[0].event_index if ahead else None, ahead)

    def after(self, edited: tuple[set[Line], set[Line]]) -> list[Difference] | None:
        """The differences that came after one of those lines had run. None if none of them ran."""
        old, new = (
            min((ran[each] for each in lines if each in ran), default=len(ran))
            for lines, ran in zip(edited, self.lines, strict=True)
        )
        if (old, new) == tuple(map(len, self.lines)):
            return None
        return [each for each in self.differences if old < each.lines_before[0] or new < each.lines_before[1]]


def trial_of(judge: Judge, before: Observation, after: Observation) -> Trial:
    problems = replay_problems(Case(after, judge.comparison, before, is_rewired=True))
    breaks = (each for each in problems if verdict_of(each.kind) == "pin" or each.kind == "effect-blocked")
    conceal = concealer(judge.computed_names(after, before))
    found = [
        replace(each, command=conceal(each.command), deed=conceal(each.deed))
        for each in differences(before, after, next(breaks, None))
    ]
    retired = before.passed_unmarked - after.passed_unmarked if _retires_a_patch(judge) else set()
    return Trial(
        found,
        (before.lines, after.lines),
        {key: each._replace(parts=None) for key, each in commands_of(after).items()},
        before.passed_unmarked | after.passed_unmarked,
        bool(retired) or any(each.skipped_marker for each in after.problems),
    )


def _retires_a_patch(judge: Judge) -> bool:
    sides = (judge.comparison.old, judge.comparison.new) if judge.comparison else ()
    live = [{each.key for each in side.commands if each.kind == "patch" and not each.deprecates} for side in sides]
    return bool(live and live[0] - live[1])


def without_noise(trial: Trial, before: Observation, again: Observation) -> Trial:
    """Less what differs between two replays of the baseline too, such as a clock's reading."""
    noise = {each.key: each for each in differences(before, again, None)}
    kept = []
    for each in trial.differences:
        own = noise.get(each.key)
        parts = tuple(name for name in each.parts if not (own and name in own.parts))
        if not own or (own.parts and (parts or not each.parts)):
            kept.append(replace(each, parts=parts))
    return replace(trial, differences=kept)

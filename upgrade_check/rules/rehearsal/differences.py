"""Where the candidate's replay of a finished run differs from the baseline's."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import count

from upgrade_check.model.observation import Emitted, Observation
from upgrade_check.rules.case import RawFinding

DEEDS = {
    "completed": ("returned", "returned another result"),
    "failed": ("failed", "failed with another error"),
    "continued": ("continued as new", "continued as new with other arguments"),
    "cancelled": ("ended as cancelled", "ended otherwise"),
    "answer": ("answered an update", "given an update another answer"),
}
MOST_NAMES = 3
Key = int | tuple[int]  # of a command: its event, or else its number among those that have none
Side = tuple[Observation, Emitted | None]  # one build's replay, and its next command


@dataclass(frozen=True)
class Difference:
    key: Key | None  # None after the baseline's last command
    event_index: int | None
    command: str
    deed: str  # what the run would have done
    lines_before: tuple[int, int]  # how many lines had run by then, under the baseline and under the candidate
    parts: tuple[str, ...] = ()  # the parameters and fields
    problem: RawFinding | None = None  # if the replay broke there

    @property
    def words(self) -> str:
        names = [each for each in self.parts if each]
        shown = ", ".join([*names[:MOST_NAMES], *["..."] * (len(names) > MOST_NAMES)])
        return self.deed + f" ({shown})" * bool(names)


def commands_of(observation: Observation) -> dict[Key, Emitted]:
    """A patch's marker only says which code ran."""
    commands, unrecorded = (each for each in observation.emitted if each.kind != "patch"), count()
    return {(next(unrecorded),) if each.event_index is None else each.event_index: each for each in commands}


def event_of(command: Emitted | None) -> int | None:
    """Before which a run is cut so as to have that command ahead. None stands for its end."""
    return command and (command.task_index if command.event_index is None else command.event_index)


def differences(before: Observation, after: Observation, problem: RawFinding | None) -> Iterator[Difference]:
    """They end with the first command that is not the baseline's. `problem` is what broke the candidate's replay."""
    old, new = commands_of(before), commands_of(after)
    parted = next((key for key in (*old, *new) if _name(old.get(key)) != _name(new.get(key))), None)
    for key, was in old.items():
        if key == parted:
            break
        if parts := _differing_parts(was, new[key]):
            deed = DEEDS[was.kind][1] if was.kind in DEEDS else f"called {_name(was)} with other arguments"
            yield Difference(key, event_of(was), _name(was), deed, (was.lines_before, new[key].lines_before), parts)
    if parted is not None or problem:
        was_next, is_next = (None, None) if parted is None else (old.get(parted), new.get(parted))
        yield _departure(parted, (before, was_next), (after, is_next), problem)


def _departure(parted: Key | None, old: Side, new: Side, problem: RawFinding | None) -> Difference:
    (before, was), (after, now) = old, new
    lines = was.lines_before if was else len(before.lines), now.lines_before if now else len(after.lines)
    if problem:
        return Difference(parted, event_of(was), _name(was), f"broken, since {problem.summary}", lines, problem=problem)
    instead = _deed(now) if now else f"gone on to {next(iter(after.waiting_for), 'a wait')}"
    return Difference(parted, event_of(was), _name(now or was), f"{instead} where the baseline {_deed(was)}", lines)


def _name(command: Emitted | None) -> str:
    return "" if command is None else command.key or command.kind


def _deed(command: Emitted | None) -> str:
    if command is None:
        return "did nothing more"
    return DEEDS[command.kind][0] if command.kind in DEEDS else f"called {_name(command)}"


def _differing_parts(was: Emitted, now: Emitted) -> tuple[str, ...]:
    """Neither a renamed parameter is a difference, nor a field that one build lacks and the other leaves unset."""
    old, new = was.parts or {}, now.parts or {}
    if was.arguments and was.arguments == now.arguments:
        return ()
    changed = [each for path, each in new.items() if path in old and each.fingerprint != old[path].fingerprint]
    gone, came = (
        [each for path, each in one.items() if path not in other and not each.is_default]
        for one, other in ((old, new), (new, old))
    )
    if [each.fingerprint for each in gone] != [each.fingerprint for each in came]:
        changed += came or gone
    is_encoded_otherwise = was.arguments != now.arguments and old.keys() == new.keys()
    return tuple(dict.fromkeys(each.name for each in changed)) or ("",) * is_encoded_otherwise

"""What a replay saw. It holds code names, indexes and keyed fingerprints, and never a payload."""

from dataclasses import dataclass, field
from functools import partial
from typing import Any, Literal, NamedTuple

from upgrade_check.model.kinds import Kind

Line = tuple[str, int]  # a file and a number
AFTER, AT_ITS_START = "after ", "its start"  # in a position that is known only from a history
MEMBER = "member "  # before the names of an enum and its member, in the label of one


class Position(NamedTuple):
    file: str
    line: int
    function: str
    callers: tuple[Line, ...] = ()  # the application's frames above it, where a run waits

    @property
    def place(self) -> str:
        return f"{self.file}:{self.line}"


@dataclass(frozen=True)
class Problem:
    kind: Kind
    detail: str
    event_index: int | None = None
    position: Position | None = None
    # It counts only if this workflow, type, signature, signal, activity or step changed: (which, name).
    if_changed: tuple[str, str] | None = None
    commands: tuple[str, ...] = ()  # the recorded one and the issued one, where they part
    skipped_marker: str | None = None  # the recorded name of a patch marker that the code went past, if that is why
    particulars: str = ""
    met_at: tuple[tuple[str, int], ...] = ()  # the statements that would fail, if the run may never get to any


def not_registered(workflow_name: str) -> Problem:
    return Problem("workflow-not-registered", f"the candidate has no workflow {workflow_name}")


class Recorded(NamedTuple):
    """A command in the history."""

    kind: str
    key: str | None
    event_index: int
    completed: bool
    followed: bool  # the history shows that the workflow ran on after its result
    is_optional: bool = False  # a deprecated patch marker, which the engine passes over if no call asks for it


class Argument(NamedTuple):
    """A parameter of a command, or a field inside one."""

    name: str
    fingerprint: str
    is_default: bool


class Emitted(NamedTuple):
    """A command that the replay issued."""

    kind: str
    key: str | None
    event_index: int | None  # None beyond the end of the history
    arguments: str | None = None
    differs_from_history: bool = False
    parts: dict[str, Argument] | None = None  # in a rehearsal, by a path that is the same in every build
    task_index: int | None = None  # in a rehearsal: an event of the task that issued it, if it has none of its own
    lines_before: int = 0  # in a rehearsal: how many of the observation's lines had run by then


class HeapNode(NamedTuple):
    """One value at the frontier. `label` is a fingerprint, or for code, where it is defined."""

    kind: Literal[
        "atom", "path", "group", "object", "instance", "function", "class", "frame", "opaque",
        "code", "global", "gate", "library", "missing", "metadata",  # only in the wiring
    ]  # fmt: skip
    label: Any
    edges: tuple[tuple[str, int], ...] = ()


class PathLabel(NamedTuple):
    """Of a string or path that names files which differ between the builds."""

    fingerprint: str
    files: tuple[str, ...]


class CodeLabel(NamedTuple):
    file: str
    first_line: int
    name: str
    last: tuple[int, int] | None = None  # for a lambda: where its code ends
    site: tuple[str, int, int] | None = None  # for a frame: the kind and end of the expression that it waits in


@dataclass
class Frontier:
    """The state of a run at rest. Nodes refer to one another by index."""

    nodes: list[HeapNode]
    tasks: list[int]
    engine: dict[str, int]
    module_values: dict[str, int]
    random: int | None = None
    written: frozenset[str] = frozenset()  # the module values that the run has changed, which a step may read

    def __getstate__(self) -> dict[str, Any]:
        """Named tuples are pickled by Python code, and plain ones in C."""
        return vars(self) | {"nodes": list(map(tuple, self.nodes))}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, nodes=list(map(partial(tuple.__new__, HeapNode), state["nodes"])))


@dataclass
class Observation:
    problems: list[Problem] = field(default_factory=list)
    source_digest: str | None = None  # of the file that defines the workflow
    source_module: str | None = None
    is_engines_own: bool = False  # the engine defines the workflow, as when a step is enqueued
    history_length: int = 0
    recorded: list[Recorded] = field(default_factory=list)
    emitted: list[Emitted] = field(default_factory=list)
    stands: list[Position] = field(default_factory=list)
    waiting_for: list[str] = field(default_factory=list)
    # What has come for it that no worker has taken, with its command and place. The replay takes it, and goes further.
    ready: tuple[str, str, Position | None] | None = None
    recorded_position: str | None = None  # as far as the history alone shows
    ending: str | None = None  # completed, failed, continued or cancelled, if the workflow's body ended
    recorded_ending: str | None = None
    result_differs: bool = False  # from the recorded result of a finished run
    open_children: dict[str, str] = field(default_factory=dict)  # id -> workflow name
    pending_topics: list[str] = field(default_factory=list)  # fingerprints, since a topic can be data
    patches: dict[str, bool] = field(default_factory=dict)  # the answers that the history gave
    passed_unmarked: set[str] = field(default_factory=set)  # patches that it passed, at least once, with no marker
    messages: frozenset[str] = frozenset()  # a fingerprint of the name of each signal that it has been sent
    input_facts: frozenset[str] = frozenset()
    frontier: Frontier | None = None
    is_stuck: bool = False  # by the engine's own record, the workers fail its next task
    last_ran_here: bool = False  # this build completed its last task
    runs_again: bool = False  # from its start, by a retry policy or a cron schedule
    workflow_name: str = ""
    queue: str | None = None
    open_activities: list[tuple[str, str]] = field(default_factory=list)  # each one's name and queue
    open_members: dict[str, str] = field(default_factory=dict)  # of enums in their input, by place, as fingerprints
    # Why this build's workers would not take the run up. That counts only if the baseline's would, since the check's
    # environment is not production's.
    turned_away: list[Problem] = field(default_factory=list)
    barred: dict[str, str] = field(default_factory=dict)  # commands that it may not issue, with the setting to blame
    computed_names: set[str] = field(default_factory=set)  # of commands, which this build's code does not spell
    upgrades_itself: bool | None = None  # if the workflow or its settings say whether the engine may move the run
    remark: str | None = None  # for the report, about what the deploy must mind
    is_cut_short: bool = False  # the replay never came to rest
    lines: dict[Line, int] = field(default_factory=dict)  # in a rehearsal: those that ran, numbered as each first did


def position_in(recorded: list[Recorded], waits_for: str | None) -> str:
    return waits_for or (f"{AFTER}{recorded[-1].key or recorded[-1].kind}" if recorded else AT_ITS_START)

"""A run, as an engine or a bundle holds it."""

import re
from collections.abc import Hashable, Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Protocol

Key = tuple[str, str, str]  # tells a run from all others: its store, its id and the engine's own id of it


@dataclass(frozen=True)
class CurrentBuild:
    build: str
    since: str  # by the server's clock, in UTC and to the second
    ramp_since: str = ""  # when its ramping version last changed


class Listed(NamedTuple):
    """What is known of a run before its history is read."""

    id: str
    workflow_name: str
    state: str
    started_ms: int
    engine_run_id: str | None = None
    build: str | None = None
    deployment: str | None = None
    file: str = ""  # in a bundle


@dataclass
class Run:
    id: str
    workflow_name: str
    engine: str
    shard: str  # a database's label or a namespace
    state: str
    finished: bool
    record: Any = field(repr=False)  # the engine's own form of the history, payloads and all
    build: str | None = None
    deployment: str | None = None
    task_queue: str | None = None
    engine_run_id: str | None = None
    is_pinned: bool | None = None
    next_build: str | None = None  # that would take its next task, if not its own
    ramping_build: str | None = None  # that may take it instead
    ramps_wholly: bool = False  # or surely will
    progress: int | None = None  # its last event that is more than an attempt at a task
    application: str | None = None
    is_rehearsed: bool = False  # its replay notes the lines that run and each argument, and takes no frontier
    mark: Hashable = None  # as `Store.marks` would give it, for as long as the run has not moved
    key: Key = ("", "", "")  # set by the fleet


@dataclass(frozen=True)
class Selection:
    workflow_names: tuple[str, ...] = ()
    task_queues: tuple[str, ...] = ()
    application: str | None = None
    query: str | None = None
    states: tuple[str, ...] = ()  # none: the engine's in-flight states, or its final ones if `finished`
    finished: bool = False
    id: str | None = None  # this run, in whatever state
    latest: int | None = None  # only so many finished runs, of those that came to an end by themselves

    def takes(self, workflow_name: str) -> bool:
        return not self.workflow_names or workflow_name in self.workflow_names


class BuildsInUse(NamedTuple):
    following: list[str]  # that may take runs which are not tied to a build, the likeliest first
    own: list[str]  # that runs are on, from the newest run's
    has_unassigned: bool  # some run is on none

    @property
    def all(self) -> list[str]:
        return [*self.following, *self.own]


def is_named_like_code(name: str) -> bool:
    """As a function, a method or a closure is."""
    return re.fullmatch(r"((?!\d)\w+|<\w+>)(\.((?!\d)\w+|<\w+>))*", name) is not None


class StoreError(Exception):
    """A store could not be read whole. The message is safe to print."""


class Store(Protocol):
    """One shard or namespace."""

    engine: str
    label: str
    place: str  # tells it from another of the same label, and is never shown
    out_of_scope: int  # runs that the last listing passed over for their task queue

    def listing(self, selection: Selection) -> Iterable[Listed]: ...

    def read(self, listed: Iterable[Listed], selection: Selection) -> Iterator[Run]:
        """Runs that have left the selected states since they were listed are left out."""

    def marks(self, listed: list[Listed]) -> list[Hashable]:
        """For each run, something that changes whenever it moves. It is cheaper than reading the run."""

    def next_builds(self, listed: Iterable[Listed], selection: Selection) -> list[str]:
        """Those that may take one of the runs which are not tied to a build, the likeliest first."""

    def live_builds(self, task_queue: str) -> set[str] | None:
        """Those with a worker that polls the queue. None where it cannot say."""

    def schedules(self, selection: Selection) -> Iterator[Run]:
        """Each as the run that it would start next, under the schedule's id."""

    def knows(self, filter_name: str, value: str) -> bool:
        """Whether any run, in any state, has this workflow name, task queue or application."""

    def has_search_attribute(self, name: str) -> bool:
        """False where it cannot say."""

    def current_builds(self) -> dict[str, CurrentBuild]:
        """Of each deployment that has one."""

    def close(self) -> None: ...

"""What an engine's replayer is given, and what it must offer."""

import contextvars
import os
import sys
import traceback
from collections.abc import Mapping, Sequence
from functools import cached_property
from types import ModuleType
from typing import Any, Protocol

from upgrade_check.model.app import Loaded, Watched, WorkerSetup
from upgrade_check.model.observation import Frontier, Observation, Problem
from upgrade_check.model.run import Run
from upgrade_check.replay.first_party import FirstParty
from upgrade_check.replay.heap import EngineView, Heap, fingerprint
from upgrade_check.replay.input_facts import input_facts
from upgrade_check.replay.mentions import source_of
from upgrade_check.replay.module_state import ModuleState
from upgrade_check.replay.namespaces import Started
from upgrade_check.replay.start_up import StartUpWatch


class Unsupported(Exception):
    """The application or its engine cannot be replayed. The message is safe to print."""


class Replayer(Protocol):
    loaded: Loaded
    step_names: list[str]  # that it registers
    view: EngineView
    is_spent: bool  # it has left something behind that only a new process is rid of

    def replay(self, run: Run) -> Observation: ...

    def started(self, workflow: str) -> Started | None:
        """None if the application has no such workflow."""


def value_of(watched: Watched, modules: Mapping[str, ModuleType] | None = None) -> Any:
    found: Any = (modules or {}).get(watched.module) or sys.modules.get(watched.module)
    for name in watched.qualname.split("."):
        found = getattr(found, "__dict__", {}).get(name)
    return getattr(found, "__func__", found) if type(found) in (staticmethod, classmethod) else found


class Session:
    def __init__(self, setup: WorkerSetup) -> None:
        self.setup, self.first_party = setup, FirstParty(setup)
        self.watch = StartUpWatch(self.first_party, setup.changed)
        self.command = next(iter(setup.app.commands), None)
        self.ran_start_up = False
        self.has_returned = False  # its command did, where it might have gone on serving
        self.last_error: BaseException | None = None  # that start-up caught, logged or lost in a thread
        self.start_up_context = contextvars.Context()
        self.module_state: ModuleState | None = None  # once the application has started

    def note_error(self, error: BaseException | None) -> None:
        if isinstance(error, Exception) and not self.module_state:
            self.last_error = error

    @cached_property
    def modification_times(self) -> set[float]:
        paths = (os.path.join(self.setup.root, file) for file in self.watch.opened)
        return {os.path.getmtime(path) for path in paths if os.path.exists(path)}

    def fingerprint(self, *parts: object) -> str:
        return fingerprint(self.setup.key, *parts)

    def input_facts(self, inputs: Sequence[Any]) -> frozenset[str]:
        return input_facts(inputs, self.fingerprint)

    def heap(self, engine: EngineView, instance: object = None) -> Heap:
        return Heap(self.setup.key, self.first_party, engine, instance)

    def moved(self) -> set[tuple[str, str]]:
        return self.module_state.moved() if self.module_state else set()

    def wants_frontier(self, run: Run) -> bool:
        return not run.is_rehearsed and self._watched_name(run) in self.setup.watched

    def _watched_name(self, run: Run) -> str:
        return run.workflow_name if run.workflow_name in self.setup.watched else "*"  # a dynamic workflow

    def as_loaded(self, watched: list[Watched]) -> list[Watched]:
        return [Watched(name, each.qualname) for each in watched for name in self.first_party.names_of(each.module)]

    def frontier(
        self,
        run: Run,
        heap: Heap,
        tasks: list[Any],
        engine: dict[str, Any],
        modules: Mapping[str, ModuleType] | None = None,
    ) -> Frontier:
        watched = self.as_loaded(self.setup.watched[self._watched_name(run)])
        values: dict[str, list[Any]] = {}
        for each in watched:
            values.setdefault(each.qualname, []).append(value_of(each, modules))
        indexes, set_by_tasks = heap.add_tasks(tasks), set(map(id, heap.context_variables()))
        moved = self.moved()
        # A sandbox's own copy of a module is one that no step sees.
        shared = [each for each in watched if value_of(each, modules) is value_of(each)]
        written = {
            each.qualname
            for each in shared
            if id(value_of(each)) in set_by_tasks
            or (each.module, each.qualname) in moved
            or (each.module, each.qualname.partition(".")[0]) in moved
        }
        if modules is None:  # a step then runs in the workflow's own context
            bound = heap.bound_since(self.start_up_context, but={id(value_of(each)) for each in watched})
            engine = engine | {"a context variable that the run has set": bound}
        return Frontier(
            heap.nodes,
            indexes,
            {name: heap.add(each) for name, each in engine.items()},
            {name: heap.add(tuple(each)) for name, each in values.items()},
            written=frozenset(written),
        )

    def note_source(self, observation: Observation, module_name: str) -> None:
        path = getattr(sys.modules.get(module_name), "__file__", None)
        observation.source_module = module_name
        observation.source_digest = self.first_party.digest(path) if path and path.endswith(".py") else None

    def lack_of_start_up(self, error: BaseException) -> Problem | None:
        """If the error comes of a global that only start-up code binds, and that has not been bound."""
        frame, line = list(traceback.walk_tb(error.__traceback__))[-1]
        position = self.first_party.position([(frame, line)])
        if not position or self.ran_start_up:
            return None
        later = source_of(frame.f_code.co_filename).rebound.intersection(frame.f_code.co_names)
        is_of_none = isinstance(error, AttributeError) and error.name is not None and error.obj is None
        for name in sorted(later):
            if (isinstance(error, NameError) and error.name == name) or (
                is_of_none and frame.f_globals.get(name) is None
            ):
                detail = f"{name} is bound by start-up code that the check did not run. Give --worker its command"
                return Problem("wiring-changed", detail, position=position)
        return None

    def blocked(self, what: str) -> Problem:
        detail = f"workflow code reached for {what}, outside any step (ERR_REPLAY_UNRECORDED)"
        return Problem("effect-blocked", detail, position=self.first_party.current_position())

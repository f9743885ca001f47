"""What an engine's replayer is given, and what it must offer."""

import sys
from collections.abc import Mapping
from dataclasses import dataclass
from types import ModuleType
from typing import Any, Protocol

from upgrade_check.model.app import Loaded, WorkerSetup
from upgrade_check.model.observation import Frontier, Observation, Problem
from upgrade_check.model.run import Run
from upgrade_check.replay.first_party import FirstParty
from upgrade_check.replay.heap import EngineView, Heap, fingerprint


class Unsupported(Exception):
    """The application or its engine cannot be replayed. The message is safe to print."""


class Replayer(Protocol):
    loaded: Loaded
    view: EngineView
    is_spent: bool  # it has left something behind that only a new process is rid of

    def replay(self, run: Run) -> Observation: ...


@dataclass
class Session:
    setup: WorkerSetup
    first_party: FirstParty

    def fingerprint(self, *parts: object) -> str:
        return fingerprint(self.setup.key, *parts)

    def heap(self, engine: EngineView, instance: object = None) -> Heap:
        return Heap(self.setup.key, self.first_party, engine, instance)

    def wants_frontier(self, run: Run) -> bool:
        return self._watched_name(run) in self.setup.watched

    def _watched_name(self, run: Run) -> str:
        return run.workflow_name if run.workflow_name in self.setup.watched else "*"  # a dynamic workflow

    def frontier(
        self,
        run: Run,
        heap: Heap,
        tasks: list[Any],
        engine: dict[str, Any],
        modules: Mapping[str, ModuleType] | None = None,
    ) -> Frontier:
        values: dict[str, list[Any]] = {}
        for watched in self.setup.watched[self._watched_name(run)]:
            found: Any = (modules or {}).get(watched.module) or sys.modules.get(watched.module)
            for name in watched.qualname.split("."):
                found = getattr(found, "__dict__", {}).get(name)
            values.setdefault(watched.qualname, []).append(
                getattr(found, "__func__", found) if type(found) in (staticmethod, classmethod) else found
            )
        indexes = heap.add_tasks(tasks)
        return Frontier(
            heap.nodes,
            indexes,
            {name: heap.add(each) for name, each in engine.items()},
            {name: heap.add(tuple(each)) for name, each in values.items()},
        )

    def note_source(self, observation: Observation, module_name: str) -> None:
        path = getattr(sys.modules.get(module_name), "__file__", None)
        observation.source_module = module_name
        observation.source_digest = self.first_party.digest(path) if path and path.endswith(".py") else None

    def blocked(self, what: str) -> Problem:
        return Problem(
            "effect-blocked",
            f"workflow code reached for {what}, outside any step (ERR_REPLAY_UNRECORDED)",
            position=self.first_party.current_position(),
        )

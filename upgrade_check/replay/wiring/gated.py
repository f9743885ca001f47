"""The heap that the wiring is walked with: its gates, and what a library's code opens."""

import dataclasses
import functools
import inspect
import math
import os
import re
import sys
from collections import defaultdict
from collections.abc import Callable, Iterable
from types import FunctionType
from typing import Any

from structure import effects
from structure.effects import package_of
from structure.effects.effect import Calls, Writes
from structure.effects.libraries import WITHOUT_FILES, WITHOUT_SETTINGS, WRITE_ONLY
from structure.effects.python import USED_BY_THE_STANDARD_LIBRARY, WITHOUT_REFLECTION
from upgrade_check.model.observation import HeapNode
from upgrade_check.model.wiring import (
    ANY_MEMBER,
    ANY_METHOD,
    FILES,
    METADATA,
    REFLECTION,
    Code,
)
from upgrade_check.replay import library_state
from upgrade_check.replay.agents import AgentParts
from upgrade_check.replay.gates import Gate, opened_by
from upgrade_check.replay.heap import Described, Edges, Heap
from upgrade_check.replay.mentions import (
    with_its_start,
)
from upgrade_check.replay.namespaces import Namespaces, Started
from upgrade_check.replay.session import Session

BUDGET = 200_000
Looked = tuple[str, Any, Edges]


def giving(value: Any) -> Callable[[], Any]:
    return lambda: value


def is_the_environment(value: object) -> bool:
    return value is os.getenv or type(value) is type(os.environ)  # which `os.environb` has too


def _docstring_of(definition: Any) -> object:
    """A dataclass with none is given its signature as one, which only repeats the fields."""
    text = getattr(definition, "__doc__", None)
    is_made_up = dataclasses.is_dataclass(definition) and str(text).startswith(
        f"{getattr(definition, '__name__', '')}("
    )
    return None if is_made_up else text


def _is_plumbing(value: Any, package: str, name: str) -> bool:
    """Whether only a library's own code calls it, so that the function which the application names speaks for it."""
    owner, _, last = name.rpartition(".")
    is_private = last.startswith("_") and not last.endswith("__")
    if package in sys.stdlib_module_names and (is_private or name.startswith(USED_BY_THE_STANDARD_LIBRARY)):
        return True
    is_a_part = isinstance(value, type) or "<locals>" in name or (last.endswith("__") and "." in owner)
    # As a dataclass, an enum or a model is made of.
    return name in effects.METHODS or (is_a_part and not WITHOUT_SETTINGS.isdisjoint((package, package_of(name))))


class GatedHeap(Heap):
    limit = BUDGET
    folds_from = math.inf  # any string may name code

    def __init__(self, session: Session, started: Started, namespaces: Namespaces) -> None:
        super().__init__(session.setup.key, session.first_party, started.view)
        self._session, self._started, self._namespaces = session, started, namespaces
        self._changed = session.first_party.changed
        self._grants: dict[int, frozenset[str]] = {}
        self._granted, self._read_by_field = set[str](), set[int]()
        self._closed: dict[str, list[tuple[int, Gate]]] = defaultdict(list)
        self._contexts = [session.start_up_context]
        self._agents = AgentParts(session.first_party, started.engine, self._only_its_metadata)

    @functools.cached_property
    def _workflow_classes(self) -> list[type]:
        """With their bases."""
        return [one for each in self._started.roots.values() if isinstance(each, type) for one in each.__mro__]

    def _file_of(self, function: Any) -> str | None:
        """If it is a first-party function."""
        return self._first_party.relative(function.__code__.co_filename) if type(function) is FunctionType else None

    def _grant(self, names: Iterable[str]) -> None:
        granted = opened_by(names)
        self._grants[self._at] = self._grants.get(self._at, frozenset()) | granted
        for name in sorted(granted - self._granted):
            self._granted.add(name)
            self._pending += self._closed.pop(name, [])

    def _gate(self, gate: Gate) -> Looked:
        names = [gate.name, *gate.also, *[ANY_MEMBER, *with_its_start(gate.name)] * gate.is_member]
        if self._granted.isdisjoint(names):
            for name in names:
                self._closed[name].append((self._at, gate))
            return "gate", tuple(names), ()
        return "gate", tuple(names), [("", gate.behind())]

    def _environment(self, only: list[str] | None = None) -> dict[str, str | None]:
        """The variables that start-up has set, as edges."""
        names = {name for name, _ in self._session.watch.environment.items() ^ os.environ.items()}
        return {f".{name}": os.environ.get(name) for name in sorted(names) if only is None or name in only}

    def _library(self, value: Any, module: str, name: str, edges: Iterable[tuple[str, Any]]) -> Looked:
        if not _is_plumbing(value, library_state.public_name(module), name):
            self._grant(self._opened_by_calling(value, module))
        return "library", name, edges

    def _opened_by_calling(self, value: Any, module: str) -> list[str]:
        package = library_state.public_name(module)
        if value is print or package in WRITE_ONLY or self._started.is_engines(module):
            return []
        effect = library_state.effect_of(value, package)
        may_read = effect.uses_module_state and effect.writes is Writes.ALL and package not in WITHOUT_FILES
        may_call = effect.calls is Calls.ANY_METHOD and value is not open
        may_reflect = may_call and library_state.MODULES_OF.get(package, package) not in WITHOUT_REFLECTION
        return [ANY_METHOD] * may_call + [METADATA] * may_reflect + [FILES] * may_read

    def _only_its_metadata(self, function: FunctionType) -> HeapNode:
        """What the framework made of that is compared in its place. This is for a check that has only the inventory."""
        code = function.__code__
        return HeapNode("metadata", Code(str(self._file_of(function)), code.co_firstlineno, code.co_qualname, ""))

    def _metadata(self, definition: Any, *, is_step: bool = False) -> list[tuple[str, Any]]:
        @functools.cache
        def metadata() -> Described:
            annotations = (
                vars(definition).get("__annotations__")
                if isinstance(definition, type)
                else getattr(definition, "__annotations__", None)
            )
            scope = self._namespaces.scope_of(definition)
            quoted = (
                name for each in (annotations or {}).values() if type(each) is str for name in re.findall(r"\w+", each)
            )
            parts = {
                "name": getattr(definition, "__name__", None),
                "docstring": _docstring_of(definition),
                "annotations": annotations,
            }
            inner = inspect.unwrap(definition) if is_step and type(definition) is FunctionType else None
            if inner and self._file_of(inner):
                parts["docstring or annotations"] = self._only_its_metadata(inner)
            return Described("metadata", {**parts, "types": [scope.get(name) for name in quoted]})

        return [("#metadata", Gate(METADATA, metadata)), ("#reflected", Gate(REFLECTION, metadata))]

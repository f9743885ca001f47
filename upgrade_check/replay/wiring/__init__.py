"""Walks a started application from one workflow's roots, through the real objects.

It is the frontier's walker with more to look at: the globals that code names, the members of classes and modules,
docstrings and annotations, and libraries' settings. What only some code can reach waits behind a gate.
"""

import functools
import gc
import logging
import os
import sys
import weakref
from collections.abc import Iterator, Sequence
from operator import attrgetter
from types import BuiltinFunctionType, CodeType, FunctionType, ModuleType
from typing import Any

from structure import effects
from structure.effects import package_of
from structure.effects.effect import Writes as Writes
from structure.effects.libraries import (
    HOLD_DATA,
)
from upgrade_check.model.observation import HeapNode
from upgrade_check.model.wiring import (
    FILES,
    IMPORTS,
    KEYS,
    LOGGING,
    NAMED,
    NOTHING,
    ROW,
    VARIABLES,
    Wiring,
)
from upgrade_check.replay import library_state
from upgrade_check.replay.aliases import aliases
from upgrade_check.replay.audit import address
from upgrade_check.replay.confinement.guard import GUARD
from upgrade_check.replay.confinement.stand_in import original_of
from upgrade_check.replay.frames import NotComparable
from upgrade_check.replay.gates import Gate
from upgrade_check.replay.heap import ATOMS, CACHED, Described, Edges, fingerprint
from upgrade_check.replay.heap import Heap as Heap
from upgrade_check.replay.input_facts import row_key
from upgrade_check.replay.logs import kept_in, log_hooks
from upgrade_check.replay.mentions import (
    bytecode_digest,
)
from upgrade_check.replay.namespaces import Namespaces as Namespaces
from upgrade_check.replay.namespaces import Resolved
from upgrade_check.replay.namespaces import Started as Started
from upgrade_check.replay.wiring.classes import ClassWalk
from upgrade_check.replay.wiring.functions import FunctionWalk, Inline, granted_by_getting
from upgrade_check.replay.wiring.gated import BUDGET, Looked, giving, is_the_environment


class WiringWalk(FunctionWalk, ClassWalk):
    def walk(self, roots: dict[str, Any]) -> Wiring:
        indexes = {
            name: self.add(self._global(Resolved(each, [], [], None), is_called=True)) for name, each in roots.items()
        }
        indexes["#ambient"] = self.add(HeapNode("library", "decimal", tuple(self._ambient())))
        indexes[LOGGING] = self.add(Described("hooks", list(self._log_hooks())))
        mutable = {id(value) for index, value in self._known.values() if self.nodes[index].kind == "object"}
        others = (name for each in mutable | self._read_by_field for name in aliases(self._first_party).get(each, ()))
        return Wiring(self.nodes, indexes, self._grants, len(self.nodes) <= BUDGET, frozenset(others))

    def _ambient(self) -> Edges:
        """What a workflow can feel although it holds no value that leads there."""
        before, now = self._session.watch.interpreter, library_state.of_the_interpreter()
        yield f"{NAMED}decimal's context", library_state.arithmetic()
        for name, each in now.items():
            yield NAMED + name, None if each == before[name] else Described(VARIABLES, [each])
        for_a_library = {
            "a file that start-up writes": self._written_files,
            "a variable that start-up sets": giving(os.environ),
            "the working folder": lambda: self._changed.portable(os.getcwd()),
            "the command line": lambda: self._changed.portable(repr(sys.argv[1:])),
        }
        yield from ((NAMED + name, Gate(FILES, each)) for name, each in for_a_library.items())
        levels = logging.getLevelNamesMapping
        yield f"{NAMED}a log level's name", Gate("getLevelName", levels, also=(levels.__name__,))

    def _log_hooks(self) -> Iterator[Any]:
        for hook in log_hooks():
            function = getattr(hook, "__func__", getattr(hook, "func", hook))
            kind = function if isinstance(function, type) else type(function)
            file = self._file_of(function) or self._first_party.file_of(kind)
            name = function.__code__.co_qualname if kind is FunctionType else kind.__qualname__
            if file and f"{file}:{name}" not in self._session.setup.harmless_log_hooks:
                yield kind if effects.is_opaque(kind) else hook
            elif isinstance(hook, logging.Handler) and any(address(each) in self._known for each in kept_in(hook)):
                yield kind  # the workflow can read what it keeps

    def _written_files(self) -> str:
        return repr(sorted((self._changed.portable(path), each) for path, each in GUARD.overlay.written().items()))

    def _look(self, value: Any) -> Looked:
        kind = type(value := original_of(value))
        if kind is Gate:
            return self._gate(value)
        if kind is Inline:
            return self._function(value.function)
        if kind is str and self._may_name_code(value):
            imported = Gate(IMPORTS, lambda: self._by_name(value))
            return "group", "name", [("", HeapNode(*self._atom(value))), ("", imported)]
        if kind is float and value in self._session.modification_times:  # which each checkout has its own of
            return "atom", "a time of modification", ()
        if value is None:
            return "atom", NOTHING, ()
        if kind in ATOMS or kind in (Described, HeapNode):
            return super()._look(value)
        value = original_of(self._started.unwrap(value))
        if (leaf := self._started.leaf(value)) is not None:
            return "group", leaf.name, [*dict(leaf.parts).items(), *self._metadata(value, is_step=True)[:1]]
        if parts := self._agents.of(value):
            return "object", "object", parts
        return self._special(value) or super()._look(value)

    def _special(self, value: Any) -> Looked | None:
        kind = type(value)
        if is_the_environment(value):
            return "group", VARIABLES, self._environment().items()
        if issubclass(kind, ModuleType):
            return self._module(value)
        if kind is CACHED:
            tables = [each for each in gc.get_referents(value) if type(each) is dict and each is not vars(value)]
            is_own = self._file_of(value.__wrapped__)
            return "group", "cached", [("", value.__wrapped__), *(("", each) for each in tables if is_own)]
        if kind in (staticmethod, classmethod, property, functools.cached_property):
            held = (getattr(value, name, None) for name in ("__func__", "fget", "fset", "fdel", "func"))
            return "group", kind.__name__, [("", each) for each in held]
        if kind is BuiltinFunctionType and isinstance(value.__self__, ModuleType):
            return self._library(value, str(value.__module__), f"{value.__module__}.{value.__name__}", ())
        if issubclass(kind, weakref.ref):
            return "group", "weak reference", [("", value())]
        if kind is attrgetter:
            self._grant(granted_by_getting(value.__reduce__()[1]))
        if kind is CodeType:
            return "atom", bytecode_digest(value), ()
        if effects.is_opaque(kind) and not self._first_party.file_of(kind):
            return "library", f"{kind.__module__}.{kind.__qualname__}", self._if_it_is_read(value)
        return None

    def _if_it_is_read(self, opaque: Any) -> Edges:
        """A file or a database in memory holds data, which workflow code gets at by calling it."""
        kind = type(opaque)
        if package_of(kind.__module__) in HOLD_DATA and opaque not in (sys.stdin, sys.stdout, sys.stderr):
            unseen = giving(HeapNode("opaque", f"a {kind.__qualname__}"))
            yield "#read", Gate("#read", unseen, also=tuple(HOLD_DATA[package_of(kind.__module__)]))

    def _module(self, module: ModuleType) -> Looked:
        if not (file := self._first_party.file_of(module)):
            return self._library(module, module.__name__, module.__name__, ())
        members = {name: each for name, each in vars(module).items() if not name.startswith("__")}

        def member(name: str) -> Gate:
            resolved = Resolved(members[name], [name], [], module)
            return Gate(name, lambda: self._global(resolved, is_called=False), is_member=True)

        return "group", f"module {os.path.basename(file)}", [(f".{name}", member(name)) for name in sorted(members)]

    def _held(self, base: type, content: Sequence[Any]) -> Described:
        """Rows go by their keys, so that one which no code looks up can be told from the others."""
        keys = tuple(content[1::2]) if base is dict else ()
        digests = [row_key(self._changed.portable(each) if type(each) is str else each) for each in keys]
        if not keys or None in digests or len({*digests}) < len(keys):
            return super()._held(base, content)
        names = (ROW + fingerprint(self._key, each) for each in digests)
        return Described("rows", {KEYS: keys, **dict(zip(names, content[2::2], strict=True))})

    def _content(self, value: Any, base: Any) -> Sequence[Any]:
        try:
            return super()._content(value, base)
        except NotComparable:  # a library's own C type, which may know how to pickle itself
            if base.__reduce__ is object.__reduce__:
                raise
            return list(base.__reduce__(value))

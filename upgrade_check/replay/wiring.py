"""Walks a started application from one workflow's roots, through the real objects.

It is the frontier's walker with more to look at: the globals that code names, the members of classes and modules,
docstrings and annotations, and libraries' settings. What only some code can reach waits behind a gate.
"""

import ast
import dataclasses
import enum
import functools
import gc
import inspect
import logging
import math
import os
import re
import sys
import weakref
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from operator import attrgetter
from pathlib import PurePath
from types import BuiltinFunctionType, CodeType, FunctionType, ModuleType
from typing import Any

from structure import effects
from structure.common.definitions import spelling
from structure.effects import package_of
from structure.effects.effect import Calls, Writes
from structure.effects.libraries import HOLD_DATA, PASSIVE_BASES, WITHOUT_FILES, WITHOUT_SETTINGS, WRITE_ONLY
from structure.effects.python import WITHOUT_REFLECTION
from structure.frameworks import framework_of
from upgrade_check.model.observation import HeapNode, PathLabel
from upgrade_check.model.wiring import (
    ANY_MEMBER,
    ANY_METHOD,
    CALLED,
    FILES,
    HANDED,
    IMPORTS,
    LOGGING,
    METADATA,
    NAMED,
    REFLECTION,
    Code,
    Global,
    Missing,
    Wiring,
)
from upgrade_check.replay import library_state
from upgrade_check.replay.agents import AgentParts
from upgrade_check.replay.aliases import aliases
from upgrade_check.replay.audit import address
from upgrade_check.replay.confinement.guard import GUARD
from upgrade_check.replay.confinement.stand_in import original_of
from upgrade_check.replay.frames import NotComparable
from upgrade_check.replay.gates import Gate, opened_by
from upgrade_check.replay.heap import ATOMS, CACHED, PRINTABLE, Described, Edges, Heap
from upgrade_check.replay.library_state import settings_of
from upgrade_check.replay.logs import kept_in, log_hooks, log_levels
from upgrade_check.replay.mentions import (
    Mention,
    Mentions,
    bytecode_digest,
    granted_by,
    mentions_of,
    pattern_of,
    with_its_start,
)
from upgrade_check.replay.namespaces import ABSENT, Namespaces, Resolved, Started
from upgrade_check.replay.session import Session
from upgrade_check.replay.settings_objects import read_by_field
from upgrade_check.replay.written_constants import written_in

BUDGET = 200_000
_DOTTED = re.compile(r"\w+(\.[\w*]+)+(:[\w.]+)?|\w+:[\w.]+")
# What a class holds that is read with no name in the application's code.
IMPLICIT = ("__pydantic_fields__", "model_config", "model_post_init", "_missing_", "settings_customise_sources")
INTERNED = (int, str, bytes, bool, type(None))
Looked = tuple[str, Any, Edges]


@dataclass
class _Body:
    """A function as code, whatever an engine has registered it as."""

    function: FunctionType


class WiringWalk(Heap):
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

    def walk(self, roots: dict[str, Any]) -> Wiring:
        ambient: dict[str, Any] = {"decimal's context": library_state.arithmetic(), "TZ": self._environment().get("TZ")}
        ambient[f"{NAMED}a file that start-up writes"] = Gate(FILES, self._written_files)
        indexes = {
            name: self.add(self._global(Resolved(each, [], [], None), is_called=True)) for name, each in roots.items()
        }
        indexes["#ambient"] = self.add(HeapNode("library", "decimal", tuple(ambient.items())))
        indexes[LOGGING] = self.add(Described("hooks", list(self._log_hooks())))
        mutable = {id(value) for index, value in self._known.values() if self.nodes[index].kind == "object"}
        others = (name for each in mutable | self._read_by_field for name in aliases(self._first_party).get(each, ()))
        return Wiring(self.nodes, indexes, self._grants, len(self.nodes) <= BUDGET, frozenset(others))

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

    def _file_of(self, function: Any) -> str | None:
        """If it is a first-party function."""
        return self._first_party.relative(function.__code__.co_filename) if type(function) is FunctionType else None

    def _written_files(self) -> str:
        return repr(sorted((self._changed.portable(path), each) for path, each in GUARD.overlay.written().items()))

    def _grant(self, names: Iterable[str]) -> None:
        granted = opened_by(names)
        self._grants[self._at] = self._grants.get(self._at, frozenset()) | granted
        for name in sorted(granted - self._granted):
            self._granted.add(name)
            self._pending += self._closed.pop(name, [])

    def _look(self, value: Any) -> Looked:
        kind = type(value := original_of(value))
        if kind is Gate:
            return self._gate(value)
        if kind is _Body:
            return self._function(value.function)
        if kind is str and self._may_name_code(value):
            imported = Gate(IMPORTS, lambda: self._by_name(value))
            return "group", "name", [("", HeapNode(*self._atom(value))), ("", imported)]
        if kind is float and value in self._session.modification_times:  # which each checkout has its own of
            return "atom", "a time of modification", ()
        if kind in ATOMS or kind in (Described, HeapNode):
            return super()._look(value)
        value = original_of(self._started.unwrap(value))
        if (leaf := self._started.leaf(value)) is not None:
            return "group", leaf.name, [*dict(leaf.parts).items(), *self._metadata(value, is_step=True)[:1]]
        if parts := self._agents.of(value):
            return "object", "object", parts
        return self._special(value) or super()._look(value)

    def _may_name_code(self, text: str) -> bool:
        return bool(_DOTTED.fullmatch(text)) and self._first_party.has_package(re.split("[.:]", text)[0])

    def _only_its_metadata(self, function: FunctionType) -> HeapNode:
        """What the framework made of that is compared in its place. This is for a check that has only the inventory."""
        code = function.__code__
        return HeapNode("metadata", Code(str(self._file_of(function)), code.co_firstlineno, code.co_qualname, ""))

    def _gate(self, gate: Gate) -> Looked:
        names = [gate.name, *gate.also, *[ANY_MEMBER, *with_its_start(gate.name)] * gate.is_member]
        if self._granted.isdisjoint(names):
            for name in names:
                self._closed[name].append((self._at, gate))
            return "gate", tuple(names), ()
        return "gate", tuple(names), [("", gate.behind())]

    def _special(self, value: Any) -> Looked | None:
        kind = type(value)
        if value is os.environ:
            variables = [(f".{name}", Gate(name, _giving(each))) for name, each in self._environment().items()]
            return "group", "environment", variables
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
            self._grant(_granted_by_getting(value.__reduce__()[1]))
        if kind is CodeType:
            return "atom", bytecode_digest(value), ()
        if effects.is_opaque(kind) and not self._first_party.file_of(kind):
            return "library", f"{kind.__module__}.{kind.__qualname__}", self._if_it_is_read(value)
        return None

    def _if_it_is_read(self, opaque: Any) -> Edges:
        """A file or a database in memory holds data, which workflow code gets at by calling it."""
        kind = type(opaque)
        if package_of(kind.__module__) in HOLD_DATA and opaque not in (sys.stdin, sys.stdout, sys.stderr):
            unseen = _giving(HeapNode("opaque", f"a {kind.__qualname__}"))
            yield "#read", Gate("#read", unseen, also=tuple(HOLD_DATA[package_of(kind.__module__)]))

    def _environment(self) -> dict[str, str | None]:
        """The variables that start-up has set."""
        before = self._session.watch.environment
        return {
            name: os.environ.get(name) for name in sorted({name for name, _ in before.items() ^ os.environ.items()})
        }

    def _module(self, module: ModuleType) -> Looked:
        if not (file := self._first_party.file_of(module)):
            return self._library(module, module.__name__, module.__name__, ())
        members = {name: each for name, each in vars(module).items() if not name.startswith("__")}

        def member(name: str) -> Gate:
            resolved = Resolved(members[name], [name], [], module)
            return Gate(name, lambda: self._global(resolved, is_called=False), is_member=True)

        return "group", f"module {os.path.basename(file)}", [(f".{name}", member(name)) for name in sorted(members)]

    def _by_name(self, name: str) -> Described:
        """What a string stands for, if code imports it."""
        self._grant([FILES])
        found = self._namespaces.named(name)
        matching = self._changed.modules_matching(name.partition(":")[0])
        unloaded = tuple(each for each in matching if each not in self._session.watch.loaded)
        if not found and "*" not in name:  # the baseline may have had it, in a module that has changed
            unloaded += self._changed.modules_holding(name)
        parts = {f".{key}": each for key, each in found.items()}
        return Described("imported", parts | {"#paths": HeapNode("path", PathLabel("", unloaded))})

    def _library(self, value: Any, module: str, name: str, edges: Iterable[tuple[str, Any]]) -> Looked:
        is_plumbing = package_of(module) in WITHOUT_SETTINGS and (isinstance(value, type) or "<locals>" in name)
        if not (is_plumbing or name in effects.METHODS):  # as a dataclass or a model is made of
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

    def _function(self, function: FunctionType) -> Looked:
        code = function.__code__
        cells = [
            (f"@{name}", held[0])
            for name, cell in zip(code.co_freevars, function.__closure__ or (), strict=True)
            if name != "__class__" and (held := gc.get_referents(cell))
        ]
        attributes = {name: each for name, each in vars(function).items() if not self._is_bookkeeping(name)}
        edges = [*cells, ("#defaults", (function.__defaults__, function.__kwdefaults__)), ("#attributes", attributes)]
        if not (file := self._file_of(function)):
            module = str(function.__globals__.get("__name__"))
            if self._started.is_engines(module):
                return "library", f"{module}.{code.co_qualname}", ()
            if code.co_filename.startswith("<") and not code.co_filename.startswith("<frozen"):
                return "group", bytecode_digest(code), edges
            return self._library(function, module, f"{module}.{code.co_qualname}", edges)
        mentions = mentions_of(code)
        self._grant(mentions.attributes)
        label = Code(file, code.co_firstlineno, code.co_qualname, mentions.digest)
        edges += [*self._metadata(function), *self._names(function, mentions), *self._texts(function, mentions)]
        return "code", label, edges

    def _names(self, function: FunctionType, mentions: Mentions) -> Edges:
        uses = defaultdict[str, list[tuple[Resolved, Mention | None]]](list)
        for mention in mentions.names:
            resolved = self._namespaces.resolve(function, mentions, mention.chain, mention.line)
            # `Child.run` names a workflow to start, and reads nothing of any other class.
            read = [] if self._started.leaf(resolved.value) else resolved.rest
            self._grant({*granted_by(read, mention.is_called), *self._granted_by_naming(resolved, mention)})
            uses[".".join(resolved.chain)].append((resolved, mention))
        for name, imports in mentions.imports.items():
            if not any(each.partition(".")[0] == name for each in uses):
                uses[name].append((self._namespaces.resolve(function, mentions, [name], imports[0].line), None))
        for name, found in uses.items():
            resolved = found[0][0]
            # `Class.member` hands on no class, unless a library's method is to read it.
            is_enum = isinstance(resolved.value, enum.EnumType)  # calling one reads all its members
            is_called = all(one and ((one.is_called and not is_enum) or each.rest) for each, one in found)
            is_piece = all(one and one.is_piece for _, one in found)
            node = self._global(resolved, is_called=is_called, is_piece=is_piece)
            if (fields := read_by_field(found, self._first_party)) is not None:
                self._read_by_field.add(id(resolved.value))
                gates = tuple((f".{key}", Gate(key, _giving(each), is_member=True)) for key, each in fields.items())
                node = node._replace(edges=(("", HeapNode("object", "fields", gates)),))  # type: ignore[arg-type]
            elif effects.is_opaque(type(resolved.value)):
                held = {each.rest[0]: getattr(resolved.value, each.rest[0], None) for each, _ in found if each.rest}
                data = {f".{key}": each for key, each in sorted(held.items()) if not callable(each)}
                node = node._replace(edges=(*node.edges, *[("", Described("read", data))] * bool(data)))  # type: ignore[arg-type]
            yield f"={name}", node

    @staticmethod
    def _granted_by_naming(resolved: Resolved, mention: Mention) -> set[str]:
        """Calling `open` or `import_module` opens gates as calling a method of that name does."""
        paths = [each.value if isinstance(each, ast.Constant) else None for each in mention.given]
        if original_of(resolved.value) is attrgetter and paths and all(paths):
            return _granted_by_getting(map(str, paths))
        is_library = (
            type(original_of(resolved.value)) in (BuiltinFunctionType, FunctionType, type) and resolved.is_foreign
        )
        return granted_by(resolved.chain[-1:], True) if is_library else set()

    def _global(self, resolved: Resolved, *, is_called: bool, is_piece: bool = False) -> HeapNode:
        value, holders = original_of(resolved.value), self._namespaces.holders(resolved)
        if type(value) is Missing:
            return HeapNode("missing", value)
        kind = self._kind_of(resolved, holders)
        edges: list[tuple[str, Any]] = [("", value)]
        if is_piece and (type(value) is str or issubclass(type(value), PurePath)):  # the whole path names the files
            edges = [("", HeapNode("atom", self._fingerprint(value)))]
        elif (
            isinstance(value, logging.Logger | logging.LoggerAdapter)
            or getattr(resolved.module, "__name__", "") == "logging"
        ):
            edges.append(("#levels", log_levels(value)))  # they decide whether a call that does not fit raises
        elif is_called and not resolved.rest and self._started.runs_inline(value):
            edges = [("", _Body(value))]
        elif kind == "library" and callable(value) and hasattr(value, "__module__"):
            function = getattr(value, "__func__", value)
            module = str(function.__module__)
            self._grant(self._opened_by_calling(function, module) if resolved.is_foreign else ())
            if not self._started.is_engines(module) and (settings := settings_of(function, self._file_of)):
                edges.append(("#settings", Described(library_state.public_name(module), settings)))
        label = Global(kind, is_called, holders, type(value) in INTERNED, self._is_as_written(value, holders))
        return HeapNode("global", label, tuple(edges))

    def _is_as_written(self, value: Any, holders: tuple[tuple[str, str], ...]) -> bool:
        written = (written_in(os.path.join(self._session.setup.root, file), name) for file, name in holders)
        digest = Heap(self._key, self._first_party, self._engine).digest
        return any(digest(each) == digest(value) for found in written for each in found)

    def _kind_of(self, resolved: Resolved, holders: tuple[tuple[str, str], ...]) -> Any:
        value = original_of(self._started.unwrap(resolved.value))
        kind = type(value)
        if resolved.is_foreign or effects.is_opaque(kind):
            return "library"
        if kind in ATOMS:
            return "literal" if kind in PRINTABLE and self._is_as_written(value, holders) else "value"
        if kind is CACHED:
            return "getter"
        if self._started.leaf(value) is not None or issubclass(kind, type | ModuleType):
            return "code"
        if kind is not FunctionType or (resolved.chain and value.__name__ not in (name for _, name in holders)):
            return "value"
        keeps_a_value = self._file_of(value) and (value.__closure__ or mentions_of(value.__code__).returns_a_global)
        return "getter" if keeps_a_value else "code"

    def _texts(self, function: FunctionType, mentions: Mentions) -> Edges:
        def look_up(chain: list[str]) -> object:
            resolved = self._namespaces.resolve(function, mentions, chain, 0)
            return None if resolved.rest else resolved.value

        def is_computed(path: ast.expr) -> bool:
            is_a_global = any(each.chain == spelling(path) for each in mentions.names)
            is_fixed = isinstance(path, ast.Constant) or (is_a_global and look_up(spelling(path)) is not None)
            return not (is_fixed or re.search(r"\w", pattern_of(path, look_up)))

        def may_read_any() -> bool:
            """A name may come from a payload, and may be given later to an object that a call makes."""
            calls = (each for each in mentions.names if each.is_called)
            unsure = (each for each in calls if not each.given or any(map(is_computed, each.given)))
            callees = (self._namespaces.resolve(function, mentions, each.chain, each.line) for each in unsure)
            return any(map(is_computed, mentions.paths_read)) or any(map(self._may_open_a_file, callees))

        for listed in map(look_up, mentions.listed_attributes):
            is_fixed = type(listed) is tuple and all(type(each) is str for each in listed)
            names = listed if isinstance(listed, tuple) and is_fixed else [ANY_MEMBER]
            self._grant(gate for name in names for gate in granted_by([name], False))
        patterns = dict.fromkeys(re.sub(r"\*+", "*", pattern_of(each, look_up)) for each in mentions.texts)
        telling = [each for each in patterns if re.search(r"\w", each) and (each[0] != "*" or re.search("[./]", each))]
        self._grant(each for each in telling if each.isupper())  # the names of the environment's variables
        files = tuple(dict.fromkeys(file for each in telling for file in self._changed.matching(each)))
        yield "#paths", HeapNode("path", PathLabel("", self._changed.data + files if may_read_any() else files))
        modules = list(filter(self._may_name_code, telling))
        imported = Gate(IMPORTS, lambda: Described("modules", {f".{each}": self._by_name(each) for each in modules}))
        yield "#modules", imported

    def _may_open_a_file(self, callee: Resolved) -> bool:
        value = original_of(callee.value)
        owner = value if isinstance(value, type | FunctionType | BuiltinFunctionType) else type(value)
        is_own = not callee.is_foreign and (owner is value or self._first_party.file_of(type(value)))
        module = value.__name__ if isinstance(value, ModuleType) else str(owner.__module__)
        is_spared = is_own or value is ABSENT or framework_of(module) or effects.is_opaque(type(value))
        return not is_spared and FILES in self._opened_by_calling(value if owner is value else owner, module)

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
                "docstring": getattr(definition, "__doc__", None),
                "annotations": annotations,
            }
            inner = inspect.unwrap(definition) if is_step and type(definition) is FunctionType else None
            if inner and self._file_of(inner):
                parts["docstring or annotations"] = self._only_its_metadata(inner)
            return Described("metadata", {**parts, "types": [scope.get(name) for name in quoted]})

        return [("#metadata", Gate(METADATA, metadata)), ("#reflected", Gate(REFLECTION, metadata))]

    def _class(self, kind: type) -> Looked:
        own = [each for each in kind.__mro__ if self._first_party.file_of(each)]
        if not own or own[0] is not kind:
            return self._library_class(kind)
        bases = [each for each in kind.__mro__ if each not in own]
        packages = {package_of(each.__module__) for each in bases}
        calls_anything = any(each not in PASSIVE_BASES and not self._started.is_engines(each) for each in packages)
        hooks, roots = _pydantic_hooks(kind), self._started.roots.values()
        is_the_workflow = any(isinstance(each, type) and kind in each.__mro__ for each in roots)
        edges: list[tuple[str, Any]] = [("!bases", tuple(bases)), *self._metadata(kind)]
        seen: dict[str, int] = defaultdict(int)
        for name, member in ((name, each) for owner in own for name, each in vars(owner).items()):
            is_a_member = issubclass(kind, enum.Enum) and name in kind.__members__
            member = kind.__members__[name] if is_a_member else member  # type: ignore[attr-defined]
            is_code = not is_a_member and (callable(member) or hasattr(type(member), "__get__"))
            is_hook = (
                name in IMPLICIT
                or (name in effects.OF_A_MAPPING and hasattr(kind, "__getitem__"))
                or name in hooks
                or (name.endswith("__") and type(member) in (FunctionType, staticmethod, classmethod))
            )
            if not is_hook and (
                name.endswith("__")
                or self._is_bookkeeping(name)
                or type(member).__name__.endswith("_descriptor")
                or (issubclass(kind, enum.Enum) and name.startswith("_"))
            ):
                continue
            key, seen[name] = name + "^" * seen[name], seen[name] + 1  # `super()` reaches those that are hidden
            if is_hook or calls_anything:
                edges.append((f"!{key}", member))
                continue
            if is_the_workflow and any(map(self._is_bookkeeping, getattr(member, "__dict__", ()))):
                # A query is often named after the field that it shows.
                edges.append((f".{key}", Gate(CALLED + name, _giving(member), True, tuple(with_its_start(name)))))
                continue
            unnamed = (ANY_METHOD,) if callable(member) else (ANY_METHOD, "format", "format_map")
            edges.append((f"{'.' if is_code else ':'}{key}", Gate(name, _giving(member), True, unnamed)))
            handed = Gate(HANDED + name, _giving(member), True, () if is_the_workflow else (ANY_METHOD,))
            edges += [(f"{HANDED}{key}", handed)] * is_code
        if issubclass(kind, enum.Enum):
            edges.append(("#members", tuple(kind.__members__.items())))
        if "pydantic_settings" in packages:
            self._grant([FILES])  # its configuration names them
            edges.append(("!environment", self._environment()))
        edges.append((":__subclasses__", Gate("__subclasses__", lambda: _subclasses(kind))))
        return "class", (self._first_party.file_of(kind), kind.__qualname__), edges

    def _library_class(self, kind: type) -> Looked:
        """With the tables that its methods read, and any of the application's functions that were put on it."""
        name = f"{kind.__module__}.{kind.__qualname__}"
        if self._started.is_engines(kind.__module__):
            return "library", name, ()
        owners = (each for each in kind.__mro__ if package_of(each.__module__) not in WITHOUT_SETTINGS)
        members = ((owner.__name__, *each) for owner in owners for each in vars(owner).items())
        edges = [
            (f"{owner}.{key}", each) for owner, key, each in members if self._file_of(each) or _is_a_table(key, each)
        ]
        return self._library(kind, kind.__module__, name, edges)

    def _content(self, value: Any, base: Any) -> Sequence[Any]:
        try:
            return super()._content(value, base)
        except NotComparable:  # a library's own C type, which may know how to pickle itself
            if base.__reduce__ is object.__reduce__:
                raise
            return list(base.__reduce__(value))


def _granted_by_getting(paths: Iterable[str]) -> set[str]:
    return {gate for each in paths for gate in granted_by(each.split("."), False)}


def _pydantic_hooks(model: Any) -> set[str]:
    """The validators, serialisers and computed fields, which no code calls by name."""
    found = vars(model).get("__pydantic_decorators__")
    return {name for each in dataclasses.fields(found) for name in getattr(found, each.name)} if found else set()


def _is_a_table(name: str, member: Any) -> bool:
    is_code = callable(member) or hasattr(type(member), "__get__")
    return library_state.is_setting(name) and not is_code and not name.startswith("_abc_")


def _giving(value: Any) -> Callable[[], Any]:
    return lambda: value


def _subclasses(kind: type) -> tuple[type, ...]:
    """One of each name, since a sandbox that imports a module again leaves its old classes about."""
    return tuple(
        {(each.__module__, each.__qualname__): each for each in list[type](type.__subclasses__(kind))}.values()
    )

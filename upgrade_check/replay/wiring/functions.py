"""A function in the wiring: the globals, files and modules that its code names."""

import ast
import enum
import gc
import logging
import re
import sys
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from operator import attrgetter
from pathlib import PurePath
from types import BuiltinFunctionType, FunctionType, ModuleType
from typing import Any

from structure import effects
from structure.common.definitions import spelling
from structure.frameworks import framework_of
from upgrade_check.model.observation import HeapNode, PathLabel
from upgrade_check.model.wiring import (
    BY_FIELD,
    CALLED,
    FILES,
    IMPORTS,
    VARIABLES,
    Code,
    Global,
    Missing,
)
from upgrade_check.replay import library_state
from upgrade_check.replay.confinement.stand_in import original_of
from upgrade_check.replay.gates import Gate
from upgrade_check.replay.heap import ATOMS, CACHED, PRINTABLE, Described, Edges, Heap
from upgrade_check.replay.library_state import settings_of
from upgrade_check.replay.logs import log_levels
from upgrade_check.replay.mentions import (
    Mention,
    Mentions,
    bytecode_digest,
    granted_by,
    mentions_of,
    names_in,
    pattern_of,
)
from upgrade_check.replay.namespaces import ABSENT, Resolved
from upgrade_check.replay.settings_objects import cleared_caches, kept_by_a_getter, read_by_field
from upgrade_check.replay.wiring.gated import GatedHeap, Looked, giving, is_the_environment
from upgrade_check.replay.written_constants import written_in

_DOTTED = re.compile(r"\w+(\.[\w*]+)+(:[\w.]+)?|\w+:[\w.]+")
INTERNED = (int, str, bytes, bool, type(None))


@dataclass
class Inline:
    """A function as code, whatever an engine has registered it as."""

    function: FunctionType


class FunctionWalk(GatedHeap):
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
        is_the_workflows = any(code.co_qualname.startswith(f"{each.__qualname__}.") for each in self._workflow_classes)
        self._grant({*mentions.attributes, *(CALLED + each for each in mentions.read_off_self if is_the_workflows)})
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
            may_run_again = type(resolved.value) is CACHED and any(
                each is resolved.value or type(each) is not CACHED for each in self._cleared
            )
            if (kept := kept_by_a_getter(found)) is not None and not may_run_again:
                node = HeapNode("global", node.label._replace(kind="value", is_called=False), (("", kept),))
            if (fields := read_by_field(found, self._first_party)) is not None and not may_run_again:
                self._read_by_field.add(id(resolved.value))
                gates = tuple((f".{key}", Gate(key, giving(each), is_member=True)) for key, each in fields.items())
                node = node._replace(edges=(("", HeapNode("object", BY_FIELD, gates)),))  # type: ignore[arg-type]
            elif is_the_environment(resolved.value):
                variables = Described(VARIABLES, self._environment(_variables_spelled(found)))
                node = node._replace(edges=(("", variables),))  # type: ignore[arg-type]
            elif effects.is_opaque(type(resolved.value)):
                held = {each.rest[0]: getattr(resolved.value, each.rest[0], None) for each, _ in found if each.rest}
                data = {f".{key}": each for key, each in sorted(held.items()) if not callable(each)}
                node = node._replace(edges=(*node.edges, *[("", Described("read", data))] * bool(data)))  # type: ignore[arg-type]
            yield f"={name}", node

    @cached_property
    def _cleared(self) -> list[object]:
        return cleared_caches(self._first_party)

    @staticmethod
    def _granted_by_naming(resolved: Resolved, mention: Mention) -> set[str]:
        """Calling `open` or `import_module` opens gates as calling a method of that name does."""
        paths = [each.value if isinstance(each, ast.Constant) else None for each in mention.given]
        if original_of(resolved.value) is attrgetter and paths and all(paths):
            return granted_by_getting(map(str, paths))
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
            edges = [("", Inline(value))]
        elif kind == "library" and callable(value) and hasattr(value, "__module__"):
            function = getattr(value, "__func__", value)
            module = str(function.__module__)
            self._grant(self._opened_by_calling(function, module) if resolved.is_foreign else ())
            if not self._started.is_engines(module) and (settings := settings_of(function, self._file_of)):
                edges.append(("#settings", Described(library_state.public_name(module), settings)))
        label = Global(kind, is_called, holders, type(value) in INTERNED, self._is_as_written(value, holders))
        return HeapNode("global", label, tuple(edges))

    def _is_as_written(self, value: Any, holders: tuple[tuple[str, str], ...]) -> bool:
        kind = type(value)
        if callable(value) or kind is ModuleType or effects.is_opaque(kind) or self._first_party.file_of(kind):
            return False  # no literal spells one, and hundreds of files may import it
        written = (written_in(self._session.setup.root, file, name) for file, name in holders)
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
            self._grant(gate for name in names_in(listed) for gate in granted_by([name], False))
        patterns = dict.fromkeys(re.sub(r"\*+", "*", pattern_of(each, look_up)) for each in mentions.texts)
        telling = [each for each in patterns if re.search(r"\w", each) and (each[0] != "*" or re.search("[./]", each))]
        files = tuple(dict.fromkeys(file for each in telling for file in self._changed.matching(each)))
        yield "#paths", HeapNode("path", PathLabel("", self._changed.data + files if may_read_any() else files))
        modules = list(filter(self._may_name_code, telling))
        loaded = ((each, sys.modules[each]) for each in telling if each in sys.modules)
        aliases = {f".{name}": each for name, each in loaded if getattr(each, "__name__", None) != name}

        def imported() -> Described:
            return Described("modules", {f".{each}": self._by_name(each) for each in modules} | aliases)

        yield "#modules", Gate(IMPORTS, imported)

    def _may_open_a_file(self, callee: Resolved) -> bool:
        value = original_of(callee.value)
        owner = value if isinstance(value, type | FunctionType | BuiltinFunctionType) else type(value)
        is_own = not callee.is_foreign and (owner is value or self._first_party.file_of(type(value)))
        module = value.__name__ if isinstance(value, ModuleType) else str(owner.__module__)
        is_spared = is_own or value is ABSENT or framework_of(module) or effects.is_opaque(type(value))
        return not is_spared and FILES in self._opened_by_calling(value if owner is value else owner, module)

    def _may_name_code(self, text: str) -> bool:
        return bool(_DOTTED.fullmatch(text)) and self._first_party.has_package(re.split("[.:]", text)[0])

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


def granted_by_getting(paths: Iterable[str]) -> set[str]:
    return {gate for each in paths for gate in granted_by(each.split("."), False)}


def _variables_spelled(uses: list[tuple[Resolved, Mention | None]]) -> list[str] | None:
    """None unless each use of the environment is a lookup by a literal."""
    keys = [one.given[0] if one and one.given and each.rest in ([], ["get"]) else None for each, one in uses]
    names = [each.value for each in keys if isinstance(each, ast.Constant) and isinstance(each.value, str)]
    return names if len(names) == len(uses) else None

"""Where the application may read a field that its stored objects lack."""

import ast
import gc
import re
import sys
from collections import defaultdict
from collections.abc import Iterable
from functools import cache, cached_property
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any

from upgrade_check.engines.dbos.private_api import workflows, wrapped_by
from upgrade_check.model.wiring import ANY_MEMBER
from upgrade_check.replay.first_party import FirstParty
from upgrade_check.replay.mentions import mentions_of, names_in, with_its_start

# What these give may be an object that a run has stored.
FETCHES = re.compile(r"get_(result|status|event|all_events|workflow_status)|list_(queued_)?workflow|read_stream")
BY_A_COMPUTED_NAME = {"getattr", "vars", "globals", "__dict__"}
OF_ANY_MODULE = {"import_module", "__import__", "modules", "eval", "exec"}


class FieldReads:
    def __init__(self, first_party: FirstParty) -> None:
        self._first_party = first_party
        self.are_anywhere, self.of_a_module = cache(self._are_anywhere), cache(self._of_a_module)
        self.may_be_computed = cache(self._may_be_computed)

    def _are_anywhere(self, field: str) -> bool:
        """In code that a stored object can get to. A function that only takes new input is none of that."""
        spelled = re.compile(rf"(^|\.){re.escape(field)}\b")
        return any(map(spelled.search, self._texts_in_reach))

    def _may_be_computed(self, workflow: Any, kind: type, field: str) -> bool:
        """Whether the workflow, its steps or the class can look it up by a name that they do not spell."""
        return not self._texts_from([workflow, kind]).isdisjoint([ANY_MEMBER, *with_its_start(field)])

    @cached_property
    def _by_name(self) -> dict[str, list[Any]]:
        found = defaultdict[str, list[Any]](list)
        for name, value in (each for module in self._first_party.modules() for each in vars(module).items()):
            found[name] += [] if name.startswith("__") else [value]
        return found

    @cached_property
    def _texts_in_reach(self) -> set[str]:
        """The names and strings in all that a workflow, a method in use or a reader of results names or holds."""
        values = [(name, one) for name, each in self._by_name.items() for one in each]
        classes = {each: None for _, each in values if issubclass(type(each), type)}
        plain = [each for each in classes if all(map(self._first_party.file_of, each.__mro__[:-1]))]
        members = [member for each in plain for member in vars(each).items()]
        methods = [(name, each) for name, each in members if self._is_own_function(each) and name[0] != "_"]
        named = (each for each in (*values, *methods) if self._is_own_function(each[1]))
        functions = [(name, each, _words_in(each.__code__)) for name, each in named]
        fetching = {name for name, _, words in functions if any(map(FETCHES.match, words))}
        pending = [*workflows().values(), *(each for each in classes if each not in plain)]
        by_name = {id(each) for _, each in methods}
        pending += (one for each in plain for one in self._parts_of(each) if id(one) not in by_name)
        pending += (each for name, each, _ in functions if name in fetching)
        found = set[str]().union(*(words for _, _, words in functions if words & fetching))
        while not (more := self._texts_from(pending)) <= found:
            found |= more
            pending += (
                each for name, each in methods if not found.isdisjoint([name, ANY_MEMBER, *with_its_start(name)])
            )
        return found

    def _texts_from(self, pending: list[Any]) -> set[str]:
        texts, seen = set(), set(map(id, pending))
        for value in pending:
            if type(value) is str:
                texts.add(value)
            for each in self._parts_of(value):
                if id(each) not in seen:
                    seen.add(id(each))
                    pending.append(each)
        return texts

    def _is_own_function(self, value: Any) -> bool:
        return type(value) is FunctionType and bool(self._first_party.relative(value.__code__.co_filename))

    def _parts_of(self, value: Any) -> Iterable[Any]:
        kind = type(value := wrapped_by(value)[-1])
        if kind is FunctionType:
            named = self._named_by(value) if self._is_own_function(value) else ()
            return [value.__closure__, value.__defaults__, value.__kwdefaults__, vars(value), *named]
        if issubclass(kind, type):
            members = vars(value).items() if self._first_party.file_of(value) else ()
            return [each for name, each in members if not name.startswith("__") or type(each) is FunctionType]
        if issubclass(kind, ModuleType) or kind.__module__.partition(".")[0] == "dbos":
            return ()
        return [kind, *gc.get_referents(value), *(value if kind is dict else ())]

    def _named_by(self, function: FunctionType) -> list[Any]:
        words = _words_in(function.__code__)
        found = [
            one for each in (self._by_name if words & OF_ANY_MODULE else words) for one in self._by_name.get(each, ())
        ]
        if words & BY_A_COMPUTED_NAME:
            modules = (each for each in found if issubclass(type(each), ModuleType) and self._first_party.file_of(each))
            spaces = [*map(vars, modules), *[function.__globals__] * ("globals" in words)]
            found += (one for each in spaces for name, one in each.items() if not name.startswith("__"))
        mentions = mentions_of(function.__code__)
        listed = (_global_of(function, each) for each in mentions.listed_attributes)
        computed = [*mentions.attributes & {ANY_MEMBER}, *(name for each in listed for name in names_in(each))]
        return [*words, *computed, *(each for each in mentions.attributes if each.endswith("*")), *found]

    def _of_a_module(self, field: str, module: str | None, *, as_a_key: bool = False) -> tuple[tuple[str, int], ...]:
        """The file and first line of each statement there that names it."""
        path = getattr(sys.modules.get(module or ""), "__file__", None)
        if not (path and (file := self._first_party.relative(path))):
            return ()
        statements = (each for each in ast.walk(ast.parse(Path(path).read_bytes())) if isinstance(each, ast.stmt))
        return tuple((file, each.lineno) for each in statements if field in _spelled_by(each, as_a_key))


def _global_of(function: FunctionType, chain: list[str]) -> object:
    found = function.__globals__.get(chain[0])
    for name in chain[1:]:
        found = vars(found).get(name) if type(found) is ModuleType else None
    return found


def _words_in(code: CodeType) -> set[str]:
    found, constants = set(code.co_names), list(code.co_consts)
    for each in constants:
        found |= _words_in(each) if type(each) is CodeType else {each} if type(each) is str else set()
        constants += each if type(each) in (tuple, frozenset) else ()
    return found


def _spelled_by(statement: ast.stmt, as_a_key: bool) -> set[object]:
    """The attributes and texts, less those of the statements inside it."""
    parts = (each for each in ast.iter_child_nodes(statement) if isinstance(each, ast.expr | ast.withitem))
    nodes = [one for each in parts for one in ast.walk(each)]
    if as_a_key:
        nodes = [each.slice for each in nodes if isinstance(each, ast.Subscript) and isinstance(each.ctx, ast.Load)]
    return {getattr(each, "attr", None) or getattr(each, "value", None) for each in nodes}

"""The classes that a workflow can hold, and so the methods that a call on some object can reach."""

import datetime
import decimal
import logging
import pathlib
import re
from collections.abc import Iterable

from structure.digests.definitions import Definitions
from structure.digests.normal_form import Method
from structure.names.scopes import Class, External, Function

_BUILT_IN = {f"builtins.{kind.__name__}" for kind in (str, bytes, int, float, bool, list, dict, set, frozenset, tuple)}
CONTEXT_VARIABLE = "contextvars.ContextVar"
_PASS_ON = ("asyncio.wait", "builtins.", "copy.", "typing.")
_BUILT_IN_TYPES = (str, bytes, int, float, list, dict, set)
_LIBRARY_TYPES = (
    datetime.datetime,
    datetime.timedelta,
    decimal.Decimal,
    logging.Logger,
    pathlib.Path,
    re.Pattern,
    re.Match,
)
_COMMON_METHODS = {name for kind in (*_BUILT_IN_TYPES, *_LIBRARY_TYPES) for name in dir(kind)}


class Receivers:
    def __init__(self, definitions: Definitions) -> None:
        self._definitions, self._registry = definitions, definitions.registry
        self._names, self._types = self._registry.names, self._registry.types
        self.classes: dict[Class, None] = {}
        self.arriving: dict[Class, None] = {}
        self.keeps_to_itself: list[Class] = []  # the workflow's class and its bases, until its instance is handed on
        self._by_member: dict[str, list[Class]] = {}
        self._methods: dict[Method, list[Function]] = {}

    def hold(self, of: Class) -> None:
        if of not in self.classes:
            self.classes[of] = None
            self._methods.clear()
            for name in {name for each in self._names.ancestors(of) for name in each.bindings}:
                self._by_member.setdefault(name, []).append(of)

    def hand_on_the_instance(self) -> None:
        if self.keeps_to_itself:
            self.keeps_to_itself = []
            self._methods.clear()

    def add_payload_classes(self, classes: Iterable[Class]) -> None:
        """A payload can be an instance of each, and where objects travel, of a subclass too."""
        for each in classes:
            self._add_payload_class(each)

    def _add_payload_class(self, of: Class) -> None:
        pending = [of]
        for each in pending:
            if each not in self.arriving and self._registry.role(each) != "workflow":
                self.arriving[each] = None
                self.hold(each)
                for owner in self._names.ancestors(each):
                    declared = [node["annotation"] for node in owner.nodes if node["kind"] == "AnnAssign"]
                    named = (found for node in declared for found in self._types.named_in(node, owner))
                    pending += [found for found in named if isinstance(found, Class)]
                if self._definitions.table.objects_travel and self._definitions.searches:
                    pending += self._names.subclasses(each)

    def find_by_method(self, method: Method) -> None:
        """An undeclared payload brings its own class, so a method that no held class has is looked for everywhere."""
        name, receiver = method.name, method.receiver
        is_untyped = not receiver or (
            isinstance(receiver, External)
            and receiver.name.startswith(_PASS_ON + self._definitions.table.hand_back)
            and receiver.name not in _BUILT_IN
        )
        is_known = name in self._by_member or name in _COMMON_METHODS or name in self._definitions.table.methods
        if is_untyped and not is_known and not name.endswith("__"):
            paths = self._registry.tree.containing(f"def {name}", patterns=(rf"def(?<=[ \t]def) {name}\b",))
            self.add_payload_classes(each for each in self._names.classes_in(paths) if name in each.bindings)

    def having(self, member: str) -> list[Class]:
        return self._by_member.get(member, [])

    def methods(self, method: Method) -> list[Function]:
        if method not in self._methods:
            self._methods[method] = self._find(method)
        return self._methods[method]

    def _find(self, method: Method) -> list[Function]:
        receiver = method.receiver
        classes = list(self.classes) if method.name.endswith("*") else self.having(method.name)
        if isinstance(receiver, External) and receiver.name in (*_BUILT_IN, CONTEXT_VARIABLE):
            classes = [each for each in classes if receiver.name in self._names.outside_bases(each)]
        elif isinstance(receiver, Class) and (
            method.after or method.name.endswith("*") or self._declares(receiver, method.name)
        ):
            classes = [each for each in classes if receiver in self._names.lineage(each)] or [receiver]
        found = {each: None for of in classes for each in self._members(of, method)}
        if receiver not in (own := self.keeps_to_itself):  # a field is often named like a query or a handler
            found = {each: None for each in found if not (each.parent in own and self._registry.role(each))}
        return sorted(found, key=lambda each: (each.qualname, each.file, each.line))

    def _declares(self, of: Class, name: str) -> bool:
        """An annotation that lacks the member is wrong, and narrows nothing."""
        holders = self.having(name)
        return bool(self._types.field_bindings(of, name)) or any(of in self._names.lineage(each) for each in holders)

    def _members(self, of: Class, method: Method) -> list[Function]:
        owners = self._names.ancestors(of)
        if method.after:
            owners = owners[owners.index(method.after) + 1 :]
        if method.name.endswith("*"):
            named = (each for owner in owners for each in owner.methods if each.name.startswith(method.name[:-1]))
            return [each for each in named if self._registry.role(each) not in ("entry", "query")]
        for owner in owners:
            found = [
                owner.inner.get(id(each.node)) or self._names.meaning(each.plain_value(method.name) or each.node, owner)
                for each in owner.bindings.get(method.name, [])
            ]
            if functions := [each for each in found if isinstance(each, Function)]:
                return functions
        return []

"""Finds the workflows and steps of a build, parsing only the files that may define one."""

import re
from collections import Counter
from collections.abc import Iterator
from functools import cache, cached_property

from structure.common.errors import InputError
from structure.engines import TABLES, from_every_table
from structure.manifest import Unresolved
from structure.names.registry import Definition, Registration, Registry
from structure.names.scopes import Class, External, Function, Local, Meaning, Scope
from structure.syntax.node_types import Node
from structure.syntax.nodes import argument, callee, is_reference, last_name, walk


class Discovery:
    def __init__(self, registry: Registry) -> None:
        self.registry, self.names, self.types, self.tree = registry, registry.names, registry.types, registry.tree
        self.listings = cache(self._count_listings)
        self._listed_in = cache(_listed_in)

    def _files_using(self, seeds: list[str], role: str) -> list[str]:
        """The seeds, and the files that use a house decorator or alias defined in one."""
        files, names = list(seeds), set[str]()
        for path in files:
            module = self.names.module(path)
            for scope in (module, *(each for each in module.inner.values() if isinstance(each, Class))):
                for name, bindings in scope.bindings.items():
                    if name not in names and any(self._wraps(each.node, scope, role, names) for each in bindings):
                        names.add(name)
                        files += [each for each in dict.fromkeys(self._may_import(name)) if each not in files]
        return files

    def _may_import(self, name: str) -> list[str]:
        return [
            path
            for each in self.names.index.names_for(name)
            for path in self.names.index.mentioning(each, "at_import")
            if self.names.index.may_import(path, each) or self.tree.holds(path, f".{each}")
        ]

    def _wraps(self, binder: Node, scope: Scope, role: str, house_names: set[str]) -> bool:
        if binder["kind"] == "Import":
            member = binder.get("member")
            return member in house_names or (
                member in _LAST_NAMES[role] and self._has_role(self.names.imported(binder, scope), role)
            )
        if binder["kind"] == "ClassDef":
            return False
        inside = scope.inner.get(id(binder))
        nodes: list[tuple[Node, Scope]]
        if inside:
            nodes = [(node, where) for where in (inside, *inside.descendants()) for node in where.nodes]
        else:
            nodes = [(node, scope) for node in walk(binder)]

        def is_house_name(node: Node, where: Scope) -> bool:
            is_listed = node["kind"] == "Name" and node["id"] in house_names
            return is_listed and not isinstance(self.names.meaning(node, where), Local)

        return any(self._is_decorator(node, where, role) or is_house_name(node, where) for node, where in nodes)

    def _is_decorator(self, node: Node, scope: Scope, role: str) -> bool:
        return (
            is_reference(node)
            and last_name(node) in _LAST_NAMES[role]
            and self._has_role(self.types.target(node, scope), role)
        )

    def _has_role(self, target: Meaning, role: str) -> bool:
        return isinstance(target, External) and any(table.role_of(target.name) == role for table in TABLES.values())

    def _registered_in(self, files: list[str], role: str) -> Iterator[tuple[Definition, Registration]]:
        for path in files:
            module = self.names.module(path)
            for call in module.calls:
                self._register_by_call(call, module)
            for definition in module.descendants():
                if (found := self.registry.registration(definition)) and found.role == role:
                    yield definition, found

    def _register_by_call(self, node: Node, module: Scope) -> None:
        """`DBOS.workflow()(function)` and `workflow.defn(Class)`."""
        if (first := argument(node, 0, None)) and is_reference(first):
            decorator = node["func"] if node["func"]["kind"] == "Call" else node
            if self._is_decorator(callee(decorator), module, "workflow"):
                definition = self.names.meaning(first, module)
                if isinstance(definition, Function | Class) and definition.file == module.file:
                    self.registry.declare(definition, self.registry.applied(decorator, module, definition))

    @cached_property
    def _workflow_files(self) -> list[str]:
        tables = TABLES.values()
        found = (self.tree.containing(*table.workflow_marks, patterns=table.workflow_patterns) for table in tables)
        seeds = sorted({path for paths in found for path in paths})
        for path in seeds:
            if re.search(rf"(?m)^\s*@[\w.]*({'|'.join(_LAST_NAMES['workflow'])})\b", self.tree.text(path)):
                self.names.parsed(path)
        return self._files_using(seeds, "workflow")

    @cached_property
    def workflows(self) -> dict[Definition, Registration]:
        declared = {self._declared(each.target): each for each in self.tree.config.workflows}
        for definition, each in declared.items():
            if each.engine not in TABLES:
                raise InputError(
                    f"[tool.harvest-verify] declares {each.name} for an unknown engine. Use one of: "
                    f"{', '.join(TABLES)}."
                )
            self.registry.declare(definition, Registration(TABLES[each.engine], "workflow", each.name))
        files = list(dict.fromkeys([*self._workflow_files, *(each.file for each in declared)]))
        return dict(self._registered_in(files, "workflow"))

    def _declared(self, target: str) -> Definition:
        module, _, qualname = target.partition(":")
        found: Meaning = self.names.package(module, "") if module.strip(".") else None
        for part in qualname.split("."):
            found = self.names.attribute(found, part)
        if not isinstance(found, Function | Class):
            raise InputError(
                f"[tool.harvest-verify] declares {target}, which is not a function or class here. "
                "Write it as package.module:Name."
            )
        return found

    def unresolved(self) -> list[Unresolved]:
        places = [(each.file, each.line) for each, found in self.workflows.items() if found.name is None]
        for call, scope in self.names.calls_in(self._workflow_files):
            if id(call["func"]) not in self.registry.explained and self._is_decorator(call["func"], scope, "workflow"):
                places.append((scope.file, call["line"]))
        return [Unresolved(file=file, line=line) for file, line in sorted(set(places))]

    @cached_property
    def named_steps(self) -> dict[Definition, Registration]:
        """The steps that a string can name."""
        seeds = self.tree.containing(*from_every_table(lambda table: table.step_marks))
        steps = self._registered_in(self._files_using(seeds, "step"), "step")
        return {each: found for each, found in steps if found.table.steps_by_string}

    def _listing_files(self) -> list[str]:
        return self.tree.containing(
            *from_every_table(lambda table: table.listing_marks),
            patterns=from_every_table(lambda table: table.listing_patterns),
        )

    def _count_listings(self, name: str) -> int:
        """How often it is the last name of an element, in the modules that may build a worker's list of activities."""
        element = re.compile(rf"{name}(?<!\w{name})\s*[,#()\]}}]")
        paths = [path for path in self._listing_files() if element.search(self.tree.text(path))]
        return sum(self._listed_in(module)[name] for module in self.names.modules_at(paths))


def _listed_in(module: Scope) -> Counter[str]:
    names = Counter[str]()
    for node in walk(module.node):
        is_append = node["kind"] == "Call" and last_name(node["func"]) == "append"
        elements = [each["value"] for each in node.get("args", [])] if is_append else node.get("elements", [])
        names.update(last_name(callee(each)) for each in elements)
    return names


_LAST_NAMES = {
    role: {
        name.rpartition(".")[2] for table in TABLES.values() for name, each in table.decorators.items() if each == role
    }
    for role in ("workflow", "step")
}

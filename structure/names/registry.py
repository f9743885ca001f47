"""Which definitions the engines register, under which names, through whatever decorators."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache, cached_property

from structure.common.errors import InputError
from structure.engines import TABLES
from structure.engines.table import EngineTable
from structure.manifest import Unresolved
from structure.names.inference import Inference
from structure.names.scopes import Class, External, Function, Local, Meaning, Scope, Value
from structure.source.outline import STAR
from structure.source.tree import Tree
from structure.syntax.nodes import Node, argument, callee, decorators, last_name, walk

DYNAMIC = "*"
Definition = Function | Class


@dataclass(frozen=True)
class Registration:
    table: EngineTable
    role: str
    name: str | None  # None where the source does not show it


def _is_reference(node: Node) -> bool:
    return node["kind"] in ("Name", "Attribute")


class Registry(Inference):
    def __init__(self, tree: Tree) -> None:
        super().__init__(tree)
        self._registrations: dict[Definition, Registration | None] = {}
        self.listings = cache(self._count_listings)
        self._listed_in = cache(_listed_in)
        self._explained: set[int] = set()  # mentions of a decorator that led to a definition

    def registration(self, definition: Definition) -> Registration | None:
        if definition not in self._registrations:
            self._registrations[definition] = None
            found = [
                each
                for node in decorators(definition.node)
                if (each := self.applied(node, definition.parent, definition)) and each.role != "neutral"
            ]
            self._registrations[definition] = found[0] if found else None
        return self._registrations[definition]

    def role(self, meaning: Meaning) -> str | None:
        found = self.registration(meaning) if isinstance(meaning, Function | Class) else None
        return found.role if found else None

    def recorded_name(self, definition: Definition) -> str | None:
        found = self.registration(definition)
        return found.name if found else None

    def applied(
        self,
        decorator: Node,
        scope: Scope,
        to: Definition,
        outer: tuple[Node, Scope] | None = None,
        given: dict[Local, str] | None = None,
        depth: int = 0,
    ) -> Registration | None:
        """What `@decorator` registers. `outer` is the call of the house decorator that holds this one."""
        reference = callee(decorator)
        target = self.target(reference, scope)
        if isinstance(target, External):
            for table in TABLES.values():
                if role := table.role_of(target.name):
                    self._explained.add(id(reference))
                    return Registration(table, role, self._name(table, to, decorator, scope, outer, given or {}))
        if depth > 3:
            return None
        if isinstance(target, Value) and (made := target.expression) and made["kind"] == "Call":
            if last_name(made["func"]) == "partial" and (inner := argument(made, 0, None)):
                made = {**made, "func": inner, "args": made["args"][1:] + decorator.get("args", [])}
            return self.applied(made, target.scope, to, outer, given, depth + 1)
        if isinstance(target, Function) and target is not to:
            bound = self._bind(target, decorator, scope, to, given or {})
            for mention, where in self._mentions(target):
                if depth < 1 or isinstance(self.target(callee(mention), where), External):
                    found = self.applied(mention, where, to, (decorator, scope), bound, depth + 1)
                    if found and found.role != "neutral":
                        return found
        return None

    def _mentions(self, function: Function) -> Iterator[tuple[Node, Scope]]:
        """What a house decorator calls or decorates with."""
        for scope in (function, *function.descendants()):
            for node in scope.nodes:
                if node["kind"] == "Call" and _is_reference(node["func"]):
                    yield node, scope
                elif node["kind"] == "Decorator" and _is_reference(node["decorator"]):
                    yield node["decorator"], scope

    def _bind(
        self, house: Function, call: Node, scope: Scope, to: Definition, given: dict[Local, str]
    ) -> dict[Local, str]:
        bound = {}
        for position, parameter in enumerate(house.parameters[bool(house.receiver) :]):
            passed = argument(call, position, parameter["name"])
            value, where = (passed, scope) if passed else (parameter.get("default"), house.parent)
            if (
                value
                and (text := "" if value.get("value") == "None" else self.text_of(value, where, given)) is not None
            ):
                bound[Local(house, parameter["name"])] = text
        return bound

    def _name(
        self,
        table: EngineTable,
        to: Definition,
        decorator: Node,
        scope: Scope,
        outer: tuple[Node, Scope] | None,
        given: dict[Local, str],
    ) -> str | None:
        if (argument(decorator, None, "dynamic") or {}).get("value") == "True":
            return DYNAMIC
        default = to.qualname if table.objects_travel else to.name
        name = argument(decorator, None, "name")
        if name is None and outer and any(each.get("star") == "**" for each in decorator.get("args", [])):
            name, scope = argument(outer[0], None, "name"), outer[1]
        if name is None or name.get("value") == "None":
            return default
        text = self.text_of(self._with_own_name(name, scope, to), scope, given)
        return None if text is None else text or default

    def _with_own_name(self, node: Node, scope: Scope, to: Definition) -> Node:
        """Inside a house decorator, `func.__name__` is the decorated definition's."""
        if node.get("attr") in ("__name__", "__qualname__") and isinstance(self.meaning(node["value"], scope), Local):
            return {"kind": "Const", "text": to.name if node["attr"] == "__name__" else to.qualname}

        def convert(value: object) -> object:
            if isinstance(value, list):
                return [convert(each) for each in value]
            return self._with_own_name(value, scope, to) if isinstance(value, dict) else value

        return {field: convert(value) for field, value in node.items()}

    def _files_using(self, seeds: list[str], role: str) -> list[str]:
        """The seeds, and the files that use a house decorator or alias defined in one."""
        files, names = list(seeds), set[str]()
        self.modules_at(seeds)
        for path in files:
            module = self.module(path)
            for scope in (module, *(each for each in module.inner.values() if isinstance(each, Class))):
                for name, bindings in scope.bindings.items():
                    if name not in names and any(self._wraps(each.node, scope, role, names) for each in bindings):
                        names.add(name)
                        users = [each for each in dict.fromkeys(self._may_import(name)) if each not in files]
                        self.expect(users)
                        files += users
        return files

    def _may_import(self, name: str) -> list[str]:
        return [
            path
            for each in self.tree.names_for(name)
            for path in self.tree.mentioning(each, "at_import")
            if self.tree.imported_names(path) & {each, STAR} or self.tree.holds(path, f".{each}")
        ]

    def _wraps(self, binder: Node, scope: Scope, role: str, house_names: set[str]) -> bool:
        if binder["kind"] == "Import":
            return (
                binder.get("member") in house_names or self._has_role(self.imported(binder, scope), role)
                if (binder.get("member") in {"defn", *house_names})
                else False
            )
        if binder["kind"] == "ClassDef":
            return False
        inside = scope.inner.get(id(binder))
        scopes = (
            [(each, each.nodes) for each in (inside, *inside.descendants())]
            if inside
            else [(scope, list(walk(binder)))]
        )
        return any(
            self._is_decorator(node, where, role)
            or (
                node["kind"] == "Name"
                and node["id"] in house_names
                and not isinstance(self.meaning(node, where), Local)
            )
            for where, nodes in scopes
            for node in nodes
        )

    def _is_decorator(self, node: Node, scope: Scope, role: str) -> bool:
        return (
            _is_reference(node)
            and last_name(node) in _LAST_NAMES[role]
            and self._has_role(self.target(node, scope), role)
        )

    def _has_role(self, target: Meaning, role: str) -> bool:
        return isinstance(target, External) and any(table.role_of(target.name) == role for table in TABLES.values())

    def _registered_in(self, files: list[str], role: str) -> Iterator[tuple[Definition, Registration]]:
        for path in files:
            module = self.module(path)
            for node in module.nodes:
                self._register_by_call(node, module)
            for definition in module.descendants():
                if (found := self.registration(definition)) and found.role == role:
                    yield definition, found

    def _register_by_call(self, node: Node, module: Scope) -> None:
        """`DBOS.workflow()(function)` and `workflow.defn(Class)`."""
        if node["kind"] == "Call" and (first := argument(node, 0, None)) and _is_reference(first):
            decorator = node["func"] if node["func"]["kind"] == "Call" else node
            if self._is_decorator(callee(decorator), module, "workflow"):
                definition = self.meaning(first, module)
                if isinstance(definition, Function | Class) and definition.file == module.file:
                    self._registrations[definition] = self.applied(decorator, module, definition)

    @cached_property
    def _workflow_files(self) -> list[str]:
        seeds = sorted(
            {
                path
                for table in TABLES.values()
                for path in self.tree.containing(*table.workflow_marks, patterns=table.workflow_patterns)
            }
        )
        self.modules_at(seeds)
        for path in seeds:
            if re.search(r"(?m)^\s*@[\w.]*(defn|workflow)\b", self.tree.text(path)):
                self.parsed(path)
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
            self.registration(definition)
            self._registrations[definition] = Registration(TABLES[each.engine], "workflow", each.name)
        files = list(dict.fromkeys([*self._workflow_files, *(each.file for each in declared)]))
        return dict(self._registered_in(files, "workflow"))

    def _declared(self, target: str) -> Definition:
        module, _, qualname = target.partition(":")
        found: Meaning = self.package(module, "") if module.strip(".") else None
        for part in qualname.split("."):
            found = self.attribute(found, part)
        if not isinstance(found, Function | Class):
            raise InputError(
                f"[tool.harvest-verify] declares {target}, which is not a function or class here. "
                "Write it as package.module:Name."
            )
        return found

    def unresolved(self) -> list[Unresolved]:
        places = [(each.file, each.line) for each, found in self.workflows.items() if found.name is None]
        for path in self._workflow_files:
            module = self.module(path)
            places += [
                (path, node["line"])
                for scope in (module, *module.descendants())
                for node in scope.nodes
                if node["kind"] == "Call"
                and id(node["func"]) not in self._explained
                and self._is_decorator(node["func"], scope, "workflow")
            ]
        return [Unresolved(file=file, line=line) for file, line in sorted(set(places))]

    def step_files(self) -> list[str]:
        return self.tree.containing(*(mark for table in TABLES.values() for mark in table.step_marks))

    @cached_property
    def named_steps(self) -> dict[Definition, Registration]:
        """The steps that a string can name."""
        return {
            each: found
            for each, found in self._registered_in(self._files_using(self.step_files(), "step"), "step")
            if found.table.step_marks
        }

    def listing_files(self) -> list[str]:
        marks = ("ctivities", "CTIVITIES")
        assignments = (rf"{mark}\w*(:[^=\n]+)? *\+?= *[\[(]" for mark in marks)
        return self.tree.containing(*marks, patterns=(r"Worker\((?<!\wWorker\()", "UpgradeCheck", *assignments))

    def _count_listings(self, name: str) -> int:
        """How often it is the last name of an element, in files that may build a worker's list of activities."""
        element = re.compile(rf"{name}(?<!\w{name})\s*[,#()\]}}]")
        modules = self.modules_at([path for path in self.listing_files() if element.search(self.tree.text(path))])
        return sum(self._listed_in(module)[name] for module in modules)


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

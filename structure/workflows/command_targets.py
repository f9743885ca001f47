"""The steps, activities and workflows that a command can name."""

from typing import Protocol

from structure.digests.commands import Name
from structure.digests.definitions import Data, Definitions
from structure.digests.normal_form import Interface, Issues, Method, Use
from structure.engines.table import CommandForm
from structure.names.registry import DYNAMIC, Definition
from structure.names.scopes import Class, Function, Local
from structure.syntax.nodes import argument, has_star
from structure.workflows.edges import Child, Edge, Emits
from structure.workflows.entry_points import Entries
from structure.workflows.payload_classes import built_by_step, message_at, sent_on
from structure.workflows.receivers import Receivers


class Graph(Protocol):
    """The call graph that is being grown."""

    definition: Definition
    entries: Entries
    receivers: Receivers

    def read(self, slot: str, use: Use, data: Data) -> list[Edge]: ...

    def can_conclude(self) -> bool: ...

    def guess_callers(self, function: Function) -> list[Use]: ...


class CommandTargets:
    def __init__(self, definitions: Definitions, graph: Graph) -> None:
        self._definitions, self._graph = definitions, graph
        self._registry, self._table = definitions.registry, definitions.table
        self._steps_seen: set[Function] = set()
        self._topics_seen: set[str | None] = set()

    def step(self, slot: str, use: Use, form: CommandForm, step: Function | Class) -> list[Edge]:
        name = self._registry.recorded_name(step)
        emits = Edge(slot, use, Emits(form, name, step if isinstance(step, Function) else None))
        function = self._registry.names.attribute(step, "__call__") if isinstance(step, Class) else step
        if not isinstance(function, Function):
            return [emits]
        self._add_results_of(function)
        return [emits, *self._graph.read(f"{slot}.{name}", use, Interface(function))]

    def child(self, slot: str, use: Use, form: CommandForm, workflow: Definition) -> list[Edge]:
        name = self._registry.recorded_name(workflow)
        edges = [Edge(slot, use, Emits(form, name)), Edge(slot, use, Child(workflow))]
        methods = self._registry.names.methods_of(workflow) if isinstance(workflow, Class) else []
        entries = (each for each in methods if self._registry.role(each) == "entry")
        if entry := workflow if isinstance(workflow, Function) else next(entries, None):
            self._add_results_of(entry)
            if self._table.reads_annotations:
                edges += self._graph.read(f"{slot}.{name}", use, Interface(entry))
        return edges

    def _add_results_of(self, function: Function) -> None:
        if self._table.objects_travel and function not in self._steps_seen:
            self._steps_seen.add(function)
            self._graph.receivers.add_payload_classes(built_by_step(self._registry, function))

    def command(self, slot: str, use: Use, command: Issues) -> list[Edge]:
        form = command.form
        if form.topic and command.topic not in self._topics_seen:
            self._topics_seen.add(command.topic)
            self._graph.receivers.add_payload_classes(sent_on(self._registry, self._table, command.topic))
        if form.topic and self._table.objects_travel:
            self._graph.receivers.add_payload_classes(message_at(self._definitions.lowering, use).classes)
        names = [name for each in command.names for name in self._passed_for(each, 0)]
        if form.kind == "continue_as_new" and not names:
            names = [self._graph.definition]
        if not command.names and not names:
            return [Edge(slot, use, Emits(form, form.key, topic=command.topic))]
        return [edge for name in names for edge in self._named(slot, use, form, name)]

    def _named(self, slot: str, use: Use, form: CommandForm, name: Name) -> list[Edge]:
        starts_workflow = form.kind in ("child", "continue_as_new")
        if isinstance(name, Function | Class):
            role = self._registry.role(name)
            if role == "step":
                return self.step(slot, use, form, name)
            workflow = name.parent if role == "entry" else name
            return self.child(slot, use, form, workflow) if isinstance(workflow, Function | Class) else []
        key = form.prefix + name if isinstance(name, str) else None
        if form.inline:
            code = use.call and form.named_by and argument(use.call, *form.named_by)
            step = self._registry.types.target(code, use.scope) if code else None
            if isinstance(step, Function):
                self._graph.receivers.add_payload_classes(built_by_step(self._registry, step))
        if form.inline or not (starts_workflow or form.payload_only):
            return [Edge(slot, use, Emits(form, key))]
        known = self._definitions.discovery.workflows if starts_workflow else self._definitions.discovery.named_steps
        matches = [
            each
            for each, found in known.items()
            if found.table is self._table and (key is None or found.name in (key, DYNAMIC))
        ]
        if key is None and not self._graph.can_conclude():
            matches = []
        edges_to = self.child if starts_workflow else self.step
        edges = [edge for each in self._nearest(matches, use, key) for edge in edges_to(slot, use, form, each)]
        step = next((edge.target.step for edge in edges if isinstance(edge.target, Emits) and key), None)
        others = [edge for edge in edges if not isinstance(edge.target, Emits)]
        return [Edge(slot, use, Emits(form, key, step)), *others]

    def _nearest(self, matches: list[Definition], use: Use, key: str | None) -> list[Definition]:
        """In a tree of several applications, a name means the one in the same application."""
        modules = self._registry.names.modules

        def application(file: str) -> tuple[str, str]:
            return modules.package_of(file), modules.source_root(file)

        near = [each for each in matches if application(each.file) == application(use.scope.file)]
        return sorted((key and near) or matches, key=lambda each: (each.name, each.file))

    def _passed_for(self, name: Name, depth: int) -> list[Name]:
        """A name that is a parameter is whatever the callers pass."""
        if not isinstance(name, Local):
            return [name]
        function, passed = name.function, list[Name]()
        position = [each["parameter"] for each in function.parameters].index(name.name)
        for use in self._graph.guess_callers(function):
            through_instance = bool(function.receiver) and isinstance(use.target, Method)
            given = use.call and argument(use.call, position - through_instance, name.name)
            default = None if not use.call or has_star(use.call) else function.parameters[position].get("default")
            node, scope = (given, use.scope) if given else (default, function.parent)
            options = self._definitions.commands.names(node, scope) if node and depth < 4 else [None]
            passed += [each for option in options for each in self._passed_for(option, depth + 1)]
        is_an_entry = function in (self._graph.entries.root, *self._graph.entries.handlers.values())
        return passed if passed and not is_an_entry else [None]

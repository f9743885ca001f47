"""Everything that one workflow can reach, found by following uses until nothing new is held."""

from collections import defaultdict
from dataclasses import dataclass

from structure.digests.closures import Closures
from structure.digests.commands import WAIT, Commands, Name
from structure.digests.definitions import Data
from structure.digests.library_state import LibrarySettings
from structure.digests.normal_form import Interface, Issues, Method, NormalForm, Opaque, Use
from structure.engines.table import CommandForm
from structure.names.registry import DYNAMIC, Definition
from structure.names.scopes import Class, Function, Local, Package, Unit
from structure.syntax.nodes import argument
from structure.workflows.entry_points import Entries
from structure.workflows.payload_classes import built_by_step, sent_on, started_with
from structure.workflows.receivers import Receivers
from structure.workflows.worker_settings import WorkerSettings


@dataclass(frozen=True)
class Child:
    workflow: Definition


@dataclass(frozen=True)
class Reads:
    data: Data


@dataclass(frozen=True)
class Emits:
    form: CommandForm
    key: str | None
    step: Function | None = None
    topic: str | None = None


Code = Function | Class | Child | Opaque


@dataclass
class Edge:
    """A use, resolved. Edges of one slot are the alternatives at one site."""

    slot: str
    use: Use
    target: Code | Reads | Emits


class CallGraph:
    def __init__(
        self,
        closures: Closures,
        libraries: LibrarySettings,
        definition: Definition,
        entries: Entries,
        worker: WorkerSettings,
    ) -> None:
        self.closures, self.libraries, self.definitions = closures, libraries, (definitions := closures.definitions)
        self.definition, self.entries, self.worker = definition, entries, worker
        self.registry, self.table = definitions.registry, definitions.table
        self.receivers = Receivers(definitions)
        self.edges: dict[Code, list[Edge]] = {}
        self.settings: list[NormalForm] = []  # what sets the workflow up, besides the values that it reads
        self.setting: list[Edge] = []
        self.data: dict[Data, None] = {}
        self.forms_read: dict[int, NormalForm] = {}
        self.callers: dict[Function, list[Use]] = {}
        self._own_classes = self.registry.names.ancestors(entries.owner) if entries.owner else []
        self._reading: list[Data] = []
        self._steps_seen: set[Function] = set()
        self._topics_seen: set[str | None] = set()
        self._links: dict[tuple[int, int], list[Edge]] = {}
        self._guesses = 0  # answers that a later pass may change
        self._is_settled = False  # the callers and the held classes are known, so what is still unknown is really so
        for each in started_with(definitions, entries.root) if self.table.objects_travel else ():
            self.receivers.add_payload_class(each)
        self._grow()
        self._is_settled = True
        self._grow()

    def _grow(self) -> None:
        entries, size = self.entries, None
        starts = [
            entries.root,
            entries.constructor,
            *entries.handlers.values(),
            entries.owner,
            *self.worker.roots,
        ]
        while size != (
            size := (len(self.receivers.classes), len(self.receivers.arriving), len(self.edges), len(self.forms_read))
        ):
            self.edges = {}
            self.settings = [
                *filter(None, [entries.setting]),
                *self.libraries.read_by(self.forms_read.values()),
            ]
            self.setting = [
                Edge(f"{index}.{edge.slot}", edge.use, edge.target)
                for index, normal in enumerate(self.settings)
                for edge in self.link(normal)
            ]
            callers = defaultdict(list)
            pending: list[Code] = [
                *filter(None, starts),
                *self.receivers.arriving,
                *(edge.target for edge in self.setting if isinstance(edge.target, Code)),
            ]
            for code in pending:
                if code not in self.edges:
                    self.edges[code] = self._edges_of(code)
                    pending += [edge.target for edge in self.edges[code] if isinstance(edge.target, Code)]
                    for edge in self.edges[code]:
                        if isinstance(edge.target, Function):
                            callers[edge.target].append(edge.use)
            self.callers = dict(callers)

    def _edges_of(self, code: Code) -> list[Edge]:
        if isinstance(code, Function):
            edges = self.link(self.definitions.body(code))
            # A function that runs only at import is covered by the value that it computes.
            at_import = all(use.at_import for use in self.callers.get(code) or [Use(code, code, 0)])
            if self.closures.files_read_by(code) is None and not at_import:
                edges.append(Edge("file", Use(code, code, code.line), Opaque("data-file")))
            return edges
        if isinstance(code, Class):
            self.receivers.hold(code)
            has_own_constructor = self.entries.constructor and code in self._own_classes
            return [
                *self._read("", Use(code, code, code.line), code),
                *(
                    Edge(each.name, Use(each, code, each.line, in_loop=True), each)
                    for each in self.definitions.implicit_methods(code)
                    if not (has_own_constructor and each.name == "__init__")
                ),
            ]
        members = self.behind(code) if isinstance(code, Opaque) else None
        return [
            edge
            for name, each in (members or {}).items()
            for edge in self._resolve(name, Use(each, self.entries.root, each.line, in_loop=True))
        ]

    def behind(self, boundary: Opaque) -> dict[str, Unit] | None:
        """The definitions that a boundary reaches. None where it reaches whole folders."""
        reach = boundary.reach
        if isinstance(reach, Method):
            return {each.qualname: each for each in self.receivers.methods(reach)}
        if not isinstance(reach, Package) or not all(
            f"{place}.py" in self.registry.tree.paths for place in reach.places
        ):
            return None
        return {
            name: found
            for module in self.registry.names.modules_of(reach)
            for name in sorted(module.bindings)
            if isinstance(found := self.registry.names.member(module, name), Unit)
        }

    def link(self, normal: NormalForm) -> list[Edge]:
        """The edges stand until another class is held, unless they rest on a guess."""
        self._note(normal)
        key, guesses = (id(normal), len(self.receivers.classes)), self._guesses
        edges = self._links.get(key)
        if edges is None:
            edges = [edge for slot, use in enumerate(normal.uses) for edge in self._resolve(str(slot), use)]
            if guesses == self._guesses:
                self._links[key] = edges
        return list(edges)

    def _can_conclude(self) -> bool:
        self._guesses += not self._is_settled
        return self._is_settled

    def _note(self, normal: NormalForm) -> None:
        if id(normal) not in self.forms_read:
            self.forms_read[id(normal)] = normal
            for each in normal.annotated:
                (self.receivers.add_payload_class if self.table.objects_travel else self.receivers.hold)(each)

    def _resolve(self, slot: str, use: Use) -> list[Edge]:
        target = use.target
        if isinstance(target, Method):
            if self.table.objects_travel and self._can_conclude():
                self.receivers.find_by_method(target)
            methods = self.receivers.methods(target)
            if use.awaited and not methods and target.name not in self.table.methods:
                return [Edge(slot, use, Emits(WAIT.form, None))]
            return [edge for each in methods for edge in self._function(slot, use, each)]
        if isinstance(target, Issues):
            return self._command(slot, use, target)
        if isinstance(target, Function):
            return self._function(slot, use, target)
        use = use.repeated()
        if isinstance(target, Opaque):
            return [Edge(slot, use, target)]
        if isinstance(target, Class):
            is_other_workflow = self.registry.role(target) == "workflow" and target not in self._own_classes
            return (
                [Edge(slot, use, Child(target))]
                if is_other_workflow
                else [Edge(slot, use, target), Edge(slot, use, Reads(target))]
            )
        return self._read(slot, use, target)

    def _read(self, slot: str, use: Use, data: Data) -> list[Edge]:
        closure = self.closures.of(data)
        if data not in self.data:
            for member in closure.members:
                self.data[member] = None
                self._note(self.definitions.data(member))
        edges = [Edge(slot, use, Reads(data))]
        if data not in self._reading:
            self._reading.append(data)
            for index, inner in enumerate(closure.uses):
                edges += self._resolve(f"{slot}.{index}", inner._replace(feeds=use.feeds, line=use.line))
            self._reading.pop()
        return edges

    def _function(self, slot: str, use: Use, function: Function) -> list[Edge]:
        found = self.registry.registration(function)
        if not use.call or function.is_generator:
            use = use.repeated()
        if found and found.role == "step" and (self.table.steps_are_calls or not use.call):
            return self._step(slot, use, CommandForm(self.table.step_kind), function)
        if found and found.role == "workflow":
            also = [Edge(slot, use, Emits(form, form.key)) for form in self.table.direct_child]
            return [*self._child(slot, use, CommandForm("child"), function), *also]
        if (
            found
            and found.role == "entry"
            and not use.call
            and isinstance(function.parent, Class)
            and function.parent not in self._own_classes
        ):
            return self._child(slot, use, CommandForm("child"), function.parent)
        is_detached = function.node.get("asynchronous") and not use.awaited  # gather or a task may take its error
        return [Edge(slot, use._replace(caught=True) if is_detached else use, function)]

    def _step(self, slot: str, use: Use, form: CommandForm, step: Function | Class) -> list[Edge]:
        name = self.registry.recorded_name(step)
        emits = Edge(slot, use, Emits(form, name, step if isinstance(step, Function) else None))
        function = self.registry.names.attribute(step, "__call__") if isinstance(step, Class) else step
        if not isinstance(function, Function):
            return [emits]
        if self.table.objects_travel and function not in self._steps_seen:
            self._steps_seen.add(function)
            for each in built_by_step(self.registry, function):
                self.receivers.add_payload_class(each)
        return [emits, *self._read(f"{slot}.{name}", use, Interface(function))]

    def _child(self, slot: str, use: Use, form: CommandForm, workflow: Definition) -> list[Edge]:
        name = self.registry.recorded_name(workflow)
        edges = [Edge(slot, use, Emits(form, name)), Edge(slot, use, Child(workflow))]
        entry = (
            workflow
            if isinstance(workflow, Function)
            else next(
                (
                    each
                    for owner in self.registry.names.ancestors(workflow)
                    for each in owner.methods
                    if self.registry.role(each) == "entry"
                ),
                None,
            )
        )
        if entry and self.table.objects_travel and entry not in self._steps_seen:
            self._steps_seen.add(entry)
            for each in built_by_step(self.registry, entry):
                self.receivers.add_payload_class(each)
        return edges + (
            self._read(f"{slot}.{name}", use, Interface(entry)) if entry and self.table.reads_annotations else []
        )

    def _command(self, slot: str, use: Use, command: Issues) -> list[Edge]:
        form = command.form
        if form.topic and command.topic not in self._topics_seen:
            self._topics_seen.add(command.topic)
            for each in sent_on(self.definitions, command.topic):
                self.receivers.add_payload_class(each)
        names = [name for each in command.names for name in self._passed_for(each, 0)]
        if form.kind == "continue_as_new" and not names:
            names = [self.definition]
        if not command.names and not names:
            return [Edge(slot, use, Emits(form, form.key, topic=command.topic))]
        return [edge for name in names for edge in self._named(slot, use, form, name)]

    def _named(self, slot: str, use: Use, form: CommandForm, name: Name) -> list[Edge]:
        starts_workflow = form.kind in ("child", "continue_as_new")
        if isinstance(name, Function | Class):
            role = self.registry.role(name)
            if role == "step":
                return self._step(slot, use, form, name)
            workflow = name.parent if role == "entry" else name
            return self._child(slot, use, form, workflow) if isinstance(workflow, Function | Class) else []
        key = form.prefix + name if isinstance(name, str) else None
        if form.inline:
            code = use.call and form.named_by and argument(use.call, *form.named_by)
            step = self.registry.types.target(code, use.scope) if code else None
            for each in built_by_step(self.registry, step) if isinstance(step, Function) else []:
                self.receivers.add_payload_class(each)
        if form.inline or not (starts_workflow or form.payload_only):
            return [Edge(slot, use, Emits(form, key))]
        known = self.definitions.discovery.workflows if starts_workflow else self.definitions.discovery.named_steps
        matches = [
            each
            for each, found in known.items()
            if found.table is self.table and (key is None or found.name in (key, DYNAMIC))
        ]
        if key is None and not self._can_conclude():
            matches = []
        edges = [
            edge
            for each in self._nearest(matches, use, key)
            for edge in (self._child if starts_workflow else self._step)(slot, use, form, each)
        ]
        step = next((edge.target.step for edge in edges if isinstance(edge.target, Emits) and key), None)
        return [
            Edge(slot, use, Emits(form, key, step)),
            *(edge for edge in edges if not isinstance(edge.target, Emits)),
        ]

    def _nearest(self, matches: list[Definition], use: Use, key: str | None) -> list[Definition]:
        """In a tree of several applications, a name means the one in the same application."""
        application = (
            use.scope.module.qualname.partition(".")[0],
            self.registry.names.modules.source_root(use.scope.file),
        )
        near = [
            each
            for each in matches
            if (each.module.qualname.partition(".")[0], self.registry.names.modules.source_root(each.file))
            == application
        ]
        return sorted((key and near) or matches, key=lambda each: (each.name, each.file))

    def _passed_for(self, name: Name, depth: int) -> list[Name]:
        """A name that is a parameter is whatever the callers pass."""
        if not isinstance(name, Local):
            return [name]
        self._guesses += 1  # the callers are those of the last pass
        function, passed = name.function, list[Name]()
        position = [each["parameter"] for each in function.parameters].index(name.name)
        for use in self.callers.get(function, []):
            through_instance = bool(function.receiver) and isinstance(use.target, Method)
            given = use.call and argument(use.call, position - through_instance, name.name)
            is_starred = use.call and any("star" in each for each in use.call.get("args", []))
            default = None if is_starred or not use.call else function.parameters[position].get("default")
            node, scope = (given, use.scope) if given else (default, function.parent)
            options = Commands(self.registry, self.table).names(node, scope) if node and depth < 4 else [None]
            passed += [each for option in options for each in self._passed_for(option, depth + 1)]
        return passed if passed and function not in (self.entries.root, *self.entries.handlers.values()) else [None]

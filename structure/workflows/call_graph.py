"""Everything that one workflow can reach, found by following uses until nothing new is held."""

from collections import defaultdict

from structure.digests.boundaries import DATA_FILE
from structure.digests.closures import Closures
from structure.digests.commands import WAIT
from structure.digests.definitions import Data
from structure.digests.log_hooks import LogHooks
from structure.digests.normal_form import Issues, Method, NormalForm, Opaque, Use
from structure.engines.table import CommandForm
from structure.names.registry import Definition
from structure.names.scopes import Class, Function, Package, Scope, Unit, Value
from structure.syntax.nodes import callee, decorators
from structure.workflows.command_targets import CommandTargets
from structure.workflows.edges import Child, Code, Edge, Emits, Reads
from structure.workflows.entry_points import Entries
from structure.workflows.payload_classes import started_with
from structure.workflows.receivers import Receivers
from structure.workflows.worker_settings import WorkerSettings

MOST_BODIES, MOST_IF_WIDE = 1500, 100


class TooWide(Exception):
    """The graph is so large that one boundary for the whole build says as much."""


def _returns_a_function(edge: Edge) -> bool:
    return (
        isinstance(edge.target, Function)
        and edge.use.fate == "returned"
        and edge.use.target is edge.target
        and not edge.use.call
    )


class CallGraph:
    def __init__(
        self,
        closures: Closures,
        definition: Definition,
        entries: Entries,
        worker: WorkerSettings,
        log_hooks: LogHooks,
        *,
        is_wide: bool = False,
    ) -> None:
        """A wide graph follows only what is surely called, and only so far. Any other may raise TooWide."""
        self.is_wide, self.log_hooks = is_wide, log_hooks
        self.closures, self.definitions = closures, (definitions := closures.definitions)
        self.definition, self.entries, self.worker = definition, entries, worker
        self.registry, self.table = definitions.registry, definitions.table
        self.receivers, self._finds_payloads = Receivers(definitions), self.table.objects_travel and not is_wide
        self._is_sure = True  # no method has been found by its name alone
        self.edges: dict[Code, list[Edge]] = {}
        self.setting: list[Edge] = []
        self.data: dict[Data, None] = {}
        self.forms_read: dict[int, NormalForm] = {}
        self.callers: dict[Function, list[Use]] = {}
        self._own_classes = self.registry.names.ancestors(entries.owner) if entries.owner else []
        self.receivers.keeps_to_itself = self._own_classes if self.table.has_own_instance else []
        self._reading: list[Data] = []
        self._targets = CommandTargets(definitions, self)
        self._links: dict[tuple[int, int, bool], list[Edge]] = {}
        self._guesses = 0  # answers that a later pass may change
        self._is_settled = False  # the callers and the held classes are known, so what is still unknown is really so
        if self._finds_payloads:
            self.receivers.add_payload_classes(started_with(definitions.lowering, entries.root))
        self._grow()
        self._is_settled = True
        self._grow()

    def _grow(self) -> None:
        entries, size = self.entries, None
        starts = [entries.root, entries.constructor, *entries.handlers.values(), entries.owner, *self.worker.roots]
        held, arriving = self.receivers.classes, self.receivers.arriving
        while size != (
            size := (
                len(held),
                len(arriving),
                len(self.receivers.keeps_to_itself),
                len(self.edges),
                sum(map(len, self.edges.values())),
                len(self.forms_read),
            )
        ):
            self.edges = {}
            self.setting = self.link(entries.setting) if entries.setting else []
            callers = defaultdict(list)
            self._starts: list[Code] = [
                *filter(None, starts),
                *self.receivers.arriving,
                *(edge.target for edge in self.setting if isinstance(edge.target, Code)),
            ]
            pending = list(self._starts)
            for code in pending:
                if len(self.edges) > MOST_BODIES and not (self._is_sure or self.is_wide):
                    raise TooWide
                if code not in self.edges and not (self.is_wide and len(self.edges) >= max(MOST_IF_WIDE, len(starts))):
                    self.edges[code] = self._edges_of(code)
                    pending += [edge.target for edge in self.edges[code] if isinstance(edge.target, Code)]
                    for edge in self.edges[code]:
                        if isinstance(edge.target, Function):
                            callers[edge.target].append(edge.use)
            self.callers = dict(callers)

    def _edges_of(self, code: Code) -> list[Edge]:
        if isinstance(code, Function):
            if self._is_in_its_class(code) and (self.definitions.body(code).passes_self or self._is_wrapped(code)):
                self.receivers.hand_on_the_instance()
            edges = self.link(self.definitions.body(code))
            if any(map(_returns_a_function, edges)) and self.is_only_tested(code):
                edges = [each for each in edges if not _returns_a_function(each)]
            # A function that runs only at import is covered by the value that it computes.
            at_import = all(use.at_import for use in self.callers.get(code) or [Use(code, code, 0)])
            if self.closures.files_read_by(code) is None and not at_import:
                edges.append(Edge("file", Use(code, code, code.line), Opaque(DATA_FILE)))
            return edges
        if isinstance(code, Class):
            self.receivers.hold(code)
            has_own_constructor = self.entries.constructor and code in self._own_classes
            edges = self.read("", Use(code, code, code.line), code)
            for each in self.definitions.implicit_methods(code):
                if not (has_own_constructor and each.name == "__init__"):
                    edges.append(Edge(each.name, Use(each, code, each.line, in_loop=True), each))
            return edges
        members = self.behind(code) if isinstance(code, Opaque) else None
        return [
            edge
            for name, each in (members or {}).items()
            for edge in self._resolve(name, Use(each, self.entries.root, each.line, in_loop=True))
        ]

    def _is_wrapped(self, method: Function) -> bool:
        applied = (self.registry.names.meaning(callee(each), method.parent) for each in decorators(method.node))
        return any(isinstance(each, Unit) for each in applied)

    def _is_in_its_class(self, scope: Scope | None) -> bool:
        return bool(scope and (scope in self._own_classes or self._is_in_its_class(scope.parent)))

    def is_only_tested(self, function: Scope, depth: int = 0) -> bool:
        """Whether no caller does more with its result than test it, as far as the last pass found callers."""
        if not isinstance(function, Function) or function.node.get("decorators") or function.is_generator or depth > 3:
            return False
        if function in self._starts or (self._is_settled and function not in self.callers):
            return False
        return all(
            use.call
            and (use.fate == "tested" or (use.fate == "returned" and self.is_only_tested(use.scope, depth + 1)))
            for use in self.callers.get(function, [])
        )

    def behind(self, boundary: Opaque) -> dict[str, Unit] | None:
        """The definitions that a boundary reaches. None where it reaches whole folders."""
        reach = None if self.is_wide else boundary.reach
        if isinstance(reach, Method):
            return {each.qualname: each for each in self.receivers.methods(reach)}
        paths = self.registry.tree.paths
        if not isinstance(reach, Package) or not all(f"{place}.py" in paths for place in reach.places):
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
        key, guesses = (id(normal), len(self.receivers.classes), not self.receivers.keeps_to_itself), self._guesses
        edges = self._links.get(key)
        if edges is None:
            edges = [edge for slot, use in enumerate(normal.uses) for edge in self._resolve(str(slot), use)]
            if guesses == self._guesses:
                self._links[key] = edges
        return list(edges)

    def can_conclude(self) -> bool:
        self._guesses += not self._is_settled
        return self._is_settled

    def guess_callers(self, function: Function) -> list[Use]:
        """The callers that the last pass found. A later pass may find more."""
        self._guesses += 1
        return self.callers.get(function, [])

    def _note(self, normal: NormalForm) -> None:
        if id(normal) not in self.forms_read:
            self.forms_read[id(normal)] = normal
            if any(each.endswith(".instance") for each in normal.externals):
                self.receivers.hand_on_the_instance()
            if self._finds_payloads:
                self.receivers.add_payload_classes(normal.annotated)
            else:
                for each in normal.annotated:
                    self.receivers.hold(each)

    def _resolve(self, slot: str, use: Use) -> list[Edge]:
        target = use.target
        if isinstance(target, Method):
            if self.is_wide and not isinstance(target.receiver, Class):
                return []
            if self._finds_payloads and self.can_conclude():
                self.receivers.find_by_method(target)
            methods = self.receivers.methods(target)
            self._is_sure &= not methods or isinstance(target.receiver, Class)
            if use.awaited and not methods and target.name not in self.table.methods:
                return [Edge(slot, use, Emits(WAIT.form, None))]
            return [edge for each in methods for edge in self._function(slot, use, each)]
        if isinstance(target, Issues):
            return self._targets.command(slot, use, target)
        if isinstance(target, Function):
            return [] if use.fate == "tested" and not use.call else self._function(slot, use, target)
        use = use.repeated()
        if isinstance(target, Opaque):
            return [Edge(slot, use, target)]
        if isinstance(target, Class):
            if self.registry.role(target) == "workflow" and target not in self._own_classes:
                return [Edge(slot, use, Child(target))]
            return [Edge(slot, use, target), Edge(slot, use, Reads(target))]
        return self.read(slot, use, target)

    def read(self, slot: str, use: Use, data: Data) -> list[Edge]:
        closure = self.closures.of(data)
        if data not in self.data:
            for member in closure.members:
                self.data[member] = None
                self._note(self.definitions.data(member))
        edges = [Edge(slot, use, Reads(data))]
        if data not in self._reading:
            self._reading.append(data)
            is_a_table = isinstance(data, Value) and bool(data.expression and data.expression["kind"] == "Dict")
            for index, inner in enumerate(closure.uses):
                fate = use.fate if is_a_table and not (use.call or inner.call) else "used"
                edges += self._resolve(f"{slot}.{index}", inner._replace(feeds=use.feeds, line=use.line, fate=fate))
            self._reading.pop()
        return edges

    def _function(self, slot: str, use: Use, function: Function) -> list[Edge]:
        role = self.registry.role(function)
        if self.definitions.agents.is_step_code(function, use):
            return []
        if not use.call or function.is_generator:
            use = use.repeated()
        if role == "step" and (self.table.steps_are_calls or not use.call):
            return self._targets.step(slot, use, CommandForm(self.table.step_kind), function)
        if role == "workflow":
            also = [Edge(slot, use, Emits(form, form.key, child=function)) for form in self.table.direct_child]
            return [*self._targets.child(slot, use, CommandForm("child"), function), *also]
        owner = function.parent
        if role == "entry" and not use.call and isinstance(owner, Class) and owner not in self._own_classes:
            return self._targets.child(slot, use, CommandForm("child"), owner)
        is_detached = function.node.get("asynchronous") and not use.awaited  # gather or a task may take its error
        return [Edge(slot, use._replace(caught=True) if is_detached else use, function)]

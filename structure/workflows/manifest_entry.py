"""Turns what a workflow reaches into its manifest entry."""

from collections import Counter
from collections.abc import Iterable
from functools import cache, cached_property
from itertools import chain

from structure import effects
from structure.common.graphs import reachable
from structure.common.hashing import digest
from structure.digests.boundaries import DATA_FILE, LISTS_FIELDS, OVER_BUDGET, TOO_WIDE
from structure.digests.definitions import Data
from structure.digests.nondeterminism import Hazards
from structure.digests.normal_form import Interface, Method, NormalForm, Opaque, Use
from structure.effects.effect import DATA, ITERATOR
from structure.effects.libraries import BOUND_LOGGER, LOGGER, WITHOUT_SETTINGS
from structure.manifest import Body, Boundary, Call, Command, Read, Role, Touches, Workflow
from structure.names.classes import CACHING, PLAIN_DECORATORS
from structure.names.registry import DYNAMIC
from structure.names.scopes import Class, External, Function, Meaning, Package, Scope, Unit, Value
from structure.source.dependencies import Dependencies
from structure.syntax.node_types import Node
from structure.syntax.nodes import callee, decorators, walk
from structure.workflows.barred_patches import barred_patches
from structure.workflows.call_graph import CallGraph
from structure.workflows.edges import Child, Code, Edge, Emits, Reads, data_read_by, emitted_by
from structure.workflows.handed_on import HandedOn
from structure.workflows.linking import outline_of
from structure.workflows.payload_classes import brought_by, message_at
from structure.workflows.receivers import Receivers
from structure.workflows.unread_settings import unread_settings
from structure.workflows.workers import Workers

WORKER = "<worker>"
READS_DOCSTRINGS = {"__doc__", "inspect.getdoc"}
READS_HINTS = {"__annotations__", "typing.get_type_hints", "inspect.get_annotations"}
READS_FIELDS = {LISTS_FIELDS, "__dataclass_fields__", "model_fields"}
READS_ANNOTATIONS = {*READS_HINTS, *READS_FIELDS, "typing.get_origin", "typing.get_args"}
READS_SIGNATURES = {*READS_HINTS, "inspect.signature", "inspect.getfullargspec", "typing_extensions.get_type_hints"}


class ManifestEntry:
    def __init__(self, reach: CallGraph, dependencies: Dependencies, hazards: Hazards, workers: Workers) -> None:
        self._workers = workers
        self.reach, self._dependencies, self._hazards = reach, dependencies, hazards
        self._definitions, self._registry, self._entries = reach.definitions, reach.registry, reach.entries
        self._names, self._types = self._registry.names, self._registry.types
        self._unread = unread_settings(reach)
        reach.closures = reach.closures.with_digests(
            frozenset((of, self._definitions.without(of, each).digest) for of, each in self._unread.items())
        )
        forms = list(reach.forms_read.values())
        self._loose_keywords = {name for normal in forms for name in normal.loose_keywords}
        self._names_matter = any(normal.reads_names for normal in forms)
        self._mentioned = {name for normal in forms for name in _mentions(normal)}
        self._handed_on = HandedOn(self._definitions, reach.receivers, holds_only_data=self._holds_only_data(forms))
        self._roles: dict[Code | None, Role] = {
            **dict.fromkeys(reach.worker.roots, "worker"),
            **dict.fromkeys(self._entries.handlers.values(), "handler"),
            self._entries.constructor: "constructor",
            self._entries.root: "root",
        }
        self._sites = {
            edge.target: edge.use
            for edges in (*reversed(reach.edges.values()), reach.setting)
            for edge in reversed(edges)
            if isinstance(edge.target, Child | Opaque)
        }
        self._reads_signatures = cache(lambda data: _looks_at_functions(self._definitions.data(data)))
        self._reflecting: set[str] = (
            set()
        )  # the bodies that themselves read a function's name, docstring or annotations
        self._without_reflection: dict[str, str] = {}  # what a function's digest is where nothing reads those
        self.ids: dict[Code, str] = {}
        taken = Counter[str]()
        for code in reach.edges:
            name = self._name(code)
            taken[name] += 1
            self.ids[code] = name if taken[name] == 1 else f"{name}#{taken[name]}"

    def _holds_only_data(self, forms: list[NormalForm]) -> bool:
        externals = (each for normal in forms for each in normal.externals.items())
        called = {name for name, sites in externals if any(node["kind"] == "Call" for _, node, _ in sites)}
        return not any(map(self._may_make_anything, called)) and not self.reach.receivers.methods(Method("__missing__"))

    def _may_make_anything(self, name: str) -> bool:
        is_the_engines = effects.package_of(name) == self.reach.table.package
        is_harmless = (
            effects.of_function(name).gives in (DATA, ITERATOR, LOGGER, BOUND_LOGGER) or name == "dataclasses.dataclass"
        )
        return not (is_the_engines or is_harmless or effects.logger_family(name.rpartition(".")[0]))

    def _exposed(self) -> Touches:
        reach, rebinding = self.reach, self._definitions.rebinding
        units = [each for each in (*reach.data, *reach.edges) if isinstance(each, Unit) and "<" not in each.qualname]
        externals = {name for normal in reach.forms_read.values() for name in normal.externals}
        stateful = [name for name in externals if effects.of_function(name).uses_module_state]
        values = [
            each.name
            for each in units
            if isinstance(each, Value) and rebinding.is_mutable(each) and not rebinding.is_write_only(each)
        ]
        values += (each.name for each in units if isinstance(each, Function) and self._may_keep_state(each))
        return Touches(
            binds=sorted(
                {name for each in units for name in rebinding.names_that_rebind(each)}
                | {name.rpartition(".")[2] for name in externals - {"builtins.__name__"}}
            ),
            writes=sorted({*values, *["environ"] * any(name.startswith("os.") for name in stateful)}),
            libraries=sorted({"decimal", *map(effects.package_of, stateful)} - WITHOUT_SETTINGS),
        )

    def _may_keep_state(self, function: Function) -> bool:
        """In a decorator, as a cache does. The engine's own, and a property's, keep none."""
        others = function.decorator_names - (PLAIN_DECORATORS - CACHING) - {"property"}
        return len(others) > bool(self._registry.role(function))

    def _name(self, code: Code) -> str:
        if isinstance(code, Opaque):
            return f"{self._name_of(self._sites[code].scope)}.<{code.kind}>"
        return "child:" + self._name_of(code.workflow) if isinstance(code, Child) else self._name_of(code)

    @staticmethod
    def _name_of(definition: Scope) -> str:
        return f"{definition.module.qualname}:{definition.qualname}"

    @cached_property
    def workflow(self) -> Workflow:
        reach, entries = self.reach, self._entries
        registration = self._definitions.discovery.workflows[reach.definition]
        bodies = [self._body(code) for code in reach.edges]
        starts: dict[str, Code | None] = {
            "root": entries.root,
            "constructor": entries.constructor,
            "class": entries.owner,
            **entries.handlers,
        }
        starts |= {f"worker {each.qualname}": each for each in reach.worker.roots}
        named = {name: self.ids[code] for name, code in starts.items() if code}
        if reach.worker.settings or entries.setting:
            bodies.append(self._settings())
            named["settings"] = WORKER
        files = {each.of.file if isinstance(each, Interface) else each.file for each in reach.data}
        files |= {body.file for body in bodies}
        files |= {use.scope.file for normal in reach.forms_read.values() for use in normal.uses}
        by_id = {body.id: body for body in bodies}
        packages = {package for body in bodies for package in body.packages}
        externals = {name for normal in reach.forms_read.values() for name in normal.externals}
        externals = {name for name in externals if effects.package_of(name) in packages}
        sites = {code: self._sites[code] for code in reach.edges if isinstance(code, Opaque)}
        boundaries = [
            Boundary(kind=code.kind, body=self.ids[code], file=site.scope.file, line=site.line)
            for code, site in sites.items()
        ]
        if reach.is_wide:
            # As an entry, it lies ahead of every run.
            bodies.append(rest := self._all_the_rest())
            kind = TOO_WIDE if self._definitions.are_read else OVER_BUDGET
            boundaries.insert(0, Boundary(kind=kind, body=rest.id, file=rest.file, line=rest.line))
            named[TOO_WIDE] = rest.id
            externals |= {name for name in self._registry.tree.imported if self._dependencies.package_of(name)}
        return Workflow(
            name=str(registration.name),
            engine=reach.table.name,
            file=reach.definition.file,
            root=named["root"],
            entries=named,
            arriving=sorted(self.ids[each] for each in reach.receivers.arriving if not reach.is_wide),
            signals=self._signals(),
            signatures=self._signatures(),
            boundaries=boundaries,
            bodies=sorted(bodies, key=lambda body: body.id),
            sources=sorted({reach.definition.file, *files}),
            dependencies=self._dependencies.identities(externals, reach.definition.file),
            outline=outline_of(reach, lambda code: self._digest_below(code, by_id)),
            locks=self._dependencies.locks_for(reach.definition.file),
            exposed=self._exposed(),
            barred_patches=barred_patches(reach, self._dependencies),
            reflects=any(map(_reflects, reach.forms_read.values())),
        )

    def _digest_below(self, code: Code, bodies: dict[str, Body]) -> str:
        """The digest of a body together with all that it calls."""
        if code not in self.ids:
            return self._definitions.body(code).digest if isinstance(code, Function) else ""
        found = reachable([self.ids[code]], lambda name: (call.body for call in bodies[name].calls))
        plain = {} if self._reflecting.intersection(found) else self._without_reflection
        return digest([plain.get(name, bodies[name].digest) for name in found if bodies[name].role != "type"])

    def _settings(self) -> Body:
        worker, tokens = self.reach.worker, self._entries.setting and self._entries.setting.tokens
        file, line = next(iter(worker.settings.values()), (self.reach.definition.file, self.reach.definition.line))
        return self._assemble(WORKER, "worker", file, line, line, [sorted(worker.settings), tokens], self.reach.setting)

    def _all_the_rest(self) -> Body:
        tree, root = self._registry.tree, self._entries.root
        paths = tree.searched if self._definitions.are_read else tree.python
        files = [[(path, tree.digest(path)) for path in paths], self.reach.closures.data_files.everything]
        name = f"{self._name_of(root)}.<{TOO_WIDE}>"
        body = self._assemble(name, "boundary", root.file, root.line, root.line, [files], [])
        body.steps.append(Command(kind="unknown", in_loop=True, line=root.line))
        return body

    def _body(self, code: Code) -> Body:
        edges, name = self.reach.edges[code], self.ids[code]
        if isinstance(code, Function):
            return self._function(code, edges)
        if isinstance(code, Class):
            own: list[object] = [self._reflected(code), [each.slot for each in edges]]
            body = self._assemble(name, self._roles.get(code, "type"), code.file, code.line, code.last_line, own, edges)
            body.leaves_out = [each["target"]["id"] for each in self._unread.get(code, ())]
            return body
        if isinstance(code, Child):
            child, starts = code.workflow, self._registry.recorded_name(code.workflow)
            body = self._assemble(name, "child", child.file, child.line, child.last_line, [starts], [])
            body.starts = starts
            return body
        file, line = self._sites[code].scope.file, self._sites[code].line
        own = [code.kind, self._unseen(code), sorted({each.slot for each in edges})]
        body = self._assemble(name, "boundary", file, line, line, own, edges)
        if code.kind != DATA_FILE and self.reach.behind(code) is None:
            body.steps.append(Command(kind="unknown", in_loop=True, line=line))
        return body

    def _unseen(self, boundary: Opaque) -> object:
        if boundary.kind == DATA_FILE:
            return self.reach.closures.data_files.everything
        if self.reach.is_wide or self.reach.behind(boundary) is not None:
            return None
        return list(map(self._names.code_digest, self._importable(boundary)))

    def _importable(self, boundary: Opaque) -> list[str]:
        tree = self._registry.tree
        if isinstance(boundary.reach, str):
            return tree.containing(boundary.reach, patterns=(rf"\b{boundary.reach}\b",))
        if not isinstance(boundary.reach, Package):
            return tree.searched
        inside = tuple(f"{place}/" for place in boundary.reach.places)
        return self._names.with_imports([path for path in tree.searched if path.startswith(inside)])

    def _function(self, function: Function, edges: list[Edge]) -> Body:
        files = self.reach.closures.contents_read_by(function)
        names, reflected = self._significant_names(function), self._reflected(function)
        own = [names, reflected, files]
        name, role, normal = self.ids[function], self._roles.get(function, "helper"), self._definitions.body(function)
        first, last = function.first_line, function.last_line
        body = self._assemble(name, role, function.file, first, last, [own, normal.digest], edges)
        if reflected or names[0]:
            self._without_reflection[name] = self.digest([[[None, *names[1:]], [], files], normal.digest], edges)
        if _looks_at_functions(normal):
            self._reflecting.add(name)
        body.files = sorted({*body.files, *(self.reach.closures.files_read_by(function) or ())})
        body.hazards = self._hazards.of(function) if self._definitions.are_read else []
        body.facets |= self._definitions.agents.facets([normal])
        body.names = self.names_in(normal)
        harmless = {"tested", *["returned"] * self.reach.is_only_tested(function)}
        inside = (each for each in function.descendants() if isinstance(each, Function))
        used = {name for each in inside for name in self._definitions.body(each).fates}
        body.looked_up = [name for name, each in normal.fates.items() if each <= harmless and name not in used]
        body.packages = sorted({*body.packages, *self._packages([normal])})
        if role == "helper":
            for caught, field in ((False, "hands_on"), (True, "hands_on_if_caught")):
                dead_nodes = frozenset(self._handed_on.dead_nodes(function, can_be_caught=caught))
                alive = self._definitions.body(function, dead_nodes, drop_dead=True) if dead_nodes else normal
                setattr(body, field, self.digest([own, alive.digest], self.reach.link(alive), results_only=True))
            if dead_nodes:
                marked = self.reach.link(self._definitions.body(function, dead_nodes))
                body.calls = self.calls(marked + [edge for edge in edges if edge.slot == "file"])
        return body

    def names_in(self, normal: NormalForm) -> list[str]:
        def with_digest(name: str, meaning: Meaning) -> str:
            role = self._registry.role(meaning)
            if isinstance(meaning, Function) and role == "step":
                return f"{name}={self.reach.closures.of(Interface(meaning)).digest[:8]}"
            is_data = isinstance(meaning, Value | Class) and not role
            return f"{name}={self.reach.closures.of(meaning).digest[:8]}" if is_data else name

        names = [with_digest(*each) for each in normal.spelled]
        for use in normal.uses:
            if isinstance(use.target, Function) and use.target.parent is use.scope and isinstance(use.scope, Function):
                names += self.names_in(self._definitions.body(use.target))
        return list(dict.fromkeys(names))

    def _reflected(self, definition: Function | Class) -> list[object]:
        """Docstrings, annotations and the names of modules count in a workflow that reads some."""
        found: list[object] = [definition.module.qualname] * ("__module__" in self._mentioned)
        if self._mentioned & READS_DOCSTRINGS:
            found.append(definition.node.get("doc"))
        can_get_at_them = isinstance(definition, Class) or self._mentioned & READS_SIGNATURES
        if self._mentioned & READS_ANNOTATIONS and can_get_at_them:
            found += self._annotations(definition, [*definition.annotations]), self._definitions.spelling(definition)
        return found

    def _significant_names(self, function: Function) -> list[str | None]:
        """A parameter's name counts where a caller may pass it by keyword."""
        uses = self.reach.callers.get(function, [])
        keywords = {each.get("keyword", each.get("star")) for use in uses for each in (use.call or {}).get("args", [])}
        if not all(use.call for use in uses) or function.node.get("decorators"):
            keywords |= self._loose_keywords
        is_engines = function in self._roles and self.reach.table.starts_by_keyword
        all_count = "**" in keywords or is_engines or function.name.endswith("__")
        names = [
            each["parameter"] if all_count or each["parameter"] in keywords else None for each in function.parameters
        ]
        return [function.qualname if self._names_matter else None, *names]

    def _assemble(
        self, name: str, role: Role, file: str, line: int, last_line: int, own: list[object], edges: list[Edge]
    ) -> Body:
        whole = self.digest(own, edges)
        read = data_read_by(edges)
        members = {member: None for data in read for member in self.reach.closures.of(data).members}
        if any(map(self._reads_signatures, members)):
            self._reflecting.add(name)
        return Body(
            id=name,
            role=role,
            file=file,
            line=line,
            last_line=last_line,
            digest=whole,
            hands_on=whole,
            hands_on_if_caught=whole,
            calls=self.calls(edges),
            steps=[self._step(edge, edge.target) for edge in edges if isinstance(edge.target, Emits)],
            reads=list(map(self._read, members)),
            files=sorted({path for data in read for path in self.reach.closures.of(data).files}),
            set_at=sorted({place for each in members for place in self._definitions.data(each).set_at}),
            packages=self._packages(map(self._definitions.data, members)),
            facets=self._definitions.agents.facets(map(self._definitions.data, members)),
        )

    def _read(self, data: Data) -> Read:
        whole, narrowed = self._definitions.read(data), self.reach.closures.digests.get(data)
        return whole.model_copy(update={"digest": narrowed}) if narrowed else whole

    def _packages(self, forms: Iterable[NormalForm]) -> list[str]:
        externals = {name for normal in forms for name in normal.externals}
        return sorted({package for name in externals if (package := self._dependencies.package_of(name))})

    def digest(self, own: list[object], edges: list[Edge], *, results_only: bool = False) -> str:
        """The digest of a form's tokens and the data that it reads. Code that it calls is compared on its own."""
        parts: list[object] = []
        for edge in edges:
            if isinstance(edge.target, Reads):
                data = edge.target.data
                if not (results_only and isinstance(data, Interface) and self._is_plain_step(data.of)):
                    parts.append((edge.slot, self.reach.closures.of(data).digest))
                elif self.reach.table.reads_annotations:
                    parts.append(self._annotations(data.of, [data.of.node.get("returns")]))
            elif isinstance(edge.target, Emits) and edge.target.form.kind != "wait":
                parts.append((edge.slot, edge.target.form.kind, edge.target.key))
        return digest(own, parts)

    def _is_plain_step(self, step: Function) -> bool:
        """Any other decorator runs in the workflow, and may change the result."""
        return self._registry.role(step) == "step" and all(
            isinstance(self._types.target(callee(each), step.parent), External)
            and self._registry.applied(each, step.parent, step)
            for each in decorators(step.node)
        )

    def _annotations(self, function: Function | Class, annotations: list[Node | None]) -> str:
        pieces = [
            self._definitions.piece(each, function.parent, is_a_type=True) if each else () for each in annotations
        ]
        used = (each for piece in pieces if piece for each in piece[1])
        named = [self.reach.closures.of(each).digest for each in used if isinstance(each, Class | Value)]
        return digest([each[:1] for each in pieces], named)

    def calls(self, edges: list[Edge]) -> list[Call]:
        return [
            Call(
                body=self.ids[edge.target],
                slot=edge.slot,
                line=edge.use.line,
                in_loop=edge.use.in_loop,
                caught=edge.use.caught,
                at_import=edge.use.at_import,
                feeds=edge.use.feeds,
            )
            for edge in edges
            if isinstance(edge.target, Code) and not (self.reach.is_wide and edge.target not in self.ids)
        ]

    def _step(self, edge: Edge, emits: Emits) -> Command:
        call, scope, step = edge.use.call, edge.use.scope, emits.step
        discovery, table = self._definitions.discovery, self.reach.table
        return Command(
            queue=self._workers.queue_of(call, scope) if call and emits.form.payload_only else None,
            attributes=self._workers.attributes_set_by(call, scope) if call else [],
            kind=emits.form.kind,
            key=emits.key,
            in_loop=edge.use.in_loop,
            line=edge.use.line,
            topic=emits.topic,
            deprecates=emits.form.deprecates,
            brings=self._brought_by(edge.use, emits) if table.objects_travel else None,
            listings=discovery.listings(step.name) if step and table.steps_by_string else None,
            uses_message=message_at(self._definitions.lowering, edge.use).extent if emits.form.topic else "declared",
            defined_in=step.file if step else "",
            parameters=_positional_parameters(step) if step else None,
        )

    def _brought_by(self, use: Use, emits: Emits) -> list[str] | None:
        named = brought_by(self._definitions.lowering, self.reach.table, use, emits, self.reach.receivers.arriving)
        if named is None:
            return None
        receivers = Receivers(self._definitions)
        receivers.add_payload_classes(named)
        return sorted(self.ids[each] for each in receivers.arriving if each in self.ids)

    def _signals(self) -> list[str]:
        names = {name.removeprefix("signal ") for name in self._entries.handlers if name.startswith("signal ")}
        commands, setters = self._definitions.commands, self.reach.table.handler_setters
        for normal in self.reach.forms_read.values():
            for scope, call, _ in chain.from_iterable(normal.externals.values()):
                if call["kind"] == "Call" and setters.get(commands.api_name(call, scope) or "") == "signal":
                    names.add((call.get("args") and self._types.text_of(call["args"][0]["value"], scope)) or DYNAMIC)
        return sorted({DYNAMIC if name.startswith(DYNAMIC) else name for name in names})

    def _signatures(self) -> dict[str, str]:
        if self.reach.table.reads_annotations:
            return {}
        root = self._entries.root
        emitted = (each for edges in self.reach.edges.values() for each in emitted_by(edges))
        steps = {each.key: each.step for each in emitted if each.step and each.key}
        found = {}
        for key, step in steps.items():
            if "returns" in step.node:
                found[key] = self._annotations(step, [step.node["returns"]])
        for each in root.parameters:
            if "annotation" in each:
                found[f"({each['parameter']})"] = self._annotations(root, [each["annotation"]])
        return found


def _reflects(normal: NormalForm, readers: set[str] = READS_ANNOTATIONS) -> bool:
    return not _mentions(normal).isdisjoint(readers | READS_DOCSTRINGS)


def _mentions(normal: NormalForm) -> set[str]:
    found, sites = {*normal.attributes, *normal.externals}, normal.externals.get(LISTS_FIELDS, [])
    return found - {LISTS_FIELDS} if all(_takes_only_names(call, scope) for scope, call, _ in sites) else found


def _takes_only_names(call: Node, scope: Scope) -> bool:
    """As `for each in fields(record)` does, where `each.name` is all that is read."""
    names = [each["target"].get("id") for each in scope.nodes if each.get("iter") is call]
    inside = walk(scope.node)
    uses = [each for each in inside if each["kind"] == "Name" and each.get("id") in names]
    by_name = [each for each in inside if each.get("attr") == "name" and each["value"].get("id") in names]
    return bool(names) and all(names) and len(uses) == len(by_name)


def _positional_parameters(function: Function) -> list[str]:
    return [each["parameter"] for each in function.parameters if each.get("star") in (None, "/")]


def _looks_at_functions(normal: NormalForm) -> bool:
    return normal.reads_names or _reflects(normal, READS_SIGNATURES)

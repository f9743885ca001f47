"""Whether changed code or data outside a workflow can set something that decides its commands."""

from collections.abc import Callable, Collection, Iterator, Sequence
from functools import cached_property, partial

from structure import ir
from structure.analysis.cfg import Compute, Given, Node
from structure.analysis.slicing import Slice
from structure.common.graphs import closure
from structure.common.papers import may_be_data
from structure.comparison.compatibility.answer import Answer
from structure.comparison.compatibility.doubts import RUN_THE_CHECK, own_code
from structure.comparison.exposure import exposure_of, overlap
from structure.comparison.files import FileChanges, is_code
from structure.comparison.influence import Definition, Influence, top_name
from structure.comparison.pairing import Comparison
from structure.effects import package_of
from structure.effects.libraries import WITHOUT_SETTINGS
from structure.manifest import Body, Manifest, Touches
from structure.outline import ClassInfo, Outline
from structure.source.file_parts import TOP_LEVEL
from structure.source.folders import is_under
from structure.source.touches import ENVIRON

FELT_BY_OPERATORS = ("decimal",)


class StartUp:
    def __init__(self, comparison: Comparison, builds: Sequence[Manifest], files: FileChanges) -> None:
        self.files, self._workflow, self._influence = files, comparison.new, files.kept(Influence)
        self._baseline, self._own = comparison.old, own_code(comparison, builds)
        self._changed_code = sorted(filter(is_code, files.paths))
        self._always_loaded = {*comparison.old.sources} & {*comparison.new.sources}

    @cached_property
    def _touched(self) -> dict[str, Touches]:
        exposure, workflow, found = exposure_of(self.files), self._workflow, {}
        for path in self._changed_code:
            parts = frozenset(exposure.changed_parts(path, workflow.sources) - self._own)
            anything = Touches(writes=workflow.exposed.writes) if workflow.exposed.writes else workflow.exposed
            found[path] = anything if self.files.parts(path).is_unread else exposure.of(parts)
        return found

    def set_from_outside(self) -> Iterator[tuple[str, list[str]]]:
        """Each changed file whose code is seen to set something that the workflow reaches, with the names of that."""
        for path, touched in self._touched.items():
            if names := overlap(touched, self._workflow.exposed, by_handing_on=True):
                yield path, names

    def doubts(self, new: Slice, outline: Outline, handed_on: dict[Node, list[ClassInfo]]) -> Iterator[Answer]:
        """`handed_on` has the calls that may run any method of some classes."""
        kept = [each for each in new.graph.nodes if each in new.kept]
        infos = {id(info): info for each in handed_on.values() for info in each}
        others = {key for key, info in infos.items() if not self._stands_alone(info)}
        handed_on = {node: each for node, each in handed_on.items() if not others.isdisjoint(map(id, each))}
        outside = [each for each in kept if each.set_by != "source" or each in handed_on]
        felt = self._felt_by(new, outline)
        for path, touched in self._touched.items():
            for name in overlap(touched, felt):
                reason = f"rests on {name}, which the change to {path} may set"
                yield Answer("undecided", reason, path, None, RUN_THE_CHECK)
        for path in filter(self._may_be_its_data, sorted(self.files.paths)) if outside else ():
            yield _rests_on(outside[0], path)
        if not (read := [each for each in outside if each.set_by == "start-up" or each in handed_on]):
            return
        is_nameless = any(isinstance(each.op, Given) and each.op.role == "outside" for each in read)
        classes = {name for each in handed_on.values() for info in each for name in (info.name, *info.bases)}
        holders = self._holders(outline) if any(each.set_by == "start-up" for each in read) else set()
        records = {name for name, each in outline.globals.items() if each.is_a_plain_record}
        if records.issuperset(names := [each.module_value or "" for each in read]):
            holders = {*map(top_name, names)}  # which hold nothing that other state could be a part of
        can_influence = partial(self._can_influence, holders=holders, classes=classes, records=records)
        paths = self._changed_code
        if is_nameless or not self._can_tell:
            blamed = next(filter(self._is_more_than_told, paths), None)
        elif can_influence(paths):
            blamed = next((each for each in paths if can_influence([each])), paths[0])
        else:
            blamed = None
        if blamed:
            yield _rests_on(read[0], blamed)

    def may_make_raise(self, outline: Outline, with_partial_operations: Callable[[], Slice]) -> Iterator[Answer]:
        """An operation that raises on some values counts where changed code is seen to store into what it may read."""
        state = {top_name(name) for name, each in outline.globals.items() if each.set_by == "start-up"}
        state |= {*map(top_name, outline.routines)}.intersection(self._workflow.exposed.writes)
        for path, touched in self._touched.items():
            for name in overlap(touched, Touches(writes=sorted(state))):
                for read in (each for each in with_partial_operations().kept if each.set_by == "start-up"):
                    if top_name(read.module_value or name) == name:
                        reason = f"may raise on what the change to {path} may store into {name}"
                        yield Answer("undecided", reason, read.file, read.line, RUN_THE_CHECK)

    def _holders(self, outline: Outline) -> set[str]:
        """The names of all the state that the workflow reaches."""
        reads = [each for body in self._workflow.bodies for each in body.reads]
        fixed = {each.name for each in reads} - {top_name(each.name) for each in reads if not each.is_fixed}
        functions = {top_name(name) for name in outline.routines if "." not in name}
        found = {*self._workflow.exposed.writes, *map(top_name, outline.globals)} - fixed - functions
        found |= {top_name(name) for name, each in outline.globals.items() if each.set_by == "start-up"}
        return found | {top_name(name) for name, each in outline.routines.items() if each.keeps_state}

    def _stands_alone(self, info: ClassInfo) -> bool:
        """Whether the manifests have all its methods, and nothing below those changed or reads what outlives a run."""
        workflow, shared, owners = self._workflow, {*self._workflow.exposed.writes}, {info.name, *info.bases}
        own = [each for each in workflow.bodies if owners & {each.name, each.name.rpartition(".")[0]}]
        below = workflow.below(each.id for each in own).values()

        def rests_on_more(body: Body) -> bool:
            names = {body.name, *(each.name.rpartition(".")[2] for each in body.reads if not each.is_fixed)}
            is_outside = body.role == "boundary" or body.files or not WITHOUT_SETTINGS.issuperset(body.packages)
            reads_the_process = any(each.what.startswith(("os.", "sys.")) for each in body.hazards)
            was = self._baseline.by_id.get(body.id)
            return bool(is_outside or reads_the_process or names & shared or not was or was.digest != body.digest)

        is_whole = {each.name.rpartition(".")[2] for each in own}.issuperset(info.methods)
        edited = {top_name(part) for file in {each.file for each in own} for part in self.files.parts(file).names}
        return is_whole and owners.isdisjoint(edited) and not any(map(rests_on_more, below))

    @cached_property
    def _can_tell(self) -> bool:
        is_unread = any(self.files.parts(each).is_unread for each in self._changed_code)
        return not self._changed_code or (not is_unread and self._influence.can_tell)

    def may_reach_the_workflow(self) -> bool:
        """For one that has no graph, so that all that it reaches may decide its commands."""
        workflow, paths = self._workflow, self.files.paths
        if not paths.isdisjoint(workflow.sources) or any(map(self._may_be_its_data, paths)):
            return True
        names = {
            top_name(name) for body in workflow.bodies for name in (body.name, *(each.name for each in body.reads))
        }
        return (
            not self._can_tell or any(self.set_from_outside()) or self._can_influence(self._changed_code, names, names)
        )

    def _felt_by(self, new: Slice, outline: Outline) -> Touches:
        """A library's state counts only if the slice uses the library, or something that may have used any."""
        exposed, called, variables = self._workflow.exposed, set[str | None](), set[str]()
        for node in new.kept:
            called.update(package_of(each.known.name) for each in node.operands if isinstance(each.known, ir.Library))
            op = node.op if isinstance(node.op, Compute) else None
            value = outline.globals.get(node.op.name) if isinstance(node.op, Given) else None
            if value and node.set_by == "environment" and value.variables:
                variables.update(value.variables)
            elif node.set_by != "source" or (op and op.of != "method" and node.effect.uses_module_state):
                called.add(package_of(op.name) if op and op.of == "function" else None)
        libraries = [each for each in exposed.libraries if called & {each, None} or each in FELT_BY_OPERATORS]
        binds, writes = exposed.binds + [ENVIRON] * bool(variables), [*variables] + [ENVIRON] * ("os" in libraries)
        return Touches(binds=binds, writes=writes, libraries=libraries)

    def _may_be_its_data(self, path: str) -> bool:
        """All data may be, but that of another project, none of whose code shares a process with the workflow."""
        if not may_be_data(path):
            return False
        project = self.files.project_of(path)
        code = [each for each in self.files.code if project and is_under(each, project)]
        return not code or not self._same_program.isdisjoint(code)

    @cached_property
    def _same_program(self) -> set[str]:
        return closure(closure(self._workflow.sources, self.files.importers.__getitem__), self.files.imports)

    def _is_more_than_told(self, path: str) -> bool:
        """Whether the file changed in more than new names, and the functions whose changes the manifests tell."""
        parts, old, new = self.files.parts(path), self.files.old.get(path), self.files.new.get(path)
        others = {(path, each) for each in parts.functions} - self._own
        rebound = parts.bindings & old.bindings.keys()
        return bool(parts.is_unread or parts.effects or rebound or old.imports != new.imports or others)

    def _can_influence(
        self, paths: list[str], holders: set[str], classes: set[str], records: Collection[str] = ()
    ) -> bool:
        """Whether the changes can lay hands on one of the workflow's `holders` of state, or alter what a class does.

        Code that only reads the fields of one of the `records` has no hand in it.
        """
        changed = {each for path in paths for each in self._changed_in(path)}
        told = {(file, top_name(name)) for file, name in self._own if "." not in name}
        held = {(file, name) for file in self._workflow.sources for name in holders}
        passive = {each for each in held if each[1] in records}
        held = held - passive | {one for each in passive for one in self._influence.touching(each)}
        return any(
            not (held.isdisjoint(in_hand) and passive.isdisjoint(affected))
            or any(name in classes for _, name in affected)
            for affected, in_hand in self._influence.spread(changed, told)
        )

    def _changed_in(self, path: str) -> set[Definition]:
        """With the top level of each module that may now be run, or run at another time."""
        files = self.files
        old, new = files.imported_by(path)
        is_in_order = [each for each in old if each in new] == [each for each in new if each in old]
        moved = {*old} ^ {*new} if is_in_order else {*old, *new}
        run = closure(moved - self._always_loaded, lambda each: files.imports(each) - self._always_loaded)
        sides, changed = (files.old.get(path), files.new.get(path)), files.parts(path)
        registered, others = (
            {one for each in sides for one in each.registered},
            {one for each in sides for one in each.touches},
        )
        workflows = {*map(top_name, registered)} - {top_name(each) for each in others if "." in each}
        parts = changed.names - registered - {f"={each}" for each in workflows.intersection(changed.members)}
        return {(path, top_name(each)) for each in parts} | {(each, TOP_LEVEL) for each in run}


def _rests_on(read: Node, path: str) -> Answer:
    what = read.op.name if isinstance(read.op, Given | Compute) and not read.is_own("call") else ""
    reason = f"rests on {what or 'a value that outlives a run'}, which the change to {path} may have set"
    return Answer("undecided", reason, read.file, read.line, RUN_THE_CHECK)

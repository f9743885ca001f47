"""What the started applications showed of a workflow's module values, and how that stands in for source."""

from dataclasses import dataclass, field
from functools import cached_property, partial
from operator import or_
from typing import NamedTuple

from structure import ir
from structure.analysis.classes_met import named_in
from structure.comparison.compatibility.other_values import OtherValues
from structure.comparison.influence import top_name
from structure.effects import METHODS
from structure.effects.effect import DATA, FOREIGN
from structure.manifest import Workflow
from structure.outline import IN_ORDER, Contents, ModuleValue, Outline

SETTERS = ("source", "environment", "start-up")  # each can do all that the one before it can
OF_A_LIBRARY = "#a library's"  # among a value's parts: an object that is no plain container or instance
A_FUNCTION = "#a function"  # likewise
Name = tuple[str, str]  # a file, and a name in it
Names = frozenset[Name]
Place = tuple[str, int]  # a file, and a line


class Observed(NamedTuple):
    compared: Names = frozenset()  # the module values that were compared in both builds
    classes: Names = frozenset()  # likewise
    functions: frozenset[tuple[Place, Place]] = frozenset()  # those that were handed on in both, and are the same
    extended: Names = frozenset()  # the tables among them that have rows for new enum members
    held: frozenset[tuple[Name, Name]] = frozenset()  # each module value, with each function or class in its data
    # Start-up can hand a workflow functions that no manifest has. They may do anything with what they are given.
    unseen: Names = frozenset()
    holding_unseen: Names = frozenset()  # the module values and the functions that lead to those
    used_by_unseen: Names = frozenset()  # the manifests' bodies that those name
    read_by_unseen: Names = frozenset()  # the module values that those name
    keeping_state: Names = frozenset()  # those of them that may store something outside what they are given
    # Each module value, with the fields at any depth that hold texts, numbers or the like, and those that hold more.
    with_atoms: frozenset[tuple[Name, str]] = frozenset()
    with_objects: frozenset[tuple[Name, str]] = frozenset()

    def with_another(self, other: "Observed") -> "Observed":
        return Observed(*map(or_, self, other))


@dataclass(frozen=True)
class Code:
    """One build's workflow, with what was observed of it."""

    workflow: Workflow
    outline: Outline
    observed: Observed
    # The edited fields of records that rest on the environment, which may be another in production.
    unsure: list[OtherValues] = field(default_factory=list)
    left_out: frozenset[str] = frozenset()  # the routines that were called only to log, and no longer are

    def ids_of(self, names: Names) -> list[str]:
        return [each.id for each in self.workflow.bodies if (each.file, each.name) in names]

    @cached_property
    def overridden(self) -> set[str]:
        """The names of the methods that an object may have from a class which the manifest lacks."""
        return {name.rpartition(".")[2] for _, name in self.observed.unseen if "." in name}

    @cached_property
    def has_unseen_methods(self) -> bool:
        """Other than constructors, which have run by the time that a value is observed."""
        parts = (name.rpartition(".") for _, name in self.observed.unseen)
        return any(owner and not owner.endswith("<locals>") and name != "__init__" for owner, _, name in parts)

    @cached_property
    def tables(self) -> dict[str, dict[str, str]]:
        """The tables of functions whose rows were compared in the started applications, and are as source has them."""
        values = ((name, each) for name, each in self.outline.globals.items() if each.rows)
        found = {
            name: {key: one for key, one in each.rows.items() if self._is_held((each.file, name), one)}
            for name, each in values
            if (each.file, name) in self.observed.compared
        }
        return {name: rows for name, rows in found.items() if self._has_a_known_order(name, rows)}

    def _has_a_known_order(self, table: str, rows: dict[str, str]) -> bool:
        """Modules fill a list in the order of their imports."""
        files = {self.outline.routines[name].file for key, name in rows.items() if key.startswith(IN_ORDER)}
        return len(files) <= 1 or not self.outline.globals[table].is_written

    def _is_held(self, table: Name, routine: str) -> bool:
        """A module that nothing imports registers nothing."""
        return (table, (self.outline.routines[routine].file, routine.rstrip("'"))) in self.observed.held

    @property
    def functions_holding_unseen(self) -> list[str]:
        """In a default or an attribute. Whatever a decorator makes is foreign already."""
        plain = ((each.file, name.rstrip("'")) for name, each in self.outline.routines.items() if not each.decorators)
        return [name for file, name in plain if (file, name) in self.observed.holding_unseen]

    @cached_property
    def only_for_start_up(self) -> set[str]:
        """The ids of the bodies that made module values, if those were compared and hold nothing of them."""
        workflow, classes = self.workflow, self.outline.classes
        plain = (each for name, each in classes.items() if each.form == "plain" and name not in self.outline.arriving)
        makers = {name.rstrip("'") for each in plain for name in each.makers}
        getters = (ir.Function(each) for each in self.outline.getters if each in self.outline.globals)
        at_import = workflow.run_at_import() | workflow.below(one for each in getters for one in self._bodies_of(each))
        implicit = (call.body for each in at_import.values() if each.role == "type" for call in each.calls)
        kept = [one for value in self.outline.globals.values() for each in value.code for one in self._bodies_of(each)]
        kept += (each for each in implicit if workflow.by_id[each].name not in makers)
        return at_import.keys() - workflow.below(kept).keys()

    def _bodies_of(self, code: ir.Expr) -> list[str]:
        if not isinstance(code, ir.Function | ir.Class):
            return []
        file = (self.outline.routines if isinstance(code, ir.Function) else self.outline.classes)[code.name].file
        return self.ids_of(frozenset([(file, code.name.rstrip("'"))]))

    def can_run_later(self, holder: Name, code: ir.Expr) -> bool:
        """Whether a module value still holds any of some code that it rests on."""
        below = self.workflow.below(self._bodies_of(code)).values()
        with_hooks = {name.rstrip("'") for name, each in self.outline.classes.items() if each.hooks}
        held = [each for each in below if (holder, (each.file, each.name)) in self.observed.held]
        return bool(held or not below or any(each.name in with_hooks for each in below))


def take_values_as_observed(old: Code, new: Code) -> None:
    """What a value holds counts, and not how source spells it. This alters both outlines."""
    _take_getters_as_values(old, new)
    for name, value in new.outline.globals.items():
        was, is_compared = old.outline.globals.get(name), (value.file, name.rstrip("'")) in new.observed.compared
        if not (was and is_compared and was.file == value.file):
            continue
        if edited := _edited_fields(was, value, new.outline):
            others = frozenset(value.fields.keys() - edited)
            new.unsure.append(OtherValues(frozenset(edited), frozenset([top_name(name)]), others))
        if edited is not None or _are_from_source(was, value):
            value.digest = was.digest
            value.set_by = was.set_by = max(value.set_by, was.set_by, key=SETTERS.index)
            for side, each in ((old, was), (new, value)):
                each.code = [one for one in each.code if side.can_run_later((each.file, name.rstrip("'")), one)]
    for side in (old, new):
        for name, value in side.outline.globals.items():
            _note_contents(side, name, value)


def _take_getters_as_values(old: Code, new: Code) -> None:
    """Once start-up has called a cached getter, a call of it only reads what that keeps."""
    filled = {holder for holder, _ in new.observed.with_atoms | new.observed.with_objects} & new.observed.compared
    for name, value in new.outline.getters.items():
        was = old.outline.getters.get(name)
        if not (was and was.file == value.file and (value.file, name.rstrip("'")) in filled):
            continue
        if _edited_fields(was, value, new.outline) is not None or _are_from_source(was, value):
            for side, kept in ((old, was), (new, value)):
                side.outline.globals[name] = kept
                for routine in side.outline.routines.values():
                    routine.body = tuple(ir.rewritten(each, partial(_as_a_read, name)) for each in routine.body)


def _as_a_read(getter: str, node: ir.Node) -> ir.Node | None:
    is_a_call = isinstance(node, ir.Call) and node.callee == ir.Function(getter) and not node.arguments
    return ir.Global(getter) if is_a_call else None


def _edited_fields(old: ModuleValue, new: ModuleValue, outline: Outline) -> set[str] | None:
    """Of a record that rests on the environment. None unless the others are sure to be made as before."""
    before, after = map(_fields_not_told, (old, new))
    edited = {key for key, _ in before.items() ^ after.items()}
    is_frozen = all(outline.classes[each].is_frozen for each in named_in(new.declared))
    may_be_mixed = edited and new.is_written and not (is_frozen and new.declared != ir.ANY)  # one from another
    return edited if before and after and "" not in edited and not may_be_mixed else None


def _note_contents(side: Code, name: str, value: ModuleValue) -> None:
    observed, holder = side.observed, (value.file, name.rstrip("'"))
    sorts = (observed.with_atoms, observed.with_objects) if holder in observed.compared else ((), ())
    atoms, objects = ({part for one, part in each if one == holder} for each in sorts)
    may_pass_for_data = A_FUNCTION in objects and not objects.isdisjoint(METHODS[DATA])  # as `rule.format(x)` would
    is_plain = bool(atoms or objects) and OF_A_LIBRARY not in objects and not may_pass_for_data
    has_code = A_FUNCTION in objects and value.type != DATA  # or else source shows each function
    if (value.file, top_name(name)) in observed.holding_unseen:
        value.rows, has_code = {}, True
        if not (is_plain and A_FUNCTION in objects) or side.has_unseen_methods:
            value.type = FOREIGN
            return
    if is_plain:
        value.type = DATA
        value.contents = Contents(atoms=sorted(atoms - objects), others=sorted(objects), has_code=has_code)


def _fields_not_told(value: ModuleValue) -> dict[str, str]:
    """The started applications tell all of a constant, and of a value that rests on no variable."""
    fields = value.fields.items() if value.variables != [] else ()
    return {name: "" if name in value.constants else each for name, each in fields}


def trust_results_alike(old: Code, new: Code) -> None:
    """Nothing checks those annotations, so one that was just edited is not taken at its word. This alters both."""
    before, after = old.outline.results, new.outline.results
    for name in before.keys() & after.keys():
        if {*before[name]} != {*after[name]}:
            before[name] = after[name] = ir.ANY


def _are_from_source(old: ModuleValue, new: ModuleValue) -> bool:
    """What the check saw of any other value may be otherwise in production's environment."""
    return old.set_by == new.set_by == "source" or old.variables == new.variables == []

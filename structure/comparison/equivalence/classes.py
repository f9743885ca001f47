"""Whether each class acts alike under both builds, by what the graph does with its instances."""

from collections.abc import Iterable
from functools import cache, cached_property

from structure import ir
from structure.analysis.cfg import GLOBALS, SENDS, Compute, Given, Load, Node, Peek
from structure.analysis.classes_met import ClassesMet, asks_for_a_class, classes_named_by, named_in
from structure.analysis.declared import is_atomic, type_by_name, without_limits
from structure.common.graphs import closure
from structure.comparison.compatibility.inspected_classes import new_members_stay_apart
from structure.comparison.equivalence.beside import class_of
from structure.comparison.equivalence.idle_methods import idle_bodies, never_validated
from structure.comparison.equivalence.immutable_fields import is_a_default
from structure.comparison.equivalence.side import Renames, Side
from structure.outline import ClassInfo


class Classes:
    def __init__(self, old: Side, new: Side) -> None:
        self._old, self._new, self._new_names = old, new, Renames(old, new).chosen
        self.is_only_of_start_up = cache(self._is_only_of_start_up)  # each run asks
        kept = new.slice.kept
        self._asks_for_a_class = any(map(asks_for_a_class, kept))
        self._probes = any(each.op == Peek("builtins.hasattr") for each in kept)
        self._read_before = {each.part for each in old.graph.nodes}
        self.changed: list[str] = []
        self.gained: dict[str, set[str]] = {}  # for each class that acts alike, the members that only one build has
        self.with_other_defaults: dict[str, set[str]] = {}  # the fields of those that count only where they are read
        were, are = ({(each.name, each.digest) for each in side.workflow.bodies} for side in (old, new))
        respelled = {name for name, _ in were ^ are} if new.workflow.reflects else set()
        for name, before in old.outline.classes.items():
            after = new.outline.classes.get(name)
            if after:
                before, after = _less_unread(before, old), _less_unread(after, new)
            if (
                after
                and name.rstrip("'") not in respelled
                and self._acts_alike(name, self._renamed(name, before), after)
            ):
                self.gained[name] = after.declared.keys() ^ before.declared.keys()
            elif after or name in old.outline.arriving:
                self.changed.append(name.rstrip("'"))

    @property
    def _met(self) -> ClassesMet:
        return self._new.classes_met

    @cached_property
    def _seen_whole(self) -> set[str]:
        picked = {node: name for node in self._new.slice.kept if (name := self._shown_by_its_method(node))}
        kept, classes = self._new.slice.kept - picked.keys(), self._new.outline.classes
        inside = (
            one for name in picked.values() for each in classes[name].fields.values() for one in named_in(each.type)
        )
        return self._new.classes_shown_by(kept) | self._met.inspected_by(kept) | self._met.with_their_fields(inside)

    def _shown_by_its_method(self, node: Node) -> str | None:
        """The record's class, if the node only asks its `__str__`. That shows a new field only if it was edited."""
        classes = self._new.outline.classes
        match self._new.types.of(node.operands[0]) if node.op == Compute("operator", "Format") else ():
            case [ir.ClassType(name)] if classes[name].form == "record" and classes[name].picks_what_it_shows:
                return None if any(classes[name].name in each.bases for each in classes.values()) else name
        return None

    @cached_property
    def _sent(self) -> set[str]:
        return self._met.within(each for node in self._new.slice.kept if node.is_own(SENDS) for each in node.operands)

    @cached_property
    def _never_validated(self) -> set[str]:
        return never_validated(self._old) & never_validated(self._new)

    @cached_property
    def _in_interfaces(self) -> set[str]:
        """The engine makes those of whatever a step is sent, a dict too."""
        interfaces = self._new.outline.interfaces.values()
        return self._met.with_their_fields(one for each in interfaces for one in named_in(each.types))

    @cached_property
    def _handed_on(self) -> set[str]:
        named = (name for node in self._new.slice.kept for name in self._may_decode_to(node))
        return self._met.with_their_fields(named) | self._new.named_from_outside

    @cached_property
    def _filled_from_data(self) -> set[str]:
        """Which may have the new field's name already."""
        kept = self._new.slice.kept
        makes = (node for node in kept if not node.is_own("make") or {"*", "**"} & {*getattr(node.op, "keywords", ())})
        named = [name for node in makes for name in classes_named_by(node)]
        return self._met.with_their_fields([*named, *named_in(sum(self._new.result_types, ()))])

    def _may_decode_to(self, node: Node) -> list[str]:
        """A record that is made by keywords decodes nothing from a value that is an instance already."""
        named, keywords = classes_named_by(node), getattr(node.op, "keywords", ())
        fields = self._new.outline.classes[named[0]].fields if node.is_own("make") and len(named) == 1 else {}
        if not (keywords and fields.keys() >= {*keywords}) or self._new.outline.classes[named[0]].form != "record":
            return named
        raw = (name for name, value in zip(keywords, node.operands[1:], strict=True) if not self._is_an_instance(value))
        return [each for name in raw for each in named_in(fields[name].type)]

    def _is_an_instance(self, value: Node) -> bool:
        of = self._new.types.of(value)
        if of == ir.ANY and isinstance(value.op, Load) and value.op.access == "attribute":
            of = type_by_name(value.op.part, self._new.outline)
        return bool(self._new.types.classes_of(of))

    @property
    def sends_new_fields(self) -> bool:
        return any(self.gained.get(each) and self._new.outline.classes[each].form == "record" for each in self._sent)

    def _renamed(self, name: str, old: ClassInfo) -> ClassInfo:
        """With the candidate's names for the fields of a private record, where they have the same defaults."""
        new, names = self._new.outline.classes[name], self._new_names
        fields = {names.get(key, key): each for key, each in old.fields.items()}
        moved = {key: names[key] for key in old.fields if key in names}
        are_alike = all(
            each in new.fields
            and (new.fields[each].default, new.fields[each].is_on_class)
            == (fields[each].default, fields[each].is_on_class)
            for each in moved.values()
        )
        if not (moved and are_alike and name in self._old.private.classes & self._new.private.classes):
            return old
        declared = {key: each for key, each in old.declared.items() if key not in moved}
        return old.model_copy(
            update={"fields": fields, "declared": declared | {each: new.declared[each] for each in moved.values()}}
        )

    def _acts_alike(self, name: str, old: ClassInfo, new: ClassInfo) -> bool:
        added = [each for each in new.declared if each not in old.declared]
        is_pickled = (
            self._new.table.objects_travel and name not in self._old.private.classes & self._new.private.classes
        )
        is_named_alike = old.module == new.module or not is_pickled
        has_same_bases = old.bases == new.bases or (new.form == "plain" and old.outside_bases == new.outside_bases)
        checks_otherwise = old.rules != new.rules or old.declared != new.declared
        if checks_otherwise and old.rules_once_made == new.rules_once_made and name in self._never_validated:
            old = _with_the_checks_of(new, old)
        if not (is_named_alike and has_same_bases and (old.form, old.rules) == (new.form, new.rules)):
            return False
        may_be_lacking = any(each not in new.fields or not new.fields[each].is_on_class for each in added)
        is_shown_otherwise = (old.showing, old.on_sight) != (new.showing, new.on_sight)
        if is_shown_otherwise and may_be_lacking and self._new.table.objects_travel:
            return False
        edited, fields = {key for key, _ in old.declared.items() ^ new.declared.items()}, old.fields | new.fields
        if edited and edited <= fields.keys() and self.is_only_of_start_up(name):
            return True  # its instances count as the module values that hold them do
        kept = [each for each in new.fields if each in old.fields]
        edited -= {*added, *self._only_described_otherwise(name, old, new)}
        if [*old.fields] != kept or (edited and not self._are_only_defaults(edited, name, old, new)):
            return False
        self.with_other_defaults |= {name: edited} if edited else {}
        if not added:
            return True
        if self._probes or any(each.startswith(("_", "#", "model_config")) for each in added if new.form != "plain"):
            return False
        if self._read_before.intersection(added) or {*added} & {*old.attributes}:
            return False
        if new.form == "enum":
            return self._may_gain_members(name, old, new)
        if name not in self._new.private.classes and any(self._may_set(each, new) for each in added):
            return False
        if new.form == "plain":
            may_be_found = self._new.beside.lookups and name in self._seen_whole
            is_an_error = new.outside_bases == ["builtins.Exception"] and not any(
                hasattr(Exception, each) for each in added
            )
            return not ((new.outside_bases and not is_an_error) or may_be_found) and not any(
                each.startswith(("__", "#")) for each in added
            )
        has_defaults = all(new.fields[each].is_plain for each in added if each in new.fields)
        is_last = [*new.fields][: len(old.fields)] == [*old.fields] or bool(new.outside_bases)
        is_a_tuple, is_a_dict = (any(each.endswith(kind) for each in new.bases) for kind in ("NamedTuple", "TypedDict"))
        if name in self._filled_from_data and any(
            new.fields[each].type != ir.ANY for each in added if each in new.fields
        ):
            return False
        if is_a_dict:  # which is only an annotation, unless a model validates by it
            return all(each in new.fields and new.fields[each].default is not None for each in added)
        # Unpickling fills in no default. The replay tells whether a step may read what the run's input lacks.
        if self._new.table.objects_travel and self._may_lack(name, added):
            has_defaults &= all(new.fields[each].is_on_class for each in added if each in new.fields)
        may_see_it = name in self._seen_whole or (new.has_validators and name not in self._never_validated)
        return has_defaults and is_last and not is_a_tuple and not may_see_it

    def _are_only_defaults(self, edited: set[str], name: str, old: ClassInfo, new: ClassInfo) -> bool:
        """Whether those fields have other literals for defaults, and nothing but a read by name can tell."""
        pairs = [(old.fields[each], new.fields[each]) for each in edited & old.fields.keys()]
        is_checked = any(ir.LIMITED in str(it.type) or ir.LiteralType in map(type, it.type) for _, it in pairs)
        are_alike = len(pairs) == len(edited) and all(
            (one.type, one.is_on_class, one.is_plain, it.is_plain) == (it.type, it.is_on_class, True, True)
            for one, it in pairs
        )
        is_a_container = any(each.endswith(("NamedTuple", "TypedDict")) for each in new.bases)
        if not are_alike or is_checked or is_a_container or new.form != "record" or new.makers or new.has_validators:
            return False
        side, nodes = self._new, self._new.graph.nodes
        in_modules = (one for each in nodes for one in (each, *each.operands) if one.module_value or one.op == GLOBALS)
        is_beside = (
            new.name in map(class_of, side.beside.bodies) or not side.private.is_closed or self._asks_for_a_class
        )
        is_met = name in self._seen_whole | self._sent | self._met.within(in_modules) | self._in_interfaces
        return not (is_beside or is_met)

    def _may_set(self, field: str, of: ClassInfo) -> bool:
        """Even behind the run, since an instance that it holds may yet go to a step."""
        can_be_altered = field in of.fields and not is_atomic(of.fields[field].type, self._new.outline)
        return any(
            field in getattr(each.op, "keywords", ())
            or (
                each.part == field
                and (can_be_altered if isinstance(each.op, Load) else not is_a_default(each.operands[1]))
            )
            for each in self._new.slice.kept
        )

    def _may_lack(self, name: str, added: list[str]) -> bool:
        """Whether a stored instance may be asked for one of those fields. One that the replay makes has them."""
        reads = (each for each in self._new.graph.nodes if isinstance(each.op, Load) and each.part in added)
        sends = (each for each in self._new.slice.kept if each.is_own(SENDS) and name not in self._in_every_input)
        return name in self._met.stored_within(one for each in (*reads, *sends) for one in each.operands)

    @cached_property
    def _in_every_input(self) -> set[str]:
        def surely(types: Iterable[ir.Type | None]) -> list[str]:
            return [each[0].name for each in types if each and len(each) == 1 and isinstance(each[0], ir.ClassType)]

        classes = self._new.outline.classes
        given = surely(each.payload for each in self._new.graph.nodes if isinstance(each.op, Given))
        return closure(given, lambda name: surely(each.type for each in classes[name].fields.values()))

    def _only_described_otherwise(self, name: str, old: ClassInfo, new: ClassInfo) -> list[str]:
        """The fields with the same type and default, unless code that may read a description is given the class."""
        before, after = (
            {key: (one.type, one.default, one.is_on_class) for key, one in each.fields.items()} for each in (old, new)
        )
        alike = [
            key
            for key, each in before.items()
            if after.get(key) == each and old.declared.get(key) != new.declared.get(key)
        ]
        is_a_model = new.outside_bases == ["pydantic.BaseModel"] and not (new.has_validators or self._asks_for_a_class)
        return alike if alike and is_a_model and name not in self._handed_on | self._seen_whole else []

    def _is_only_of_start_up(self, name: str) -> bool:
        """Whether it is a record, and no run makes one, is given one, or sees one whole."""
        new = self._new
        made = [*new.classes_made, *new.outline.arriving, *self._in_interfaces]
        made += (one for each in new.graph.nodes for one in named_in(each.payload or ()))
        met = self._met.with_their_fields([*made, *named_in(sum(new.result_types, ()))])
        info = new.outline.classes[name]  # an instance that lacks a field reads the class's default
        may_lack = "__init__" in info.methods or any(
            ir.LIMITED in str(each.type) for each in info.fields.values() if not info.outside_bases
        )
        is_open = info.form != "record" or may_lack or self._asks_for_a_class or not new.private.is_closed
        if is_open or name in met | self._seen_whole:
            return False
        return all(each.id in self._idle for each in new.beside.bodies if class_of(each) == name.rstrip("'"))

    @cached_property
    def _idle(self) -> set[str]:
        return idle_bodies(self._new, self._old.outline)

    def _may_gain_members(self, name: str, old: ClassInfo, new: ClassInfo) -> bool:
        return (
            all(new.fields[each].default == field.default for each, field in old.fields.items())
            and not (name in self._handed_on or self._asks_for_a_class or new.has_validators)
            and new_members_stay_apart(name, self._new.outline, self._new.graph)
            and self._misses_the_new_rows(equals_plain_values=new.outside_bases != ["enum.Enum"])
        )

    def _misses_the_new_rows(self, *, equals_plain_values: bool) -> bool:
        """Whether code only looks up the tables that gained rows, and by no key that could find one of those."""
        for node in self._new.slice.kept:
            for place in (place for place, each in enumerate(node.operands) if self._is_an_extended_table(each)):
                if node.op == Load("get") and not equals_plain_values:
                    continue
                is_a_lookup = isinstance(node.op, Load) and node.op.access in ("item", "item or default")
                is_a_lookup |= isinstance(node.op, Compute) and (node.op.of, node.op.name) == ("method", "get")
                if not (place == 1 if node.op == Compute("operator", "In") else place == 0 and is_a_lookup):
                    return False
                if equals_plain_values and not self._is_an_instance(node.operands[1 - place]):
                    return False
        return True

    def _is_an_extended_table(self, node: Node) -> bool:
        name, extended = node.module_value, self._new.code.observed.extended
        return name is not None and (self._new.outline.globals[name].file, name.rstrip("'")) in extended


def _with_the_checks_of(new: ClassInfo, old: ClassInfo) -> ClassInfo:
    """Its validators, and the limits of each field that is otherwise the same."""

    def less_limits(info: ClassInfo) -> dict[str, object]:
        return {key: ({*without_limits(each.type)}, each.default) for key, each in info.fields.items()}

    before, after = less_limits(old), less_limits(new)
    alike = {key: new.declared[key] for key in before if before[key] == after.get(key)}
    return old.model_copy(update={"rules": new.rules, "declared": old.declared | alike})


def _less_unread(info: ClassInfo, side: Side) -> ClassInfo:
    """Without the settings that the manifest leaves out, since the workflow cannot feel them."""
    bodies = (each for each in side.workflow.bodies if (each.file, each.name) == (info.file, info.name))
    unread = {name for each in bodies for name in each.leaves_out}
    fields = {name: each for name, each in info.fields.items() if name not in unread}
    declared = {name: each for name, each in info.declared.items() if name not in unread}
    return info.model_copy(update={"fields": fields, "declared": declared})

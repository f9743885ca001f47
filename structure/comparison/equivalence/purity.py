"""The operations that neither raise nor do anything else, so that only their results matter."""

from collections import Counter
from typing import NamedTuple

from structure import ir
from structure.analysis import samples
from structure.analysis.cfg import (
    ANY_FIELD,
    DELETED,
    EACH_ITEM,
    FOUND,
    INSTANCE,
    ITEMS,
    POSITION,
    SCALARS,
    SHAPE,
    Branch,
    Cell,
    Closure,
    Command,
    Compute,
    ControlFlowGraph,
    Given,
    Load,
    New,
    Node,
    Pass,
    Peek,
    Store,
    Wait,
)
from structure.analysis.declared import length_of, place_in
from structure.analysis.points_to import PointsTo
from structure.common.graphs import reachable
from structure.comparison.equivalence.borne_out import BorneOut
from structure.comparison.equivalence.immutable_fields import ImmutableFields, is_a_default, is_field_read
from structure.comparison.equivalence.private_objects import PrivateObjects
from structure.comparison.equivalence.value_types import NUMBERS, ValueTypes, has_only_fields
from structure.effects.effect import Raises
from structure.effects.libraries import AWARE, ONLY_FOR_DISPLAY, PLAIN_VALUES, RESERVED_EXTRAS
from structure.effects.python import CLOCKS
from structure.outline import ClassInfo

CONTAINERS, SEQUENCES = {"list", "dict", "tuple", "deque", "set"}, {"list", "tuple", "str"}
SIZED = {"str", "frozenset", "Counter", samples.VIEW, *CONTAINERS}
ORDERED = {"int", "bool", "str", "Decimal", "datetime", AWARE, "date", "timedelta"}
SMALL_AMOUNTS = [*map(ir.literal, range(11))]  # a graph knows a literal only by its digest
RESERVED = [*map(ir.literal, RESERVED_EXTRAS)]


def _is_a_setting(node: Node) -> bool:
    """A literal, or a field of a module's value. No threshold is set to NaN."""
    if is_field_read(node):
        return _is_a_setting(node.operands[0])
    return bool(node.literal_type or node.module_value)


def _is_a_plain_slice(key: Node) -> bool:
    """No step of zero is among its numbers."""
    return key.is_a_slice and all(each.literal_type == "int" and each.truth for each in key.operands)


def _is_json(of: ir.Type) -> bool:
    def is_one(option: ir.TypeOption) -> bool:
        match option:
            case ir.LibraryType("list", [items]) | ir.LibraryType("dict", [[ir.LibraryType("str")], items]):
                return _is_json(items)
        return isinstance(option, ir.LibraryType) and option.name in (*SCALARS, "None")

    return bool(of) and all(map(is_one, of))


def _are_labels(of: ir.TypeOption) -> bool:
    match of:
        case ir.LibraryType("dict", [keys, values]):
            return {*keys} <= {ir.LibraryType("str")} and {*values} <= {*map(ir.LibraryType, SCALARS)}
    return False


def _has_field(of: ClassInfo, name: str) -> bool:
    if of.form == "enum":
        return name in ("name", "value")
    return of.form == "record" and name in of.fields and not any("TypedDict" in each for each in of.bases)


class ErrorFields(NamedTuple):
    reads: set[Node]  # off a caught error, of an attribute that its class's constructor sets
    first_stores: set[Node]  # those of any constructor


class Purity:
    def __init__(
        self,
        graph: ControlFlowGraph,
        points_to: PointsTo,
        fields: ImmutableFields,
        private: PrivateObjects,
        types: ValueTypes,
        logged: set[Node],
        errors: ErrorFields,
        *,
        may_read_clocks: bool,
    ) -> None:
        self._points_to, self._fields, self._private, self._types = points_to, fields, private, types
        self.borne_out, self._may_read_clocks = BorneOut(graph, points_to, fields, types, logged), may_read_clocks
        self._errors, self._uses = errors, Counter(one for each in graph.nodes for one in each.operands)
        calls = [each.op for each in graph.nodes if isinstance(each.op, Compute)]
        self._reads_the_display = any(each.name in ONLY_FOR_DISPLAY.values() for each in calls)
        self._thaws = any(each.name.endswith(("__setattr__", "__dict__", "builtins.vars")) for each in calls)
        self.nodes = {each for each in graph.nodes if self._is_pure(each) or self.borne_out.is_done_anyway(each)}
        self.movable = set(filter(self._is_movable, self.nodes))  # their results are the same wherever they stand

    def _is_movable(self, node: Node) -> bool:
        if isinstance(node.op, Given):
            return not is_a_default(node)
        if node in self._errors.reads and self._fields.is_closed:
            owners = self._points_to.meant_by(self._points_to.of(node.operands[0]))
            return self._errors.first_stores.issuperset(self._fields.writers(str(node.part), owners))
        return self._fields.is_immutable(node) or (is_field_read(node) and self._is_frozen(node.operands[0]))

    def only_computes(self, node: Node) -> bool:
        """Whether a pure node makes a text or a number from nothing but others. A decimal rests on its context too."""
        is_of_values = isinstance(node.op, Compute) and node.op.of != "own" and not node.effect.uses_module_state
        are_plain = all(self._types.is_among(each, SCALARS) for each in (node, *node.operands))
        return bool(is_of_values and node.operands) and are_plain

    def _is_frozen(self, owner: Node) -> bool:
        found = [] if self._thaws else self._types.classes_of(self._types.of(owner))
        return bool(found) and all(each.is_frozen for each in found)

    def is_totally_ordered(self, comparison: Node) -> bool:
        """Whether one of `a < b` and `a >= b` must hold, which is not so of sets, or of a float that is NaN."""
        unsure = [each for each in comparison.operands if not self._types.is_among(each, ORDERED)]
        return len(unsure) < len(comparison.operands) and all(map(_is_a_setting, unsure))

    def _is_pure(self, node: Node) -> bool:
        if self._points_to.run_by(node):
            return False
        match node.op:
            case Pass() | Branch():
                return True
            case Closure() | Compute("own", FOUND.name):  # a function that nothing uses never runs
                return not (node.procedure and node.procedure.is_started)
            case Given(role):
                return role in ("global", "default") and not node.operands and not node.is_unseen
            case New(of, None):
                return of in CONTAINERS or node.op == POSITION
            case New():
                made = self._types.classes_of(self._types.of(node))
                return all(
                    each.form == "record" and (not each.bases or self._is_sure_to_fit(node, each)) for each in made
                )
            case Load() as load:
                return self._can_load(node, load)
            case Store(part):
                return self._can_store(node, part)
            case Peek("builtins.len"):
                return self._types.is_among(node.operands[0], SIZED)
            case Peek("next"):
                return self._can_go_through(node.operands[0], node)
            case Peek("unpack", detail):
                return {f"{each} None" for each in map(length_of, self._types.of(node.operands[0]))} == {detail}
            case Peek(name):
                return name in ("Is", "Equal", "not", "builtins.bool")
            case Compute("operator", "Join" | "Filled" | "Format" | "Slice"):
                return True
            case Compute("operator", "FormatAs", detail):
                return self._types.is_among(node.operands[0], {*detail.split(), *[AWARE] * ("datetime" in detail)})
            case Compute("function", name) if name in CLOCKS:
                return self._may_read_clocks and not node.op.keywords
            case Compute("operator", "FormatWhole"):
                return self._types.is_among(node.operands[0], {"int", "bool"})
            case Compute("function" | "method") if self._points_to.effect(node).raises is Raises.NEVER:
                return self._only_asks(node)
            case Compute("function", "json.dumps", "", [""]):
                return _is_json(self._types.with_items(node.operands[0]))
            case Compute("operator", "In") if self._types.is_among(node.operands[1], {"frozenset", *CONTAINERS}):
                return self._is_a_key(node.operands[0])
            case Compute("operator", "Equal"):
                return all(map(self._types.is_atomic, node.operands))
            case Compute("function", name) if name in ONLY_FOR_DISPLAY:
                are_texts = [self._types.is_among(each, {"str"}) for each in node.operands]
                return are_texts == [True] and not self._reads_the_display
            case Compute("method", "add" | "discard", "", [""]) if self._types.is_among(node.operands[0], {"set"}):
                return self._is_its_own(node.operands[0]) and self._is_a_key(node.operands[1])
            case Compute("operator", "Amount"):
                return node.operands[0].op == Peek("builtins.len") or node.operands[0].constant in SMALL_AMOUNTS
            case Compute("operator", "Labels"):
                return all(map(_are_labels, self._types.with_items(node.operands[0]) or ir.ANY))
            case Compute("operator", "Extras"):
                return self._has_safe_keys(node.operands[1])
            case Compute("method", "model_dump", "", ()) | Compute("function", "dataclasses.asdict", "", [""]):
                return self._can_dump(node)
            case Compute() as op:
                return (
                    self._types.result_of(node, op, self.borne_out.owners_type(node) if node.operands else None)
                    is not None
                )
        return False

    def _only_asks(self, call: Node) -> bool:
        """Of a call that no value makes raise. A logger's level must be a number, and its name a text."""
        assert isinstance(call.op, Compute)
        given, last = call.operands[len(call.operands) - len(call.op.keywords) :], call.op.name.rpartition(".")[2]
        if last == "isEnabledFor":
            return [isinstance(each.known, ir.Library) or each.literal_type == "int" for each in given] == [True]
        positional = (each for each, keyword in zip(given, call.op.keywords, strict=True) if keyword in ("", "*", "**"))
        are_texts = all(self._types.is_among(each, {"str"}) for each in positional)
        return not call.effect.uses_module_state and (are_texts or last == "LoggerAdapter")

    def _is_sure_to_fit(self, made: Node, of: ClassInfo) -> bool:
        """Whether a model is given, for each field, a plain value of the very type that it declares."""

        def fits(store: Node) -> bool:
            field, value = of.fields.get(str(store.part)), store.operands[1]
            given = {
                ir.LibraryType("datetime") if each == ir.LibraryType(AWARE) else each for each in self._types.of(value)
            }
            is_of_its_type = field and self._types.is_atomic(value) and given <= {*field.type}
            return bool(field and (field.is_plain if is_a_default(value) else is_of_its_type))

        stores = self._fields.writers(ANY_FIELD, self._points_to.of(made))
        is_plain = of.bases == ["pydantic.BaseModel"] and has_only_fields(of) and of.has_no_options
        return is_plain and all(self._fields.is_filling(each) and fits(each) for each in stores)

    def _can_go_through(self, source: Node, turn: Node) -> bool:
        """A dict or a set refuses to go on once its size has changed."""
        if self._types.is_among(source, SEQUENCES):
            return True
        if not self._types.is_among(source, {*SIZED, samples.ITERATOR}):
            return False
        points_to, branch = self._points_to, turn.next[0]
        is_made_for_it = isinstance(source.op, Compute) and self._uses[source] == 2 and self._is_pure(source)
        is_its_own = self._types.is_among(source, SIZED) or is_made_for_it  # an iterator is used up
        body = reachable(branch.next[:1], lambda each: each.next if each is not turn else ())
        writers = {*self._fields.writers(SHAPE, points_to.meant_by(points_to.of(source)))} - {turn}
        return is_its_own and not any(
            each in writers or isinstance(each.op, Command | Wait) or points_to.run_by(each) for each in body
        )

    def _is_a_key(self, value: Node) -> bool:
        """Whether hashing and comparing it runs no code."""
        enums = self._types.classes_of(self._types.of(value))
        is_a_member = bool(enums) and all(
            each.form == "enum" and not (each.hooks or "__hash__" in each.methods) for each in enums
        )
        return is_a_member or self._types.is_among(value, {"str", *NUMBERS})

    def _has_safe_keys(self, extras: Node) -> bool:
        """Whether it is a dict of the run's, whose keys are all texts that `logging` does not refuse."""
        objects = self._points_to.of(extras)
        is_own = objects and all(each.op == New("dict") for each in self._points_to.nodes(objects))
        writers = self._fields.writers(SHAPE, objects)
        keys = (each.operands[1] if each.op == Store(SHAPE) else each for each in writers)
        are_safe = all(each.literal_type == "str" and each.known not in RESERVED for each in keys)
        return bool(is_own) and are_safe and self._fields.is_closed and not objects & self._private.shared

    def _can_dump(self, call: Node) -> bool:
        """Whether it is given a record of the right kind that holds only such records, containers and atoms."""
        owners = self._types.classes_of(self.borne_out.owners_type(call))
        bases = ["pydantic.BaseModel"] if call.op == Compute("method", "model_dump") else []
        return bool(owners) and all(each.outside_bases == bases and self._types.is_all_data(each) for each in owners)

    def _can_load(self, node: Node, load: Load) -> bool:
        owner = node.operands[0]
        if isinstance(owner.op, Cell) or node in self._errors.reads:
            return True
        if load.access == "item or default":
            return self._types.is_among(owner, {"dict"}) and self._is_a_key(node.operands[1])
        if load.part == EACH_ITEM and node.operands[1].op == POSITION:
            return self._types.is_among(owner, {*SIZED, samples.ITERATOR})
        if load.part == EACH_ITEM or (load.access == "item" and _is_a_plain_slice(node.operands[1])):
            return self._types.is_among(owner, SEQUENCES)
        if load.is_of_items:
            return all(place_in(each, load.part) is not None for each in self._types.of(owner) or ir.ANY)
        if load.access not in ("attribute", "member"):
            return self._points_to.has_the_method(owner, load.part)
        if isinstance(owner.op, Compute) and f"{owner.op.name}.{load.part}" in PLAIN_VALUES:
            return True
        if owner.op == INSTANCE:
            return self._private.is_instance_plain and bool(self._fields.first_store(node))
        if self._private.first_stores(node):
            return True
        of = self.borne_out.owners_type(node)
        if of and samples.is_sampled(of):
            return all(samples.may_have((each,), load.part) for each in of)
        owners = self._types.classes_of(of)
        return bool(owners) and all(_has_field(each, load.part) for each in owners)

    def _is_its_own(self, container: Node) -> bool:
        objects = self._points_to.of(container)
        are_new = all(isinstance(each.op, New) for each in self._points_to.nodes(objects))
        return bool(objects) and are_new and not objects & self._private.shared and self._fields.is_closed

    def _can_store(self, node: Node, part: str) -> bool:
        target, value = node.operands[:2]
        if isinstance(target.op, Cell) or target.op == POSITION:
            return True
        if value.op == DELETED:
            return False
        if target.op == INSTANCE or (part.isidentifier() and self._private.has(target)):
            return not part.startswith("__") and (self._private.takes(target, part) or self._fields.is_filling(node))
        if is_a_default(value):  # defaults are compared class by class
            return True
        if part.isidentifier() and self._fields.is_filling(node):
            return self._is_pure(target)
        if not (self._is_its_own(target) and self._types.is_among(target, CONTAINERS)):
            return False
        if part == SHAPE:  # a store of the item goes with it
            return True
        if len(node.operands) == 3:
            return self._types.is_among(target, {"dict"}) and self._is_a_key(node.operands[2])
        return part[:1] == ITEMS and (self._types.is_among(target, {"list", "deque"}) or part != ITEMS)

"""The type that annotations give a value, by where it comes from and whatever the variables on its way are called."""

from collections.abc import Iterator
from dataclasses import replace

from structure import ir
from structure.analysis.cfg import EACH_ITEM, ITEMS, Compute, ControlFlowGraph, Given, Load, Made, New, Node, is_none
from structure.analysis.points_to import Objects, PointsTo
from structure.effects.effect import Effect
from structure.effects.libraries import AWARE
from structure.effects.python import PEEKS
from structure.outline import ClassInfo, Outline

# Such a value holds no other.
ATOMS = {
    "str",
    "int",
    "float",
    "bool",
    "None",
    "bytes",
    "Decimal",
    "datetime",
    "date",
    "time",
    "timedelta",
    "UUID",
    AWARE,
}
OF_NUMBERS = ("Add", "Subtract", "Divide", "FloorDivide")  # if one operand is a number. A list can be multiplied.


def declared_type(node: Node, outline: Outline) -> ir.Type:
    if node.payload is not None:
        defaults = node.operands if isinstance(node.op, Given) else ()
        return node.payload + tuple(one for each in defaults for one in declared_type(each, outline))
    match node.op:
        case New(_, str(name)):
            return (ir.ClassType(name),)
        case Given("global", _, name):
            return outline.globals[name].declared
        case Load() as load if load.access in ("attribute", "member", "item") or load.part == EACH_ITEM:
            is_one = load.access != "item" or node.operands[1].literal_type == "int"
            return type_of_part(declared_type(node.operands[0], outline), load, outline, is_one_item=is_one)
    if node.is_own("make") and isinstance(made := node.operands[0].known, Made):
        return (ir.ClassType(made.name),) if outline.classes[made.name].form == "record" else ir.ANY
    if node.literal_type:
        return (ir.NONE_TYPE if is_none(node) else ir.LibraryType(node.literal_type),)
    return ir.ANY


def type_of_part(owner: ir.Type, load: Load, outline: Outline, *, is_one_item: bool) -> ir.Type:
    """None has no parts, so it adds nothing. Unless `is_one_item`, a list's item may be a slice."""
    found: ir.Type = ()
    for each in owner:
        match each:
            case ir.ClassType(name) if _is_a_text_of(outline.classes[name], load.part):
                found += (ir.LibraryType("str"),)
            case ir.ClassType(name) if load.part in outline.classes[name].fields:
                found += outline.classes[name].fields[load.part].type
            case ir.LibraryType("list" | "set" | "frozenset" | "Sequence", (item,)) | ir.LibraryType(
                "tuple", (item, ir.AND_SO_ON)
            ) if is_one_item and load.is_of_items:
                found += item
            case ir.LibraryType("dict", (_, item)) if load.access == "item":
                found += item
            case ir.LibraryType("tuple", parts) if (place := place_in(each, load.part)) is not None:
                found += parts[place]
            case _ if each != ir.NONE_TYPE:
                found += ir.ANY
    return found or ir.ANY


def length_of(of: ir.TypeOption) -> int | None:
    """Of a tuple that has a type for each place."""
    is_fixed = isinstance(of, ir.LibraryType) and of.name == "tuple" and ir.AND_SO_ON not in of.arguments
    return len(of.arguments) or None if isinstance(of, ir.LibraryType) and is_fixed else None


def place_in(of: ir.TypeOption, part: str) -> int | None:
    return next((each for each in range(length_of(of) or 0) if part == ITEMS + ir.literal(each).digest), None)


def _is_a_text_of(info: ClassInfo, attribute: str) -> bool:
    is_of_texts = not {"builtins.str", "enum.StrEnum"}.isdisjoint(info.bases)
    return info.form == "enum" and (attribute == "name" or (attribute == "value" and is_of_texts))


def type_by_name(attribute: str, outline: Outline) -> ir.Type:
    """Of any object's, where only records have one of that name."""
    owners = [each for each in outline.classes.values() if attribute in (*each.attributes, *each.fields)]
    are_fields = owners and all(each.form == "record" and attribute in each.fields for each in owners)
    return tuple(one for each in owners for one in each.fields[attribute].type) if are_fields else ir.ANY


def is_atomic(of: ir.Type, outline: Outline) -> bool:
    enums = (ir.ClassType(name) for name, each in outline.classes.items() if each.form == "enum")
    return {each for each in without_limits(of) if not (isinstance(each, ir.LibraryType) and each.name in ATOMS)} <= {
        *enums
    }


def without_limits(of: ir.Type) -> Iterator[ir.TypeOption]:
    """`Field(gt=0)` leaves a number a number."""
    for each in of:
        is_limited = isinstance(each, ir.LibraryType) and each.name.startswith(ir.LIMITED)
        yield from without_limits(each.arguments[0]) if isinstance(each, ir.LibraryType) and is_limited else [each]


def _atomic_names(outline: Outline) -> set[str]:
    names = {name for each in outline.classes.values() for name in each.fields}
    return {each for each in names if is_atomic(type_by_name(each, outline), outline)}


class PayloadsPointsTo(PointsTo):
    """A payload's text or number is no object, so a call that is given one cannot alter the payload."""

    def __init__(self, graph: ControlFlowGraph, outline: Outline) -> None:
        with_code = {ir.ClassType(name) for name, each in outline.classes.items() if each.hooks or each.methods}
        self._atoms = {each for each in _atomic_names(outline) if with_code.isdisjoint(type_by_name(each, outline))}
        super().__init__(graph)

    def _part(self, whole: int, name: str) -> None:
        if name not in self._atoms or ir.ANY[0] in (self._objects[whole].payload or ir.ANY):
            super()._part(whole, name)


class RecordsPointsTo(PointsTo):
    """It follows only what may be a record or hold one: a field that is declared as a text or a number ends a way."""

    def __init__(self, graph: ControlFlowGraph, outline: Outline) -> None:
        classes = outline.classes.values()
        self._atomic_names = _atomic_names(outline)
        loads = (each for each in graph.nodes if isinstance(each.op, Load))
        self._atomic = {each for each in loads if is_atomic(declared_type(each, outline), outline)}
        self._has_operators = any(each.hooks for each in classes)
        super().__init__(graph)

    def _loaded(self, node: Node, op: Load) -> Objects:
        return 0 if node in self._atomic or op.part in self._atomic_names else super()._loaded(node, op)

    def _resolved(self, node: Node, op: Compute) -> Effect:
        is_of_numbers = op.name in OF_NUMBERS and any(each.literal_type in ("int", "float") for each in node.operands)
        return (
            PEEKS if op.of == "operator" and is_of_numbers and not self._has_operators else super()._resolved(node, op)
        )


def narrowed(read: ir.Attribute, owner: Node, outline: Outline, *, is_assigned: bool) -> ir.Attribute:
    """Less the members of classes that the owner is not of, so that annotating a variable changes no node."""
    if read.is_sure or not read.members or not (classes := _classes_of(owner, read.name, outline)):
        return read
    related = {name for each in classes for name in (each.name, *each.bases)}
    others = {name for name, each in outline.classes.items() if each.name not in related}
    named = (ir.Function, ir.Global)
    kept = (each for each in read.members if not (isinstance(each, named) and each.name.rpartition(".")[0] in others))
    return replace(read, members=tuple(kept), is_sure=not is_assigned)


def _classes_of(owner: Node, member: str, outline: Outline) -> list[ClassInfo]:
    """With their subclasses. There are none unless each is known, and has the member as a field or a method."""
    options = [each for each in declared_type(owner, outline) if each != ir.NONE_TYPE]
    own = [outline.classes[each.name] for each in options if isinstance(each, ir.ClassType)]
    if len(own) < len(options) or not (isinstance(owner.op, New) or all(each.form == "record" for each in own)):
        return []
    found = own + [each for each in outline.classes.values() if any(one.name in each.bases for one in own)]
    are_plain = (member in each.fields or (member in each.methods and member not in each.declared) for each in found)
    return found if all(are_plain) else []

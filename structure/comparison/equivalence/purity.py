"""The operations that neither raise nor do anything else, so that only their results matter."""

from collections.abc import Iterable

from structure import effects, ir
from structure.analysis.cfg import (
    CONTENT,
    DELETED,
    EACH_ITEM,
    INSTANCE,
    ITEMS,
    RESULT,
    SHAPE,
    Branch,
    Cell,
    Compute,
    Constant,
    ControlFlowGraph,
    Given,
    Load,
    New,
    Node,
    Pass,
    Peek,
    Store,
    is_none,
)
from structure.analysis.declared import declared_type, type_of_part
from structure.analysis.points_to import PointsTo
from structure.comparison.equivalence.borne_out import BorneOut
from structure.comparison.equivalence.immutable_fields import ImmutableFields, is_field_read
from structure.comparison.equivalence.private_objects import PrivateObjects
from structure.effects.effect import Raises
from structure.effects.python import CACHE, COMPUTES
from structure.outline import Outline

MOST_STEPS = 2000  # for the type of one value
ARITHMETIC = ("Add", "Subtract", "Multiply")
CONTAINERS = {"list", "dict", "tuple", "deque"}
NUMBERS, SIZED = {"int", "float", "bool"}, {"str", *CONTAINERS}
ORDERED = {"int", "bool", "str", "Decimal", "datetime", "date", "timedelta"}
OPPOSITES = {"GreaterThanEqual": "LessThan", "LessThanEqual": "GreaterThan"}


def _named(name: str) -> ir.Type:
    return (ir.LibraryType(name),)


def is_a_default(node: Node) -> bool:
    return isinstance(node.op, Given) and node.op.role == "default"


def _is_a_setting(node: Node) -> bool:
    """A literal, or a field of a module's value. No threshold is set to NaN."""
    if is_field_read(node):
        return _is_a_setting(node.operands[0])
    return bool(node.literal_type or node.module_value)


class Purity:
    """It takes a payload's annotations at their word."""

    def __init__(
        self,
        graph: ControlFlowGraph,
        points_to: PointsTo,
        fields: ImmutableFields,
        private: PrivateObjects,
        outline: Outline,
        borne_out: BorneOut,
    ) -> None:
        self._borne_out = borne_out
        self._points_to, self._fields, self._private, self._outline = points_to, fields, private, outline
        self._asked, self._steps = set[Node](), 0
        calls = (each.op for each in graph.nodes if isinstance(each.op, Compute))
        self._thaws = any(each.name.endswith(("__setattr__", "__dict__", "builtins.vars")) for each in calls)
        self.nodes = set(filter(self._is_pure, graph.nodes))
        self.movable = set(filter(self._is_movable, self.nodes))  # their results are the same wherever they stand

    def _is_movable(self, node: Node) -> bool:
        if isinstance(node.op, Given):
            return not is_a_default(node)
        return self._fields.is_immutable(node) or (is_field_read(node) and self._is_frozen(node.operands[0]))

    def _is_frozen(self, owner: Node) -> bool:
        found = () if self._thaws else self.type_of(owner)
        return bool(found) and all(
            isinstance(each, ir.ClassType) and self._outline.classes[each.name].is_frozen for each in found
        )

    def is_totally_ordered(self, comparison: Node) -> bool:
        """Whether one of `a < b` and `a >= b` must hold, which is not so of sets, or of a float that is NaN."""
        unsure = [each for each in comparison.operands if not self._is_among(each, ORDERED)]
        return len(unsure) < len(comparison.operands) and all(map(_is_a_setting, unsure))

    def _is_pure(self, node: Node) -> bool:
        if self._points_to.run_by(node):
            return False
        match node.op:
            case Pass() | Branch():
                return True
            case Given(role):
                return role in ("global", "default") and not node.operands and not node.is_unseen
            case New(of):
                return of in CONTAINERS
            case Load() as load:
                return self._can_load(node, load)
            case Store(part):
                return self._can_store(node, part)
            case Peek("builtins.len"):
                return self._is_among(node.operands[0], SIZED)
            case Peek(name):
                return name in ("Is", "Equal", "not", "builtins.bool")
            case Compute("operator", name) if name in (*ARITHMETIC, *OPPOSITES, *OPPOSITES.values()):
                return all(self._is_among(each, NUMBERS) for each in node.operands)
            case Compute("operator", "FormatAs", detail):
                return self._is_among(node.operands[0], {*detail.split()})
            case Compute("operator", name):
                return name in ("Join", "Format")
            case Compute("function", "builtins.str" | "builtins.repr"):
                return len(node.operands) == 1
            case Compute("function"):
                return not node.operands and node.effect.raises is Raises.NEVER
            case Compute("method", name) if len(node.operands) == 1:
                owners = {each.rpartition(".")[2] for each, of in effects.OF_DATA.items() if of.get(name) == COMPUTES}
                return self._is_among(node.operands[0], owners)
        return False

    def _can_load(self, node: Node, load: Load) -> bool:
        owner = node.operands[0]
        if isinstance(owner.op, Cell):
            return True
        if load.access == "item or default":
            return self._is_among(owner, {"dict"}) and self._is_among(node.operands[1], {"str", *NUMBERS})
        if load.access not in ("attribute", "member"):
            return False
        if owner.op == INSTANCE:
            return self._private.is_instance_plain and bool(self._fields.first_store(node))
        if self._private.first_stores(node) or self._borne_out.holds(node, self.type_of):
            return True
        types = self.type_of(owner)
        return bool(types) and all(
            isinstance(each, ir.ClassType) and self._has_field(each, load.part) for each in types
        )

    def _has_field(self, of: ir.ClassType, name: str) -> bool:
        info = self._outline.classes[of.name]
        return info.form == "record" and name in info.fields and not any("TypedDict" in each for each in info.bases)

    def _can_store(self, node: Node, part: str) -> bool:
        target, value = node.operands[:2]
        if isinstance(target.op, Cell):
            return True
        if value.op == DELETED:
            return False
        if target.op == INSTANCE:
            return self._private.is_instance_plain and not part.startswith("__")
        if part.isidentifier() and self._private.has(target):
            return not part.startswith("__")
        if is_a_default(value):  # defaults are compared class by class
            return True
        objects = self._points_to.of(target)
        is_own = not objects & self._private.shared and all(
            isinstance(each.op, New) for each in self._points_to.nodes(objects)
        )
        if not (objects and is_own and self._fields.is_closed and self._is_among(target, CONTAINERS)):
            return False
        if part == SHAPE:  # a store of the item goes with it
            return True
        if len(node.operands) == 3:
            return self._is_among(target, {"dict"}) and self._is_among(node.operands[2], {"str", *NUMBERS})
        return part[:1] == ITEMS and (self._is_among(target, {"list", "deque"}) or part != ITEMS)

    def _is_among(self, node: Node, names: set[str]) -> bool:
        found = self.type_of(node)
        return bool(found) and all(isinstance(each, ir.LibraryType) and each.name in names for each in found)

    def type_of(self, node: Node) -> ir.Type:
        """A value that is made from itself adds nothing to its own type."""
        if node in self._asked:
            return ()
        self._steps = self._steps + 1 if self._asked else 0
        if self._steps > MOST_STEPS:
            return ir.ANY
        self._asked.add(node)
        try:
            return self._worked_out(node)
        finally:
            self._asked.remove(node)

    def _types_of(self, nodes: Iterable[Node]) -> ir.Type:
        return tuple(each for node in nodes for each in self.type_of(node))

    def _worked_out(self, node: Node) -> ir.Type:
        if node.payload is not None:
            return node.payload + self._types_of(node.operands if isinstance(node.op, Given) else ())
        match node.op:
            case Constant() if node.literal_type and not is_none(node):
                return _named(node.literal_type)
            case New(of, name):
                return (ir.ClassType(name),) if name else _named(of)
            case Compute("operator", name) if name in ARITHMETIC:
                return self._types_of(node.operands)
            case Compute("operator", "Join" | "Format" | "FormatAs"):
                return _named("str")
            case Peek("builtins.len"):
                return _named("int")
            case Compute("function", name) if name in effects.RESULT_TYPES:
                return _named(effects.RESULT_TYPES[name])
            case Compute("own", "call") if (cache := node.operands[0]).op == Compute("function", CACHE, keywords=("",)):
                results = self._fields.writers(RESULT, self._points_to.of(cache.operands[0]))
                return self._types_of(each.operands[1] for each in results if isinstance(each.op, Store)) or ir.ANY
            case Compute("own", "make") | Given("global"):
                return declared_type(node, self._outline)
            case Load() as load if len(self._asked) < 12:
                return self._type_loaded(node, load)
        return ir.ANY

    def _type_loaded(self, node: Node, load: Load) -> ir.Type:
        owner, points_to = node.operands[0], self._points_to
        writers = self._fields.writers(load.part, points_to.meant_by(points_to.of(owner)))
        stores = [each for each in writers if each.part != SHAPE and DELETED not in (one.op for one in each.operands)]
        known = self._types_of(each.operands[1] for each in stores if isinstance(each.op, Store))
        stored = known if all(isinstance(each.op, Store) for each in stores) else ir.ANY
        if load.part == CONTENT or self._fields.first_store(node) or self._private.first_stores(node):
            return stored
        makers = points_to.nodes(points_to.of(owner))
        is_made_here = all(isinstance(each.op, New) and each.set_by == "source" for each in makers)
        if load.access == "item or default" and is_made_here and self._is_among(owner, {"dict"}):
            return stored + self._types_of(node.operands[2:])
        if load.part == EACH_ITEM and isinstance(owner.op, Compute) and owner.op.name == "builtins.range":
            return _named("int")
        is_one_item = load.part == EACH_ITEM or (load.access == "item" and self._is_among(node.operands[1], {"int"}))
        if is_one_item and is_made_here and self._is_among(owner, {"list", "deque"}):
            return stored
        # Whatever else writes to it keeps to the annotation.
        owners = self.type_of(owner)
        return known + type_of_part(owners, load, self._outline, is_one_item=is_one_item) if owners else known

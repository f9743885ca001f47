"""The operations that neither raise nor do anything else, so that only their results matter."""

from collections.abc import Iterator

from structure.comparison.equivalence.steady import Steady, is_instance
from structure.comparison.flow.aliases import Aliases
from structure.comparison.flow.graph import (
    CONTENT,
    EACH_ITEM,
    FACTORY,
    ITEMS,
    SHAPE,
    Graph,
    Node,
    Op,
    constant,
    is_none,
)
from structure.engines.table import EngineTable
from structure.outline import ANY, Kind, Outline, Type
from structure.syntax.nodes import ARITHMETIC

CONTAINERS = {"List": "list", "Dict": "dict", "Tuple": "tuple", "collections.deque": "deque"}
NUMBERS, SIZED = {"int", "float", "bool"}, {"str", *CONTAINERS.values()}
DURATION = "datetime.timedelta("


def _named(name: str) -> Type:
    return [["library", name, []]]


class Harmless:
    """It takes a payload's annotations at their word."""

    def __init__(self, graph: Graph, aliases: Aliases, steady: Steady, outline: Outline, table: EngineTable) -> None:
        self._aliases, self._steady, self._outline, self._table = aliases, steady, outline, table
        self._asked: set[Node] = set()
        given = (each for node in graph.nodes for each in (node, *node.operands) if each.op in (Op.GIVEN, Op.SHARED))
        self._shared = aliases.within(aliases.of(*(each for each in given if not self._is_the_runs_own(each))))
        has_hooks = any(each.hooks or "__slots__" in each.declared for each in self._classes_with_entries())
        is_probed = any(each.label == "builtins.hasattr" for each in graph.nodes)
        self._is_instance_plain = steady.is_closed and table.has_own_instance and not (has_hooks or is_probed)
        self.nodes = set(filter(self._is_harmless, graph.nodes))
        self.movable: set[Node] = set()  # their results are the same wherever they stand
        self.movable.update(each for each in graph.nodes if each in self.nodes and self._is_movable(each))

    def _is_the_runs_own(self, node: Node) -> bool:
        return node.is_payload or (is_instance(node) and self._table.has_own_instance)

    def _classes_with_entries(self) -> Iterator[Kind]:
        owner = self._outline.entries["root"].rpartition(".")[0]
        return (kind for kind in self._outline.kinds.values() if owner in (kind.name, *kind.bases))

    def _is_movable(self, node: Node) -> bool:
        if node.op is Op.COMPUTE:
            return str(node.label).startswith(DURATION)
        return (node.op is Op.GIVEN and node.known != FACTORY) or self._steady.is_steady(node)

    def _is_harmless(self, node: Node) -> bool:
        if self._aliases.run_by(node):
            return False
        match node.op:
            case Op.PASS | Op.BRANCH:
                return True
            case Op.GIVEN:
                return bool(node.known) and not node.operands and not node.is_unseen
            case Op.NEW:
                return node.label in CONTAINERS
            case Op.LOAD:
                return self._can_load(node)
            case Op.STORE:
                return self._can_store(node)
            case Op.PEEK if node.label == "builtins.len":
                return self._is_among(node.operands[0], SIZED)
            case Op.PEEK:
                return node.label in ("Is", "Equal", "not", "builtins.bool")
        return node.op is Op.COMPUTE and self._can_compute(node)

    def _can_load(self, node: Node) -> bool:
        owner = node.operands[0]
        if owner.op is Op.CELL:
            return True
        if node.known == ("item", True):
            return self._is_among(owner, {"dict"}) and self._is_among(node.operands[1], {"str", *NUMBERS})
        if not node.known or node.known[0] != "attribute":
            return False
        if is_instance(owner):
            return self._is_instance_plain and bool(self._steady.first_store(node))
        kinds = [self._outline.kinds[each[1]] if each[0] == "class" else None for each in self._type_of(owner)]
        return bool(kinds) and all(each and self._has_field(each, node.label) for each in kinds)

    def _has_field(self, kind: Kind, name: str) -> bool:
        is_a_dict = any("TypedDict" in each for each in kind.bases)
        return kind.form == "record" and name in kind.fields and not is_a_dict

    def _can_store(self, node: Node) -> bool:
        target, value = node.operands[:2]
        if target.op is Op.CELL:
            return True
        if value.label == "deleted":
            return False
        if is_instance(target):
            return self._is_instance_plain and not node.label.startswith("__")
        if value.known == FACTORY:  # defaults are compared class by class
            return True
        objects = self._aliases.of(target)
        is_own = not objects & self._shared and all(each.op is Op.NEW for each in self._aliases.nodes(objects))
        if not (objects and is_own and self._steady.is_closed and self._is_among(target, {*CONTAINERS.values()})):
            return False
        if node.label == SHAPE:  # a store of the item goes with it
            return True
        if len(node.operands) == 3:
            return self._is_among(target, {"dict"}) and self._is_among(node.operands[2], {"str", *NUMBERS})
        return node.label[:1] == ITEMS and (self._is_among(target, {"list", "deque"}) or node.label != ITEMS)

    def _can_compute(self, node: Node) -> bool:
        label, operands = node.label, node.operands
        if label in ARITHMETIC:
            return all(self._is_among(each, NUMBERS) for each in operands)
        if label.startswith("FormattedString"):
            return len(operands) == 1 or not label.startswith("FormattedStringExpression")
        if label.startswith(DURATION):
            return all(each.known == ("literal",) and not is_none(each) for each in operands)
        return not operands and label.partition("(")[0] in self._table.safe_to_read

    def _is_among(self, node: Node, names: set[str]) -> bool:
        found = self._type_of(node)
        return bool(found) and all(each[0] == "library" and each[1] in names for each in found)

    def _type_of(self, node: Node) -> Type:
        """A value that is made from itself adds nothing to its own type."""
        if node in self._asked:
            return []
        self._asked.add(node)
        try:
            return self._worked_out(node)
        finally:
            self._asked.remove(node)

    def _worked_out(self, node: Node) -> Type:
        if node.op is Op.CONSTANT:
            is_number = node.known == ("literal",) and node.label != constant(None).label
            return _named("str") if node.known == ("text",) else _named("int") if is_number else ANY
        if node.is_payload:
            return node.type + [
                each for default in node.operands if node.op is Op.GIVEN for each in self._type_of(default)
            ]
        if node.op is Op.NEW:
            kinds = [
                ["class", name] for name, each in self._outline.kinds.items() if node.label == (each.name, *each.bases)
            ]
            return _named(CONTAINERS[node.label]) if node.label in CONTAINERS else kinds or ANY
        if node.op is Op.COMPUTE and node.label.startswith("make("):
            name = node.operands[0].known[1]
            return [["class", name]] if self._outline.kinds[name].form == "record" else ANY
        if node.op is Op.COMPUTE and node.label in ARITHMETIC:
            return [each for operand in node.operands for each in self._type_of(operand)]
        if node.op is Op.COMPUTE and node.label.startswith("FormattedString"):
            return _named("str")
        if node.op is Op.PEEK and node.label == "builtins.len":
            return _named("int")
        return self._type_loaded(node) if node.op is Op.LOAD and len(self._asked) < 12 else ANY

    def _type_loaded(self, node: Node) -> Type:
        owner = node.operands[0]
        stores = self._steady.writers(node.label, self._aliases.meant_by(self._aliases.of(owner)))
        stored = [
            each
            for store in stores
            if store.label != SHAPE
            for each in (self._type_of(store.operands[1]) if store.op is Op.STORE else ANY)
        ]
        if node.label == CONTENT or (is_instance(owner) and self._steady.first_store(node)):
            return stored
        fallback = [each for one in node.operands[2:] if node.known == ("item", True) for each in self._type_of(one)]
        makers = self._aliases.nodes(self._aliases.of(owner))
        is_made_here = all(each.op is Op.NEW and each.set_by == "source" for each in makers)
        if node.known == ("item", True) and is_made_here and self._is_among(owner, {"dict"}):
            return stored + fallback
        if node.label == EACH_ITEM and is_made_here and self._is_among(owner, {"list"}):
            return stored
        found: Type = []
        for each in self._type_of(owner):
            if each[0] == "class" and (field := self._outline.kinds[each[1]].fields.get(node.label)):
                found += field.type
            elif each[0] == "library" and each[1] == "list" and each[2] and node.label == EACH_ITEM:
                found += each[2][0]
            else:
                found += ANY
        return found + stored

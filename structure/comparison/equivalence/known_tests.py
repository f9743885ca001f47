"""The branches that a run can no longer take, by the constants that it is sure to store from where it stands.

So a state machine has left a stage behind once no stage ahead leads back to it. Only the workflow's own task is
followed, since no second one shares its variables.
"""

from collections import defaultdict, deque
from itertools import product

from structure import ir
from structure.analysis.cfg import CONTENT, GUARDED, INSTANCE, Branch, Cell, Load, Node, Peek, Store
from structure.common.graphs import closure
from structure.comparison.equivalence.side import Side

MOST_VISITS = 100_000
TRUE, FALSE = ir.literal(True), ir.literal(False)
COMPARISONS, TRUTHS = (Peek("Is"), Peek("Equal")), (Peek("not"), Peek("builtins.bool"))
Constants = frozenset[ir.Const | ir.Member]
Place = Node | str  # a node's result, a variable, or an attribute of the workflow's instance
Held = dict[Place, Constants]  # any other place may hold anything
Edge = tuple[Node, Node]


def _place_of(node: Node) -> Place | None:
    """The one that it loads or stores."""
    owner = node.operands[0] if isinstance(node.op, Load | Store) else None
    if owner and isinstance(owner.op, Cell) and node.part == CONTENT:
        return owner
    return node.part if owner and owner.op == INSTANCE else None


def _constant(value: Node) -> Constants | None:
    return frozenset([value.constant]) if isinstance(value.constant, ir.Const | ir.Member) else None


class KnownTests:
    def __init__(self, side: Side) -> None:
        self._side, self._root = side, side.graph.entries["root"]
        stores = defaultdict[Place, list[Node]](list)
        for node in side.graph.nodes:
            if isinstance(node.op, Store) and (place := _place_of(node)):
                stores[place].append(node)

        def sources(place: Place) -> list[Place]:
            if not isinstance(place, Node) or place in stores:
                return [each.operands[1] for each in stores.get(place, ())]
            return [*place.operands] if place.op in (*COMPARISONS, *TRUTHS) else [*filter(None, [_place_of(place)])]

        branches = (each for each in side.graph.nodes if each.op == Branch() and each.owner is self._root)
        tests: list[Place] = [each.operands[0] for each in branches]
        self._tested = closure(tests, sources)
        others = ((place, self._set_by_others(place, each)) for place, each in stores.items() if place in self._tested)
        self._meanwhile = {place: each for place, each in others if each is not None}

    def _set_by_others(self, place: Place, stores: list[Node]) -> Constants | None:
        """What a handler or another task may store there at any time. None if that may be anything."""
        side = self._side
        if isinstance(place, str):
            instance = stores[0].operands[0]
            writers = side.fields.writers(place, side.points_to.of(instance))
            if not (side.private.has_the_instance and {*writers} <= {*stores}):
                return None
        found = [_constant(each.operands[1]) for each in stores if each.owner is not self._root]
        return None if None in found else frozenset().union(*filter(None, found))

    def never_taken(self, starts: list[Node]) -> set[Edge]:
        held: dict[Node, Held] = {each: {} for each in starts if each.owner is self._root}
        pending, taken = deque(held), set[Edge]()
        for _ in range(MOST_VISITS if self._meanwhile else 0):
            if not pending:
                return {(node, each) for node in held for each in node.next} - taken
            node = pending.popleft()
            for each, after in self._onward(node, held[node]):
                taken.add((node, each))
                if (joined := _joined(held[each], after) if each in held else after) != held.get(each):
                    held[each] = joined
                    pending.append(each)
        return set()

    def _onward(self, node: Node, before: Held) -> list[tuple[Node, Held]]:
        if node.op == GUARDED:
            return list(zip(node.next, (before, {}), strict=False))
        if node.op == Branch() and len(node.next) == 2:
            answers = self._truths(node.operands[0], before)
            return [(each, before) for each, answer in zip(node.next, (True, False), strict=True) if answer in answers]
        place = _place_of(node) if isinstance(node.op, Store) else node
        if place is None or place not in self._tested:
            return [(each, before) for each in node.next]
        after = {key: each for key, each in before.items() if key != place}
        after |= {place: found} if (found := self._given_by(node, before)) else {}
        return [(each, after) for each in node.next]

    def _given_by(self, node: Node, held: Held) -> Constants | None:
        values = [_constant(each) or held.get(each) for each in node.operands]
        if place := _place_of(node):
            found = values[1] if isinstance(node.op, Store) else held.get(place)
            return found | self._meanwhile[place] if found and place in self._meanwhile else None
        answers = {True, False}
        if node.op in TRUTHS:
            answers = {each != (node.op == Peek("not")) for each in self._truths(node.operands[0], held)}
        elif node.op in COMPARISONS and values[0] and values[1]:
            answers = {each for pair in product(values[0], values[1]) for each in self._compared(node, *pair)}
        return frozenset([TRUE if True in answers else FALSE]) if len(answers) == 1 else None

    def _truths(self, value: Node, held: Held) -> set[bool]:
        found = _constant(value) or held.get(value, frozenset([TRUE, FALSE]))
        return {one for each in found for one in ([each.truth] if isinstance(each, ir.Const) else [True, False])}

    def _compared(self, test: Node, first: ir.Const | ir.Member, second: ir.Const | ir.Member) -> list[bool]:
        """Two texts that are equal need not be one object, and a member has a twin inside a sandbox."""
        if ir.NONE in (first, second) and not any(self._has_code(each) for each in (first, second)):
            return [first == second]
        if isinstance(first, ir.Member) and isinstance(second, ir.Member) and first.enum == second.enum:
            is_plain = not (self._has_code(first) or self._side.outline.classes[first.enum].has_aliases)
            is_sure = is_plain and not (first == second and self._side.table.has_sandbox)
        elif isinstance(first, ir.Const) and isinstance(second, ir.Const) and first.type == second.type:
            is_sure = first.type in ("str", "int", "bool") and (first != second or test.op == Peek("Equal"))
        else:
            is_sure = False
        return [first == second] if is_sure else [True, False]

    def _has_code(self, value: ir.Const | ir.Member) -> bool:
        of = self._side.outline.classes[value.enum] if isinstance(value, ir.Member) else None
        return bool(of and (of.hooks or of.has_validators))


def _joined(first: Held, second: Held) -> Held:
    return {place: each | second[place] for place, each in first.items() if place in second}

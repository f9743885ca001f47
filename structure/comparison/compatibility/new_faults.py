"""Code that feeds no guard still fails the replay if it raises."""

from collections import Counter
from collections.abc import Iterator

from structure.comparison.compatibility.answer import Answer
from structure.comparison.flow.graph import ITEMS, Graph, Node, Op
from structure.comparison.flow.relevance import Relevance
from structure.comparison.flow.values import PARTIAL_OPERATORS
from structure.outline import Outline

NONE = ["library", "None", []]


def _is_demand(node: Node) -> bool:
    return node.op is Op.LOAD and node.known in (("item", False), ("attribute", False)) and node.label != ITEMS


def _members(outline: Outline) -> set[str]:
    return {name for kind in outline.kinds.values() for name in (*kind.fields, *kind.attributes)}


def _running(side: Relevance) -> list[Node]:
    run = {*side.graph.entries.values(), *(each.thread for found in side.runs.values() for each in found)}
    return [each for each in side.graph.nodes if each.owner in run]


def sure_faults(old: Graph, new: Graph) -> Iterator[Answer]:
    return (
        Answer("undecided", what, node.file, node.line) for what, node in new.faults.items() if what not in old.faults
    )


class NewFaults:
    def __init__(
        self, old: Relevance, new: Relevance, before: Outline, after: Outline, *, objects_travel: bool
    ) -> None:
        self._old, self._new, self._before, self._after = old, new, before, after
        self._objects_travel = objects_travel

    def objections(self) -> Iterator[Answer]:
        yield from sure_faults(self._old.graph, self._new.graph)
        yield from self._missing_parts()
        were = Counter(what for what, _ in _hazards(self._old, self._before))
        for what, node in _hazards(self._new, self._after):
            were[what] -= 1
            if were[what] < 0:
                yield Answer("undecided", what, node.file, node.line, "Test the value first")

    def _missing_parts(self) -> Iterator[Answer]:
        known = {each.label for each in self._old.graph.nodes if _is_demand(each) or each.op is Op.STORE}
        known |= {each.label for each in self._new.graph.nodes if each.op is Op.STORE} | _members(self._after)
        gone = _members(self._before) - _members(self._after)
        for node in filter(_is_demand, _running(self._new)):
            if node.label in gone or (node.label not in known and self._is_of_recorded_data(node)):
                what = "a key" if node.label[0] == ITEMS else f"attribute {node.label}"
                reason = f"reads {what} that recorded data may lack"
                yield Answer("undecided", reason, node.file, node.line, "Read it with a default")

    def _is_of_recorded_data(self, load: Node) -> bool:
        aliases = self._new.aliases
        owners = aliases.meant_by(aliases.of(load.operands[0]))
        is_of_an_error = any(each.op is Op.SHARED and each.label == "errors" for each in aliases.nodes(owners))
        is_pickled = self._objects_travel and is_of_an_error and load.label not in dir(BaseException)
        return is_pickled or bool(owners & aliases.payloads)


def _hazards(side: Relevance, outline: Outline) -> Iterator[tuple[str, Node]]:
    """Uses of a value that nothing tests, and that may be zero or None."""
    nodes = _running(side)
    tests = [each for node in nodes if node.op in (Op.BRANCH, Op.PEEK) for each in node.operands]
    fields = [(name, field) for kind in outline.kinds.values() for name, field in kind.fields.items()]
    optional = {name for name, field in fields if NONE in field.type}
    optional -= {name for name, field in fields if NONE not in field.type}
    optional -= {each.label for each in tests if each.op is Op.LOAD}
    for node in (each for each in nodes if each.op in (Op.COMPUTE, Op.LOAD) and each.operands):
        first = node.operands[0]
        if node.label in PARTIAL_OPERATORS and first.known != ("text",) and not node.operands[1].truth:
            yield "divides by a value that may be zero in an open run", node
        is_used = _is_demand(node) if node.op is Op.LOAD else node.label.startswith((".", "builtins.len("))
        if is_used and first.op is Op.LOAD and first.label in optional:
            yield f"uses {first.label}, which may be None in an open run", node

"""Which of an outline's classes some objects of its graph may be instances of."""

from collections.abc import Iterable, Iterator

from structure.comparison.flow.aliases import Aliases
from structure.comparison.flow.graph import Node, Op
from structure.outline import Outline, Type


class ClassesMet:
    def __init__(self, outline: Outline, aliases: Aliases, *, objects_travel: bool) -> None:
        self._outline, self._aliases, self._objects_travel = outline, aliases, objects_travel

    def within(self, values: Iterable[Node]) -> set[str]:
        """Of the values, and of all that they hold."""
        objects = self._aliases.described(self._aliases.within(self._aliases.of(*values)))
        return self.with_their_fields(name for each in objects for name in self._kinds_of(*each))

    def _kinds_of(self, node: Node, attribute: str | None) -> Iterable[str]:
        kinds = self._outline.kinds
        if node.op is Op.NEW:
            return [name for name, kind in kinds.items() if node.label == (kind.name, *kind.bases)]
        if not node.is_payload:
            return classes_named_by(node)
        declared = [kind.fields[attribute].type for kind in kinds.values() if attribute in kind.fields]
        if self._objects_travel and not declared:
            return [*self._outline.arriving, *_named_in(node.type)]
        return [name for each in (declared if attribute else [node.type]) for name in _named_in(each)]

    def with_their_fields(self, names: Iterable[str]) -> set[str]:
        found, pending, kinds = set[str](), list(names), self._outline.kinds
        for name in pending:
            if name not in found:
                found.add(name)
                pending += [inner for each in kinds[name].fields.values() for inner in _named_in(each.type)]
        return found


def classes_named_by(node: Node) -> list[str]:
    """Other than to test what something is."""
    is_a_test = node.op is Op.PEEK and node.label in ("builtins.isinstance", "builtins.issubclass", "is caught")
    operands = [] if is_a_test else node.operands
    return [each.known[1] for each in operands if each.known and each.known[0] in ("made", "class")]


def _named_in(of: Type) -> Iterator[str]:
    for each in of:
        if each[0] == "class":
            yield each[1]
        elif each[0] == "library":
            yield from (name for inner in each[2] for name in _named_in(inner))

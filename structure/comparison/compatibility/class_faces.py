"""A guard that shows, compares or hashes an object rests on all of its class: fields, their order, and methods."""

from collections.abc import Iterable, Iterator

from structure.comparison.compatibility.answer import Answer
from structure.comparison.compatibility.doubts import RUN_THE_CHECK
from structure.comparison.flow.graph import ITEMS, SHAPE, Node, Op
from structure.comparison.flow.library import REFLECTING, TAKING_WHOLE
from structure.comparison.flow.relevance import Relevance
from structure.outline import Kind, Outline, Type


def _face(kind: Kind) -> object:
    options = [(name, [each[1] for each in field.type if each[0] == "library"]) for name, field in kind.fields.items()]
    return kind.rules, kind.bases, None if kind.form == "enum" else options


def _taken_whole(node: Node) -> list[Node]:
    if node.op is Op.COMPUTE and node.label.startswith((*TAKING_WHOLE, *REFLECTING)):
        return node.operands
    is_keyed = (node.op is Op.STORE and node.label == SHAPE) or (node.op is Op.LOAD and node.label[:1] == ITEMS)
    return node.operands[1:2] if is_keyed else []


class ClassFaces:
    def __init__(self, old: Outline, new: Outline, after: Relevance, *, objects_travel: bool) -> None:
        self._new, self._after, self._objects_travel = new, after, objects_travel
        self._changed = [name for name, kind in new.kinds.items() if _face(old.kinds.get(name, kind)) != _face(kind)]

    def objections(self) -> Iterator[Answer]:
        if not self._changed:
            return
        aliases = self._after.aliases
        whole = aliases.within(aliases.of(*(each for node in self._after.kept for each in _taken_whole(node))))
        met = self._with_their_fields(name for each in aliases.described(whole) for name in self._kinds_of(*each))
        for kind in (self._new.kinds[name] for name in self._changed if name in met):
            reason = f"changes {kind.name}, and a guard or an id may show or compare one whole"
            yield Answer("undecided", reason, kind.file, kind.line, RUN_THE_CHECK)

    def _kinds_of(self, node: Node, attribute: str | None) -> Iterable[str]:
        kinds = self._new.kinds
        if node.op is Op.NEW:
            return [name for name, kind in kinds.items() if node.label == (kind.name, *kind.bases)]
        if not node.is_payload:
            return [each.known[1] for each in node.operands if each.known and each.known[0] in ("made", "class")]
        declared = [kind.fields[attribute].type for kind in kinds.values() if attribute in kind.fields]
        if self._objects_travel and not declared:
            return self._new.arriving
        return [name for each in (declared if attribute else [node.type]) for name in _named_in(each)]

    def _with_their_fields(self, names: Iterable[str]) -> set[str]:
        found, pending = set[str](), list(names)
        for name in pending:
            if name not in found:
                found.add(name)
                pending += [inner for each in self._new.kinds[name].fields.values() for inner in _named_in(each.type)]
        return found


def _named_in(of: Type) -> Iterator[str]:
    for each in of:
        if each[0] == "class":
            yield each[1]
        elif each[0] == "library":
            yield from (name for inner in each[2] for name in _named_in(inner))

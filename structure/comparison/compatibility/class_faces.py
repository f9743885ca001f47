"""A guard that shows, compares or hashes an object rests on all of its class: fields, their order, and methods."""

from collections.abc import Iterator

from structure.comparison.compatibility.answer import Answer
from structure.comparison.compatibility.doubts import RUN_THE_CHECK
from structure.comparison.flow.classes_met import ClassesMet
from structure.comparison.flow.graph import ITEMS, SHAPE, Node, Op
from structure.comparison.flow.library import REFLECTING, TAKING_WHOLE
from structure.comparison.flow.relevance import Relevance
from structure.outline import Kind, Outline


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
        classes = ClassesMet(self._new, self._after.aliases, objects_travel=self._objects_travel)
        met = classes.within(each for node in self._after.kept for each in _taken_whole(node))
        for kind in (self._new.kinds[name] for name in self._changed if name in met):
            reason = f"changes {kind.name}, and a guard or an id may show or compare one whole"
            yield Answer("undecided", reason, kind.file, kind.line, RUN_THE_CHECK)

"""A guard that shows, compares or hashes an object rests on all of its class, as does a library that is handed one."""

from collections.abc import Iterator

from structure import ir
from structure.analysis.cfg import Compute, Node
from structure.analysis.classes_met import ClassesMet
from structure.analysis.slicing import Slice
from structure.comparison.compatibility.answer import Answer
from structure.comparison.compatibility.doubts import RUN_THE_CHECK
from structure.effects.effect import Calls
from structure.outline import ClassInfo, Outline


def _shape(info: ClassInfo) -> object:
    options = [
        (name, [each for each in one.type if isinstance(each, ir.LibraryType)]) for name, one in info.fields.items()
    ]
    fields = [(name, [each.name for each in one]) for name, one in options]
    return info.all_rules, info.showing, info.bases, None if info.form == "enum" else fields


def changed_and_inspected(old: Outline, new: Outline, inspected: set[str]) -> Iterator[Answer]:
    for name, info in new.classes.items():
        if name in inspected and _shape(old.classes.get(name, info)) != _shape(info):
            reason = f"changes {info.name}, and a guard or an id may show or compare one whole"
            yield Answer("undecided", reason, info.file, info.line, RUN_THE_CHECK)


def handing_methods_on(side: Slice, outline: Outline, classes: ClassesMet) -> dict[Node, list[ClassInfo]]:
    """The calls that may run any method of a first-party object, each with those objects' classes."""
    calls = (each for each in side.kept if isinstance(each.op, Compute))
    found = {
        node: [outline.classes[name] for name in classes.within(node.operands) if outline.classes[name].methods]
        for node in calls
        if side.points_to.effect(node).calls is Calls.ANY_METHOD
    }
    return {node: each for node, each in found.items() if each}

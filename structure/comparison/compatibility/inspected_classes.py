"""A guard that shows, compares or hashes an object rests on all of its class, as does a library that is handed one."""

from collections.abc import Iterator
from itertools import chain

from structure import ir
from structure.analysis.cfg import Compute, ControlFlowGraph, Node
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


def new_members_stay_apart(name: str, outline: Outline, graph: ControlFlowGraph) -> bool:
    """Whether an enum's new members leave its old ones as they were, and every payload decoded as it was."""
    info = outline.classes[name]
    types = [each.payload for each in graph.nodes if each.payload]
    types += (field.type for each in outline.classes.values() for field in each.fields.values())
    types += [one for each in ir.walk(chain(*types)) if isinstance(each, ir.LibraryType) for one in each.arguments]
    has_a_rival = any(ir.ClassType(name) in each and {*each} - {ir.ClassType(name), ir.NONE_TYPE} for each in types)
    return not (has_a_rival or info.has_aliases or any("Flag" in each for each in info.bases))


def extended_enums(old: Outline, new: Outline, graph: ControlFlowGraph) -> Iterator[Answer]:
    for name, info in new.classes.items():
        has_grown = info.form == "enum" and info.fields.keys() - old.classes.get(name, info).fields.keys()
        if has_grown and not new_members_stay_apart(name, new, graph):
            reason = f"adds a member to {info.name} that may change its old members, or what a payload is decoded to"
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

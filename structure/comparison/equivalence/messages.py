"""The classes that a message or a result yet to come may bring. The baseline would refuse an enum's new member."""

from collections.abc import Iterator

from structure import ir
from structure.analysis.cfg import ITEMS, Given, Load, Node
from structure.analysis.classes_met import named_in
from structure.comparison.equivalence.ahead import Ahead
from structure.comparison.equivalence.side import Side
from structure.comparison.equivalence.stops import Stack


def classes_in_messages(of: Ahead, stacks: list[Stack] | None) -> set[str]:
    """From where the run's tasks stand, or else from its start."""
    side, ahead = of.side, None if stacks is None else of.nodes(stacks)
    nodes = side.graph.nodes if ahead is None else [*ahead, *of.waits(stacks or ())]
    messages = [each for each in nodes if _is_a_message(side, each)]
    declared = [name for each in messages for name in named_in(each.payload or ())]
    lines, workflow = {each.line for each in messages if each.command}, side.workflow
    sites = (each for each in workflow.commands if each.line in lines)
    brought = {
        workflow.by_id[one].name for each in sites if each.uses_message == "declared" for one in each.brings or ()
    }
    declared += (name for name in side.outline.classes if name.rstrip("'") in brought)
    sent = (each for each in messages if not each.command or each.command.kind in side.table.message_kinds)
    open_ones = [each for each in sent if ir.ANY[0] in ir.walk(each.payload or ir.ANY)]
    return side.classes_met.with_their_fields([*declared, *_taken_for(side, open_ones)])


def _is_a_message(side: Side, node: Node) -> bool:
    if isinstance(node.op, Given):
        return node.op.role == "input" and node.owner is not side.graph.entries["root"]
    return bool(node.command)


def _taken_for(side: Side, messages: list[Node]) -> Iterator[str]:
    """With no annotation, a message holds what its fields that are read do, and what it is compared with."""
    records, classes = side.records, side.outline.classes
    parts = records.within(records.of(*messages))
    for node in (each for each in side.graph.nodes if parts & records.of(*each.operands)):
        if isinstance(node.op, Load) and node.part != ITEMS:
            fields = (each.fields[node.part] for each in classes.values() if node.part in each.fields)
            yield from (name for each in fields for name in named_in(each.type))
        for other in node.operands:
            yield from [other.known.enum] if isinstance(other.known, ir.Member) else []
            held = side.outline.globals[other.module_value].code if other.module_value else ()
            yield from (each.name for each in held if isinstance(each, ir.Class))

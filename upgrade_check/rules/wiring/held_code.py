"""The code that a started application holds as data, and that of it which the manifest lacks."""

from collections.abc import Container, Iterable
from functools import cache
from itertools import product

from structure.common.graphs import closure
from structure.comparison.equivalence.observed import Names, Observed
from structure.effects import package_of
from structure.effects.libraries import WITH_CONTEXT, WRITE_ONLY
from structure.source.inventory import Inventory
from upgrade_check.model.observation import HeapNode
from upgrade_check.model.wiring import ANY_MEMBER, CALLED, HANDED, REGISTERED
from upgrade_check.rules.wiring.other_values import Owners
from upgrade_check.rules.wiring.side import Side


def held_code(side: Side, inventory: Inventory, handed: Container[int | None]) -> Observed:
    """Any code may call the functions that are `handed` on, and use what they find."""
    nodes, owners = side.nodes, Owners(side.nodes)
    values = (at for at, each in enumerate(nodes) if each.kind == "global" and each.label.kind in ("value", "getter"))
    inside = cache(lambda start: _names(nodes[at] for at in closure([start], lambda at: _data_in(nodes[at]))))
    held = ((nodes[at].label.holders, inside(part)) for at in values for part in _data_in(nodes[at]))
    unseen = [at for at, each in enumerate(nodes) if each.kind == "code" and not side.body(each)]
    unseen = unseen if unseen and side.in_use(handed).intersection(unseen) else []
    holders = (nodes[at].label for at in owners.leading_to(unseen) if nodes[at].kind == "global")
    named = (side.body_behind(at) for each in unseen for edge, at in nodes[each].edges if edge[0] == "=")
    read = {name.removeprefix(CALLED).removeprefix(HANDED) for each in unseen for name in side.grants.get(each, ())}
    members = (each for each in side.members if ANY_MEMBER in read or each.name.rpartition(".")[2] in read)
    spelled = (at for each in unseen for edge, at in nodes[each].edges if edge[0] == "=")
    values_read = (nodes[at] for at in closure(spelled, lambda at: (one for _, one in nodes[at].edges)))
    return Observed(
        read_by_unseen=frozenset(one for each in values_read if each.kind == "global" for one in each.label.holders),
        held=frozenset(pair for each in held for pair in product(*each)),
        unseen=_names(nodes[at] for at in unseen),
        holding_unseen=frozenset(one for each in holders for one in each.holders),
        used_by_unseen=frozenset((each.file, each.name) for each in (*named, *members) if each),
        keeping_state=_names(nodes[at] for at in unseen if _may_keep_state(nodes, nodes[at], inventory)),
    )


def _may_keep_state(nodes: list[HeapNode], function: HeapNode, inventory: Inventory) -> bool:
    """In a module or a library, where no frontier shows it."""
    part = function.label.qualname.partition(".<locals>")[0]
    if not (touches := inventory.get(function.label.file).touches.get(part)):
        return True
    touched = {*touches.writes, *touches.uses}
    named = (at for edge, at in function.edges if edge[0] == "=" and touched.intersection(edge[1:].split(".")))
    held = closure(
        named, lambda at: () if nodes[at].kind in ("library", "code") or _is_a_step(nodes[at]) else _data_in(nodes[at])
    )
    is_in_a_value = any(nodes[at].kind == "object" for at in held)
    may_call_more = touches.libraries and any(_may_keep(nodes[at]) for at in held)
    return bool(touches.binds or may_call_more or is_in_a_value)


def _may_keep(node: HeapNode) -> bool:
    """Source takes any call through an import for a library's. It may be of a step, or of a metric."""
    if node.kind == "library":
        return package_of(node.label) not in WRITE_ONLY - WITH_CONTEXT
    return node.kind not in ("global", "atom", "gate") and not _is_a_step(node)


def _is_a_step(node: HeapNode) -> bool:
    return node.label == REGISTERED and "name" in dict(node.edges)


def _data_in(node: HeapNode) -> list[int]:
    if node.kind == "code":
        return [at for edge, at in node.edges if edge[0] == "@" or edge in ("#defaults", "#attributes")]
    return [] if node.kind == "class" else [at for edge, at in node.edges if edge != "#class"]


def _names(nodes: Iterable[HeapNode]) -> Names:
    labels = ((each.kind, each.label) for each in nodes if each.kind in ("code", "class"))
    return frozenset((label.file, label.qualname) if kind == "code" else label for kind, label in labels)

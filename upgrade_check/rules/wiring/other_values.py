"""Says which fields hold other plain values in the candidate's wiring, so that compatibility can ask who reads them."""

from collections import defaultdict
from collections.abc import Collection

from structure.common.graphs import closure
from structure.comparison.compatibility.other_values import OtherValues
from upgrade_check.model.observation import HeapNode


def other_values(nodes: list[HeapNode], fields: Collection[tuple[int, str]]) -> OtherValues | None:
    """Each field comes with its object. None if more than objects and containers lies on the way to one."""
    if not fields:
        return OtherValues()
    owners = defaultdict[int, list[int]](list)
    for index, node in enumerate(nodes):
        for _, part in node.edges:
            owners[part].append(index)
    leading = closure((owner for owner, _ in fields), lambda at: () if nodes[at].kind == "global" else owners[at])
    tops = [nodes[each].label for each in leading if nodes[each].kind == "global"]
    objects = [nodes[each] for each in leading if nodes[each].kind != "global" and nodes[each].label != "content"]
    if any(each.kind != "value" for each in tops) or any(each.label != "object" for each in objects):
        return None
    records = (each for each in objects if not _is_built_in(nodes[dict(each.edges).get("#class", 0)]))
    apart = [{name for name, part in each.edges if part not in leading and name.isidentifier()} for each in records]
    names = frozenset(name for _, name in fields)
    beside = frozenset(set.intersection(*apart) if apart else ()) - names
    return OtherValues(names, frozenset(name for each in tops for _, name in each.holders), beside)


def _is_built_in(kind: HeapNode) -> bool:
    return str(kind.label).startswith("builtins")

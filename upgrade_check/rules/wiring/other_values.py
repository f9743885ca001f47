"""Says which fields and rows differ between two wirings, so that the graphs can be asked who reads them."""

from collections import defaultdict
from collections.abc import Collection, Iterable
from functools import partial

from structure.common.graphs import closure
from structure.comparison.compatibility.other_values import OtherValues
from upgrade_check.model.observation import HeapNode
from upgrade_check.model.wiring import BY_FIELD, KEYS, ROW
from upgrade_check.rules.wiring.contents import is_plain

Parts = Collection[tuple[int, str]]  # each is an edge, with the node that it leaves


def is_of_rows(edge: str) -> bool:
    return edge == KEYS or edge.startswith(ROW)


def field_of(owner: HeapNode, edge: str) -> bool:
    return owner.label == BY_FIELD or (owner.label == "object" and edge.isidentifier())


class Owners:
    """One wiring, read upwards."""

    def __init__(self, nodes: list[HeapNode]) -> None:
        self._nodes, self._owners = nodes, defaultdict[int, list[int]](list)
        for index, node in enumerate(nodes):
            for _, part in node.edges:
                self._owners[part].append(index)

    def leading_to(self, indexes: Iterable[int]) -> set[int]:
        """They, and their owners up to the nearest globals."""
        return self._up_to("global", indexes)

    def _up_to(self, kind: str, indexes: Iterable[int]) -> set[int]:
        return closure(indexes, lambda at: () if self._nodes[at].kind == kind else self._owners[at])

    def code_naming(self, parts: Parts) -> list[HeapNode]:
        """The nearest functions on each way to them."""
        above = self._up_to("code", (at for at, _ in parts))
        return [self._nodes[at] for at in above if self._nodes[at].kind == "code"]

    def other_values(self, parts: Parts) -> OtherValues | None:
        """None if more than objects and containers lies on the way to one of the parts."""
        nodes = self._nodes
        leading = self.leading_to(at for at, _ in parts)
        tops = [nodes[each].label for each in leading if nodes[each].kind == "global"]
        below = [nodes[each] for each in leading if nodes[each].kind != "global"]
        if any(each.kind != "value" for each in tops) or any(
            each.kind != "gate" and each.label not in ("object", BY_FIELD, "content", "rows") for each in below
        ):
            return None

        def beside(owners: list[HeapNode]) -> frozenset[str]:
            apart = [{name.removeprefix(".") for name, part in each.edges if part not in leading} for each in owners]
            found = {
                name for name in set[str]().union(*apart) if all(map(partial(self._is_beside, name), owners, apart))
            }
            return frozenset(found) - {name for _, name in parts}

        records = [each for each in below if each.label in ("object", BY_FIELD) and not self._is_built_in(each)]
        tables = [each for each in below if each.label in ("content", "rows")]
        on_the_way = [name for each in tables for name, part in each.edges if part in leading]
        on_the_way += (name for _, name in parts)
        filled = {at for at in leading if nodes[at].label in ("content", "rows") and nodes[at].edges}
        with_rows = (each for each in below if any(at in filled for _, at in each.edges))
        are_rows = all(each.label == "rows" for each in tables if each.edges) and all(map(self._is_built_in, with_rows))
        return OtherValues(
            frozenset(ROW if is_of_rows(name) else name for _, name in parts),
            frozenset(name for each in tops for _, name in each.holders),
            frozenset(filter(str.isidentifier, beside(records))),
            frozenset(each[1:] for each in beside(tables) if each[:1] == ROW),
            frozenset(name[1:] for name in on_the_way if name[:1] == ROW) if are_rows else None,
        )

    def _is_beside(self, name: str, owner: HeapNode, apart: set[str]) -> bool:
        """A read that fails does not lead on either."""
        if name in apart or owner.label != "object":
            return name in apart
        kind = self._nodes[dict(owner.edges)["#class"]]
        has_it = any(edge.lstrip(".:!").rstrip("^") == name for edge, _ in (*owner.edges, *kind.edges))
        return kind.kind == "class" and is_plain(self._nodes, kind) and not has_it

    def _is_built_in(self, instance: HeapNode) -> bool:
        return str(self._nodes[dict(instance.edges).get("#class", 0)].label).startswith("builtins")

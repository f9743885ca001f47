"""What sort of data each module value holds in a started application."""

from collections.abc import Iterator
from functools import cache
from itertools import product

from structure.common.graphs import closure
from structure.comparison.equivalence.observed import A_FUNCTION, OF_A_LIBRARY, Observed
from structure.effects import package_of
from structure.effects.libraries import PASSIVE_BASES
from structure.workflows.linking.classes import MAKERS, SHOWING
from upgrade_check.model.observation import MEMBER, HeapNode
from upgrade_check.model.wiring import BY_FIELD, KEYS, NOTHING, ROW

CONTAINERS = {f"builtins.{each}" for each in ("dict", "list", "set", "frozenset")}
PARTIAL = "functools.partial"
OF_AN_ATOM = ("name", "uuid", "datetime", "time", MEMBER)
Part = tuple[str, int | None]  # a field's name or ROW, with what it holds. That is None if it has yet to be filled.


def contents(nodes: list[HeapNode]) -> Observed:
    @cache
    def sorts_in(start: int) -> set[tuple[str, bool]]:
        def inner(at: int) -> Iterator[int]:
            return (part for _, part in _parts(nodes, at) if part is not None and not _is_an_atom(nodes[part]))

        parts = (each for at in closure([start], inner) for each in _parts(nodes, at))
        return {(name, at is not None and _is_an_atom(nodes[at])) for name, at in parts}

    values = (each for each in nodes if each.kind == "global" and each.label.kind == "value")
    found = {each for node in values for each in product(node.label.holders, sorts_in(node.edges[0][1]))}
    return Observed(
        with_atoms=frozenset((holder, name) for holder, (name, is_an_atom) in found if is_an_atom),
        with_objects=frozenset((holder, name) for holder, (name, is_an_atom) in found if not is_an_atom),
    )


def _is_an_atom(node: HeapNode) -> bool:
    """None may stand for anything that is set later."""
    is_described = node.kind == "group" and str(node.label).startswith(OF_AN_ATOM)
    return is_described or (node.kind in ("atom", "path") and node.label != NOTHING)


def _parts(nodes: list[HeapNode], at: int) -> list[Part]:
    node = nodes[at]
    if node.label == NOTHING:
        return []
    if node.kind == "code":
        return [(A_FUNCTION, None)]
    if node.label == BY_FIELD:
        return [(name[1:], part) for name, gate in node.edges for _, part in nodes[gate].edges]
    if node.label == "tuple":
        return [(ROW, part) for _, part in node.edges]
    edges = dict(node.edges) if node.label == "object" else {}
    if "#class" in edges and "#content" in edges:
        kind, content = nodes[edges["#class"]], nodes[edges["#content"]]
        if kind.kind == "class" and not content.edges and is_plain(nodes, kind):
            return [each for each in node.edges if not each[0].startswith(("#", "__"))]
        if kind.label == PARTIAL:
            return [(A_FUNCTION, None)]
        if kind.label in CONTAINERS and content.label in ("content", "rows"):
            items = content.edges[content.label == "content" and kind.label == "builtins.dict" :]  # less its factory
            return [(ROW, part) for name, part in items if name != KEYS] or [(ROW, None)]
    return [(OF_A_LIBRARY, None)]


def is_plain(nodes: list[HeapNode], kind: HeapNode) -> bool:
    """Whether no operator or statement runs code of the class, or of a library's base."""
    hooks = (at for name, at in kind.edges if name[0] == "!" and name[1:].rstrip("^") not in (*MAKERS, *SHOWING))
    bases = (nodes[at].label for _, at in nodes[dict(kind.edges)["!bases"]].edges)
    return all(nodes[at].kind != "code" for at in hooks) and {*map(package_of, bases)} <= PASSIVE_BASES

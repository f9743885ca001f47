"""One build's wiring, read beside its manifest."""

from collections.abc import Container, Hashable, Iterator

from structure.common.graphs import closure
from structure.frameworks import framework_of
from structure.manifest import Body, Workflow
from upgrade_check.model.observation import MEMBER, HeapNode
from upgrade_check.model.wiring import BY_FIELD, Code, Wiring


class Side:
    def __init__(self, wiring: Wiring, workflow: Workflow) -> None:
        self.nodes, self.grants = wiring.nodes, wiring.grants
        self._roots = wiring.roots
        functions = (each for each in workflow.bodies if each.role not in ("type", "boundary", "child"))
        self._functions = {(each.file, each.line, each.name.rpartition(".")[2]): each for each in functions}
        self._classes = {(each.file, each.name): each for each in workflow.bodies if each.role in ("type", "worker")}

    def body(self, node: HeapNode) -> Body | None:
        if node.kind == "code":
            return self._functions.get((node.label.file, node.label.line, node.label.qualname.rpartition(".")[2]))
        return self._classes.get(node.label) if node.kind == "class" else None

    @property
    def members(self) -> list[Body]:
        return [each for each in self._functions.values() if "." in each.name]

    def body_behind(self, index: int) -> Body | None:
        node = self.nodes[index]
        while node.kind in ("gate", "global", "group") and node.edges and not str(node.label).startswith(MEMBER):
            node = self.nodes[node.edges[0][1]]
        return self.body(node)

    def in_use(self, handed: Container[int | None]) -> set[int]:
        """All the nodes, less the functions that are only looked up and tested, and what only those lead to."""

        def onward(at: int) -> Iterator[int]:
            node = self.nodes[at]
            body = self.body(node) if node.kind == "code" and at not in handed else None
            for edge, part in node.edges:
                is_looked_up = body and edge[0] == "=" and edge[1:] in body.looked_up and self.is_code_or_a_dict(part)
                yield from self._less_functions(part) if is_looked_up else [part]

        return closure(self._roots.values(), onward)

    def _less_functions(self, start: int) -> list[int]:
        """The keys and the other rows of the table that a global holds."""
        value = self.nodes[self.nodes[start].edges[0][1]] if self.nodes[start].kind == "global" else self.nodes[start]
        rows = self.nodes[value.edges[1][1]].edges if value.label == "object" else ()
        return [at for _, at in rows if self.nodes[at].kind != "code"]

    def with_only_code(self, node: HeapNode) -> HeapNode:
        return node._replace(edges=tuple(edge for edge in node.edges if edge[0][0] == "." or self.body_behind(edge[1])))

    def is_an_agent(self, index: int) -> bool:
        """Or a part of one, or a wrapper: the walk has better words for those than a manifest."""
        value = self.nodes[self.nodes[index].edges[0][1]] if self.nodes[index].kind == "global" else None
        kinds = (self.nodes[each] for name, each in (value.edges if value else ()) if name == "#class")
        return any(each.kind == "library" and framework_of(each.label) for each in kinds)

    def is_code_or_a_dict(self, index: int) -> bool:
        """Of a global's value."""
        value = self.nodes[self.nodes[index].edges[0][1]] if self.nodes[index].kind == "global" else self.nodes[index]
        return value.kind == "code" or (
            value.label == "object" and self.nodes[value.edges[0][1]].label == "builtins.dict"
        )

    def globals(self) -> Iterator[tuple[Code, str, int, list[Hashable]]]:
        """Each that some code reads, with its spelling and with what another reading of the same has in common."""
        for node in (each for each in self.nodes if each.kind == "code"):
            for name, (index, _) in self.names(node).items():
                if (found := self.nodes[index]).kind == "global" and found.label.kind != "code":
                    shape = found.label.is_called, len(found.edges), self.nodes[found.edges[0][1]].label == BY_FIELD
                    yield node.label, name, index, [(each, shape) for each in found.label.holders]

    def names(self, node: HeapNode) -> dict[str, tuple[int, frozenset[str]]]:
        """The globals that count, each with the digests that the manifest has for what is read through it."""
        edges, body = {name[1:]: index for name, index in node.edges if name[0] == "="}, self.body(node)
        if body is None:
            return {name: (index, frozenset()) for name, index in edges.items()}
        digests: dict[str, set[str]] = {}
        for spelled, _, digest in (each.partition("=") for each in body.names):
            for name in filter(edges.__contains__, prefixes(spelled)):
                digests.setdefault(name, set()).update({digest} - {""})
        return {name: (edges[name], frozenset(each)) for name, each in digests.items()}


def prefixes(dotted: str) -> list[str]:
    parts = dotted.split(".")
    return [".".join(parts[: end + 1]) for end in range(len(parts))]

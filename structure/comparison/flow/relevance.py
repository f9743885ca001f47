"""The nodes that a replay rests on: commands and waits, the branches around them, and all that those read."""

from collections import defaultdict
from collections.abc import Iterator
from functools import cached_property, reduce
from operator import or_

from structure.comparison.flow.aliases import READING_ALL, Aliases, Objects, overlap
from structure.comparison.flow.graph import (
    ANY_FIELD,
    ARGUMENTS,
    EACH_ITEM,
    ITEMS,
    RESULT,
    SHAPE,
    Graph,
    Node,
    Op,
    Thread,
)
from structure.comparison.flow.library import SCHEDULING

Next = dict[Node, set[Node]]
POSITION = "#position"  # how far a generator has got


class Relevance:
    def __init__(self, graph: Graph, aliases: Aliases | None = None, needed: set[Node] | None = None) -> None:
        """`needed` is where to start from, in place of what a replay compares."""
        self.graph, self.aliases, self._needed = graph, aliases or Aliases(graph), needed
        self.kept: set[Node] = set()
        self.runs: dict[Node, list[Node]] = {}
        self.before: dict[Node, list[Node]] = defaultdict(list)
        self._valued: set[Node] = set()  # of those kept, the ones whose result is relevant too
        self._read: dict[str, Objects] = defaultdict(int)
        self._writes: dict[str, list[tuple[Objects, Node]]] = defaultdict(list)
        self._runners: dict[Thread, list[Node]] = defaultdict(list)
        self._pending: list[tuple[Node, bool]] = []
        for node in graph.nodes:
            self._index(node)
        self.next_kept = self._settle()

    def _index(self, node: Node) -> None:
        aliases, run = self.aliases, self.aliases.run_by(node)
        for each in node.next:
            self.before[each].append(node)
        for name, objects in aliases.written_by(node):
            self._writes[name].append((objects, node))
        if run:
            self.runs[node] = aliases.nodes(run)
            self._writes[POSITION].append((run & aliases.started, node))
            self._writes[ARGUMENTS].append((run & ~aliases.started, node))
            for thread in filter(None, (each.thread for each in self.runs[node])):
                self._runners[thread].append(node)
        if self._needed is not None:
            self._pending += [(node, True)] * (node in self._needed)
        elif node.op in (Op.COMMAND, Op.WAIT, Op.EXIT) or node.label == "yield" or run & aliases.unseen:
            self._pending.append((node, False))

    def _settle(self) -> Next:
        for thread in [each for each in self._runners if each.can_raise]:
            self._activate(thread)
        while True:
            while self._pending:
                while self._pending:
                    self._keep(*self._pending.pop())
                self._pending = [(each, True) for each in self._writers_of_what_is_read()]
            following = self._following()
            self._pending = [
                (node, True)
                for node in self.graph.nodes
                if len(node.next) > 1 and node not in self.kept and len(following[node]) > 1
                if any(len(following[each]) == 1 for each in node.next)
            ]
            if not self._pending:
                return following

    def _writers_of_what_is_read(self) -> Iterator[Node]:
        for written, writes in self._writes.items():
            read = (
                reduce(or_, (objects for name, objects in self._read.items() if overlap(name, written)), 0)
                if writes
                else 0
            )
            yield from (node for objects, node in writes if objects & read)
            writes[:] = [each for each in writes if not each[0] & read]

    def _following(self) -> Next:
        """For each node, up to two of the kept nodes that can come first from it."""
        found: Next = defaultdict(set, {node: {node} for node in self.kept})
        pending = list(self.kept)
        while pending:
            node = pending.pop()
            for each in self.before[node]:
                if each not in self.kept and len(found[each]) < 2 and not found[node] <= found[each]:
                    found[each] |= found[node]
                    pending.append(each)
        return found

    def _activate(self, thread: Thread) -> None:
        self._pending += [(each, False) for each in self._runners.pop(thread, ())]

    def _keep(self, node: Node, is_valued: bool) -> None:
        is_valued = is_valued or not (isinstance(node.label, str) and node.label.startswith(SCHEDULING))
        if (
            node in self._valued
            or (node in self.kept and not is_valued)
            or node.op in (Op.CONSTANT, Op.CELL, Op.SHARED)
        ):
            return
        self.kept.add(node)
        self._valued |= {node} if is_valued else set()
        self._pending += [(each, is_valued) for each in node.operands]
        if node.owner and self._shows_outside(node):
            self._activate(node.owner)
        self._note_reads(node, is_valued)

    def _shows_outside(self, node: Node) -> bool:
        if node.op is Op.STORE:
            target = node.operands[0]
            return target.owner is not node.owner or target.op not in (Op.CELL, Op.THREAD, Op.NEW)
        runs = (each.thread for each in self.runs.get(node, ()))
        return node.op in (Op.COMMAND, Op.WAIT) or bool(node.changes) or any(each is not node.owner for each in runs)

    def _note_reads(self, node: Node, is_valued: bool) -> None:
        aliases, read = self.aliases, self._read
        objects, first = aliases.of(*node.operands), aliases.of(*node.operands[:1])
        if node.op in READING_ALL or node in self.runs:
            reached = aliases.within(objects) if is_valued else self._short_of_results(objects)
            read[ANY_FIELD] |= reached & ~aliases.threads
            for name in (RESULT, POSITION) if is_valued else ():
                read[name] |= reached & aliases.threads
        elif node.op is Op.LOAD:
            read[node.label] |= aliases.meant_by(first)
            read[SHAPE] |= aliases.meant_by(first) * (node.label == EACH_ITEM)
            read[ANY_FIELD] |= aliases.within(aliases.of(node.operands[1])) if node.label[:1] == ITEMS else 0
        elif node.op in (Op.PEEK, Op.BRANCH) and node.label != "yield":
            read[SHAPE] |= aliases.meant_by(objects)
        elif node.op is Op.ARGUMENT:
            read[ARGUMENTS] |= objects
        elif node.op is Op.STORE and (
            node.label == SHAPE or aliases.has_views(first)
        ):  # a key, or a value that is lost sight of
            read[ANY_FIELD] |= aliases.within(aliases.of(node.operands[1])) & ~aliases.threads

    def _short_of_results(self, objects: Objects) -> Objects:
        """The containers that hold the threads, and not what those return."""
        aliases = self.aliases
        within = aliases.within(objects)
        results = aliases.within(aliases.held(within & aliases.threads, RESULT))
        return within if results & aliases.started else objects | (within & ~results)

    @cached_property
    def can_issue(self) -> set[Node]:
        """The nodes from which some command or wait can still come."""
        found = [each for each in self.kept if each.op in (Op.COMMAND, Op.WAIT) or each in self.runs]
        seen = set(found)
        for node in found:
            found += [each for each in self.before[node] if each not in seen]
            seen.update(self.before[node])
        return seen

"""The place where the next node of a graph goes, with what is known of the variables there."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

from structure.comparison.flow.graph import CONTENT, Graph, Node, Op, Thread

MOST_NODES = 25_000
Known = dict[Node, Node | bool]  # a variable's value, or else its truth


class TooLarge(Exception):
    pass


@dataclass(eq=False)
class Label:
    node: Node = field(default_factory=lambda: Node(Op.PASS))
    known: Known | None = None  # None until something leads here


@dataclass(eq=False)
class Region:
    """A statement that the code inside leaves in some way of its own."""

    on_error: Label | None = None
    catches: str = "none"
    cleanup: Callable[[], None] | None = None
    exits: dict[str, Label] = field(default_factory=dict)  # for `break`, `continue` and `return`
    guard: Node | None = None


class Cursor:
    def __init__(self) -> None:
        self.graph = Graph()
        self.file, self.line = "", 0
        self.regions: list[Region] = []
        self.known: Known = {}
        self._last: Node | None = None
        self.thread: Thread | None = None
        self.epoch = 0

    @property
    def is_live(self) -> bool:
        return self._last is not None

    def _add(self, node: Node) -> Node:
        if len(self.graph.nodes) > MOST_NODES:
            raise TooLarge
        node.file, node.line, node.owner = self.file, self.line, self.thread
        node.guard = next((each.guard for each in reversed(self.regions) if each.guard), None)
        is_stored = node.op is Op.STORE and node.operands[0].op is not Op.CELL
        self.epoch += is_stored or node.op in (Op.COMMAND, Op.WAIT, Op.COMPUTE, Op.EXIT)
        node.epoch = self.epoch
        self.graph.nodes.append(node)
        return node

    def emit(self, op: Op, label: object = None, *operands: Node, **more: Any) -> Node:
        node = Node(op, label, list(operands), **more)
        if self._last:
            self._last.next.append(self._add(node))
            self._last = node
        return node

    def _lead_to(self, label: Label, source: Node) -> None:
        source.next.append(label.node)
        if label.known is None:
            label.known = dict(self.known)
            self._add(label.node)
        elif not label.node.next:
            label.known = _common(label.known, self.known)

    def jump(self, label: Label) -> None:
        if self._last:
            self._lead_to(label, self._last)
        self._last = None

    def go_on_at(self, label: Label) -> None:
        self.jump(label)
        self._last, self.known = (None, {}) if label.known is None else (label.node, dict(label.known))

    def _fork(self, node: Node, other: Label) -> None:
        """The node that was just emitted leads onward, and to the label too."""
        if self._last is node:
            self.emit(Op.PASS)
            self._lead_to(other, node)

    def derives(self, test: Node) -> str | None:
        """How, if its truth follows from that of a value which cannot have changed since."""
        if not (test.known and test.known[0] in ("not", "as true as")):
            return None
        source = test.known[1]
        is_steady = source.op is Op.PEEK or (source.command and source.command.kind == "patch")
        return str(test.known[0]) if is_steady or test.epoch == self.epoch else None

    def branch(self, test: Node, yes: Label, no: Label) -> None:
        while how := self.derives(test):
            yes, no = (no, yes) if how == "not" else (yes, no)
            test = test.known[1]
        if test.truth is None:
            self._fork(self.emit(Op.BRANCH, None, test), no)
        self.jump(no if test.truth is False else yes)

    @property
    def error_label(self) -> Label:
        return next(each.on_error for each in reversed(self.regions) if each.on_error)

    def can_fail(self, node: Node) -> Node:
        self._fork(node, self.error_label)
        return node

    def may_be_caught(self, node: Node, *, is_partial: bool) -> Node:
        """An operation that raises decides what runs next only where a handler waits for that."""
        widths = {each.catches for each in self.regions}
        return self.can_fail(node) if "some" in widths or (is_partial and "any" in widths) else node

    def leave(self, how: str) -> None:
        """Runs each `finally` on the way."""
        regions = self.regions
        for depth, region in reversed(list(enumerate(regions))):
            if how in region.exits:
                self.jump(region.exits[how])
                break
            if region.cleanup:
                self.regions = regions[:depth]
                region.cleanup()
        self.regions = regions

    @contextmanager
    def inside(self, region: Region) -> Iterator[None]:
        outer, self.regions = self.regions, [*self.regions, region]
        yield
        self.regions = outer

    def cell(self) -> Node:
        return Node(Op.CELL, owner=self.thread)

    def put(self, cell: Node, value: Node) -> None:
        self.emit(Op.STORE, CONTENT, cell, value)
        self.known[cell] = value

    def get(self, cell: Node) -> Node:
        value = self.known.get(cell)
        return value if isinstance(value, Node) else self.emit(Op.LOAD, CONTENT, cell, truth=value)

    def new_thread(self, *, is_started: bool = False) -> Thread:
        thread = Thread(Node(Op.PASS), Node(Op.EXIT, "returns"), Node(Op.EXIT, "raises"), is_started)
        for each in (thread.entry, thread.returns, thread.raises):
            self._add(each).owner = thread
        return thread

    @contextmanager
    def building(self, thread: Thread) -> Iterator[None]:
        """The code inside is the thread's. What its starter would catch, it may raise."""
        before = self._last, self.known, self.regions, self.thread, self.file, self.line
        widths, failed = {each.catches for each in self.regions}, Label()
        catches = next((each for each in ("some", "any") if each in widths and thread.is_started), "none")
        self._last, self.known, self.regions, self.thread = thread.entry, {}, [Region(failed, catches)], thread
        yield
        if self._last:
            self._last.next.append(thread.returns)
        failed.node.next.append(thread.raises)
        self._last, self.known, self.regions, self.thread, self.file, self.line = before


def _truth(value: Node | bool) -> bool | None:
    return value.truth if isinstance(value, Node) else value


def _common(first: Known, second: Known) -> Known:
    found: Known = {}
    for cell, value in first.items():
        other = second.get(cell)
        is_alike = (
            isinstance(value, Node)
            and isinstance(other, Node)
            and value.op is other.op is Op.CONSTANT
            and (value.label, value.known) == (other.label, other.known)  # a function has no label of its own
        )
        if value is other or is_alike:
            found[cell] = value
        elif other is not None and (truth := _truth(value)) is not None and truth == _truth(other):
            found[cell] = truth
    return found

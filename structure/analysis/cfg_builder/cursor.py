"""The place where the next node of a graph goes, with what is known of the variables there."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from itertools import takewhile

from structure import ir
from structure.analysis.cfg import (
    CONTENT,
    Branch,
    Cell,
    Command,
    Compute,
    Constant,
    ControlFlowGraph,
    Exit,
    Load,
    Node,
    Operation,
    Pass,
    Peek,
    Procedure,
    Store,
    TooLarge,
    Truth,
    Wait,
)

MOST_NODES = 25_000
Facts = dict[Node, Node | bool | None]  # for each variable that is sure to be bound: its value, or else its truth


@dataclass(eq=False)
class Label:
    node: Node = field(default_factory=lambda: Node(Pass()))
    known: Facts | None = None  # None until something leads here


@dataclass(eq=False)
class Region:
    """A statement that the code inside leaves in some way of its own."""

    on_error: Label | None = None
    catches: ir.Catches = "none"
    cleanup: Callable[[], object] | None = None
    exits: dict[str, Label] = field(default_factory=dict)  # for `break`, `continue` and `return`
    guard: Node | None = None
    holds: tuple[Node, ...] = ()  # what the statement keeps in no variable: an iterator, a manager or an error


class Cursor:
    def __init__(self) -> None:
        self.graph = ControlFlowGraph()
        self.file, self.line = "", 0
        self.regions: list[Region] = []
        self.known: Facts = {}
        self._last: Node | None = None
        self.procedure: Procedure | None = None
        self.epoch = 0
        self.after_a_join: Callable[[], None] = lambda: None

    @property
    def is_live(self) -> bool:
        return self._last is not None

    @property
    def has_cleanup(self) -> bool:
        """Whether a `finally` or a `with` lies between here and the test that this code answers."""
        return any(each.cleanup for each in takewhile(lambda each: "True" not in each.exits, reversed(self.regions)))

    def _add(self, node: Node) -> Node:
        if len(self.graph.nodes) > MOST_NODES:
            raise TooLarge
        node.file, node.line, node.owner = self.file, self.line, self.procedure
        node.guard = next((each.guard for each in reversed(self.regions) if each.guard), None)
        is_stored = isinstance(node.op, Store) and not isinstance(node.operands[0].op, Cell)
        self.epoch += is_stored or isinstance(node.op, Command | Wait | Compute | Exit)
        node.epoch = self.epoch
        self.graph.nodes.append(node)
        return node

    def emit(self, op: Operation, *operands: Node) -> Node:
        node = Node(op, list(operands))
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
        self.after_a_join()

    def _fork(self, node: Node, other: Label) -> None:
        """The node that was just emitted leads onward, and to the label too."""
        if self._last is node:
            self.emit(Pass())
            self._lead_to(other, node)

    def derives(self, test: Node) -> Truth | None:
        """How, if its truth follows from that of a value which cannot have changed since."""
        if not isinstance(test.known, Truth):
            return None
        source = test.known.of
        is_steady = isinstance(source.op, Peek) or (source.command and source.command.kind == "patch")
        return test.known if is_steady or test.epoch == self.epoch else None

    def branch(self, test: Node, yes: Label, no: Label) -> None:
        while derived := self.derives(test):
            test, (yes, no) = derived.of, (no, yes) if derived.is_negated else (yes, no)
        if test.truth is None:
            self._fork(self.emit(Branch(), test), no)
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
        return Node(Cell(), owner=self.procedure)

    def put(self, cell: Node, value: Node) -> None:
        self.emit(Store(CONTENT), cell, value)
        self.known[cell] = value

    def get(self, cell: Node) -> Node:
        value = self.known.get(cell)
        if isinstance(value, Node):
            return value
        loaded = self.emit(Load(CONTENT), cell)
        loaded.truth = value
        return loaded

    def new_procedure(self, *, is_started: bool = False) -> Procedure:
        procedure = Procedure(Node(Pass()), Node(Exit("returns")), Node(Exit("raises")), is_started)
        for each in (procedure.entry, procedure.returns, procedure.raises):
            self._add(each).owner, each.guard = procedure, None
        return procedure

    @contextmanager
    def building(self, procedure: Procedure) -> Iterator[None]:
        """The code inside is the procedure's. What its starter would catch, it may raise."""
        before = self._last, self.known, self.regions, self.procedure, self.file, self.line
        widths, failed = {each.catches for each in self.regions}, Label()
        catches: ir.Catches = "some" if "some" in widths else "any" if "any" in widths else "none"
        catches = catches if procedure.is_started else "none"
        self._last, self.known, self.regions, self.procedure = procedure.entry, {}, [Region(failed, catches)], procedure
        yield
        if self._last:
            self._last.next.append(procedure.returns)
        failed.node.next.append(procedure.raises)
        self._last, self.known, self.regions, self.procedure, self.file, self.line = before


def _truth(value: Node | bool | None) -> bool | None:
    return value.truth if isinstance(value, Node) else value


def _common(first: Facts, second: Facts) -> Facts:
    found: Facts = {}
    for cell, value in first.items():
        other = second.get(cell)
        is_alike = (
            isinstance(value, Node)
            and isinstance(other, Node)
            and isinstance(value.op, Constant)
            and (value.op, value.known) == (other.op, other.known)  # a function has no identity of its own
        )
        if cell in second and (value is other or is_alike):
            found[cell] = value
        elif cell in second:
            found[cell] = _truth(value) if _truth(value) == _truth(other) else None
    return found

"""The graph of one workflow with its helpers inlined. A node is an operation, and stands for its result too."""

from __future__ import annotations

from dataclasses import dataclass, field
from enum import Enum, auto
from typing import Any

from structure.outline import ANY, Type, literal

# Fields of an object, besides its attributes. The items of a container go by "[" and their key's digest.
ANY_FIELD, SHAPE, ITEMS, CONTENT, RESULT, ARGUMENTS, HOOKS = "*", "#shape", "[", "", "#result", "#arguments", "#hooks"
CONSTRUCTED = "constructed"  # labels the node after the workflow's constructor
EACH_ITEM = "[*"
FACTORY = ("factory",)  # what is known of a value that a field's default factory made


class Op(Enum):
    CONSTANT = auto()
    SHARED = auto()  # an object that each build has one of: the workflow's instance, or a library's state
    CELL = auto()  # a variable
    PASS = auto()
    GIVEN = auto()  # an argument from the engine, or a module's value
    ARGUMENT = auto()  # of a thread
    NEW = auto()
    THREAD = auto()
    LOAD = auto()
    PEEK = auto()  # reads only whether, or how much, its operands hold
    COMPUTE = auto()  # reads all that its operands hold, and runs the threads among that
    STORE = auto()
    COMMAND = auto()
    WAIT = auto()
    BRANCH = auto()
    EXIT = auto()


class Gives(Enum):
    """What a computed value can share with its operands."""

    NOTHING = auto()
    OWN = auto()  # nothing either, but it can be changed
    ITEMS = auto()
    ITS_ARGUMENTS = auto()  # and nothing of its receiver's
    ANYTHING = auto()


@dataclass(eq=False, slots=True)
class Node:
    op: Op
    label: Any = None
    operands: list[Node] = field(default_factory=list)
    next: list[Node] = field(default_factory=list)  # where true and where false, or onward and on an error
    file: str = ""
    line: int = 0
    owner: Thread | None = None
    thread: Thread | None = None
    truth: bool | None = None
    known: Any = None  # what the builder knows it to be
    gives: Gives = Gives.NOTHING
    changes: list[Node] = field(default_factory=list)  # the operands that it may change
    command: Issued | None = None
    type: Type = field(default_factory=lambda: ANY)  # that a payload is decoded to
    is_unseen: bool = False  # calling it runs code that source does not show
    is_payload: bool = False
    set_by: str = "source"
    epoch: int = 0  # how many effects had been emitted before it
    guard: Node | None = None  # where the innermost `try` or `with` begins that would see it raise

    @property
    def constant(self) -> Any:
        """What it is known to be, if it is the same on every path."""
        return self.known if self.op is Op.CONSTANT and self.known else ("",)


@dataclass(frozen=True)
class Issued:
    kind: str
    key: str | None  # None where it is computed, or the kind has no names

    def __str__(self) -> str:
        kind = self.kind.replace("_", " ")
        return (
            kind
            if self.key is None
            else self.key
            if self.key.lower().endswith(f".{self.kind.lower()}")
            else f"{kind} {self.key}"
        )

    def may_be(self, other: Issued) -> bool:
        return self.kind == other.kind and (self.key == other.key or None in (self.key, other.key))


@dataclass(eq=False)
class Thread:
    """Code that is not inlined: an entry, a callback, a task or a generator."""

    entry: Node
    returns: Node
    raises: Node
    is_started: bool = False  # a coroutine or a generator, as opposed to a function
    can_raise: bool = False


@dataclass
class Graph:
    nodes: list[Node] = field(default_factory=list)
    entries: dict[str, Thread] = field(default_factory=dict)
    patches: dict[tuple[str | None, bool], Node] = field(default_factory=dict)  # by id, and whether it is deprecated
    faults: dict[str, Node] = field(default_factory=dict)  # what is sure to raise where it runs
    inlined: set[str] = field(default_factory=set)
    kinds: set[str] = field(default_factory=set)  # the classes that it makes or names


def constant(value: object) -> Node:
    _, digest, truth, is_text = literal(value)
    return Node(Op.CONSTANT, digest, truth=truth, known=("text",) if is_text else ("literal",))


def is_literal(node: Node) -> bool:
    return node.op is Op.CONSTANT and node.known is not None and node.known[0] in ("text", "literal")


def is_none(node: Node) -> bool:
    return is_literal(node) and node.label == literal(None)[1]

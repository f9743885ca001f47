"""The control-flow graph of one workflow. A node is an operation, and stands for its result too."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Literal

from structure import effects, ir
from structure.common.facts import EACH_ITEM as EACH_ITEM
from structure.effects.effect import DATA, Effect
from structure.effects.python import CACHE
from structure.outline import Contents, Routine

# Fields of an object, besides its attributes. The items of a container go by "[" and their key's digest.
ANY_FIELD, SHAPE, ITEMS, CONTENT, RESULT, ARGUMENTS, HOOKS = "*", "#shape", "[", "", "#result", "#arguments", "#hooks"
SENDS = "sends"  # the name of the node that has a command's arguments
TEXT = "#text"  # of a text that is an object. Every read of it sees this, but for `STARTS_WITH`.
SCALARS = ("str", "int", "float", "bool", "NoneType")


@dataclass(frozen=True)
class Constant:
    identity: str


@dataclass(frozen=True)
class Shared:
    """An object that each build has one of: the workflow's instance, or a library's state."""

    name: str


@dataclass(frozen=True)
class Cell:
    """A variable."""


@dataclass(frozen=True)
class Pass:
    mark: Literal["", "constructed", "new patch"] = ""


@dataclass(frozen=True)
class Given:
    """A value from outside the code: the engine's argument, a module's value, or what a default factory made."""

    role: Literal["input", "global", "default", "outside"]
    identity: str
    name: str = field(default="", compare=False)


@dataclass(frozen=True)
class Argument:
    """What a procedure was called with."""


@dataclass(frozen=True)
class New:
    of: str
    class_name: str | None = field(default=None, compare=False)  # in the outline, if it is first-party


@dataclass(frozen=True)
class Closure:
    """A procedure as a value."""

    name: str


@dataclass(frozen=True)
class Load:
    part: str
    # An attribute or an item must be there. A member is an attribute that some class in reach defines.
    access: Literal["attribute", "member", "item", "item or default", "other"] = field(default="other", compare=False)

    @property
    def is_of_items(self) -> bool:
        return self.part[:1] == ITEMS


@dataclass(frozen=True)
class Store:
    part: str


@dataclass(frozen=True)
class Peek:
    """It reads only whether, or how much, its operands hold."""

    name: str
    detail: str = ""


@dataclass(frozen=True)
class Compute:
    """A call that is not inlined. `own` names what the builder itself adds."""

    of: Literal["function", "method", "operator", "own"]
    name: str
    detail: str = ""
    keywords: tuple[str, ...] = ()


@dataclass(frozen=True)
class Command:
    issued: Issued
    verb: str = ""


@dataclass(frozen=True)
class Wait:
    name: str


@dataclass(frozen=True)
class Branch:
    pass


@dataclass(frozen=True)
class Exit:
    how: Literal["returns", "raises"]


Unplaced = Constant | Shared | Cell  # operands that no path runs through
Operation = (
    Unplaced | Pass | Given | Argument | New | Closure | Load | Store | Peek | Compute | Command | Wait | Branch | Exit
)
INSTANCE, ERRORS, GLOBALS = Shared("instance"), Shared("errors"), Shared("globals")
DELETED = Constant("deleted")  # what is stored where a value is taken away
LOOKUPS = (Given("outside", "builtins.getattr"), Given("outside", "builtins.hasattr"))  # by a computed name
BOUND = Closure("#method")  # one of the workflow's own or a static one, which holds no object that tells its class
STARTS_WITH = Compute("method", "startswith", "by its label", ("",))
MAKES_A_CACHE = Compute("function", CACHE, keywords=("",))
GUARDED = Peek("guarded")  # opens a `try`. Its second edge stands for an error anywhere in the block.
POSITION = New("position")  # of a loop
FOUND = Compute("own", "found")  # a table's row as a value, which is one of its operands
Arguments = list[tuple[str | None, "Node"]]  # each with its keyword, or "*" or "**"


@dataclass(eq=False)
class Frame:
    """The variables of one inlined call."""

    name: str
    routine: Routine
    outer: Frame | None
    cells: dict[str, Node] = field(default_factory=dict)
    settled: dict[str, Node] = field(default_factory=dict)  # the values of the variables that are bound once
    bound: set[str] = field(default_factory=set)  # so far, on some path
    read_early: set[str] = field(default_factory=set)

    def of(self, routine: str) -> Frame | None:
        return self if self.name == routine else self.outer and self.outer.of(routine)

    def is_bound_once(self, name: str) -> bool:
        return name not in self.routine.varying and name not in self.routine.shared and not name.startswith("#")


@dataclass(frozen=True)
class Callee:
    """A function whose code is known."""

    name: str
    frame: Frame | None = None
    defaults: tuple[tuple[str, Node], ...] = ()  # those that were worked out where it was defined


@dataclass
class Bound:
    function: Node
    arguments: Arguments


@dataclass
class Made:
    """The class that a call makes an instance of."""

    name: str


@dataclass
class Unless:
    """A method's call that is made only if the receiver is of none of these classes."""

    classes: set[str]


@dataclass
class OnData:
    """A method's call whose receiver is declared as plain data, whatever else it may seem to be."""


@dataclass
class Spread:
    """A star parameter that is only passed on."""

    arguments: Arguments


@dataclass
class Parts:
    """A tuple that was written out."""

    values: list[Node]


@dataclass
class Keys:
    """A dict whose keys are all literals."""

    digests: set[str]


@dataclass
class Row:
    """One of the functions in a module's table, by a key that only a run can tell."""

    table: str


@dataclass
class Truth:
    """A value that is as true as another was."""

    of: Node
    is_negated: bool = False


Known = (
    ir.Const
    | ir.Library
    | ir.Class
    | ir.Member
    | ir.Step
    | ir.Wrapped
    | Callee
    | Bound
    | Made
    | Unless
    | OnData
    | Spread
    | Parts
    | Keys
    | Row
    | Truth
)


@dataclass(eq=False, slots=True)
class Node:
    op: Operation
    operands: list[Node] = field(default_factory=list)
    truth: bool | None = None
    known: Known | None = None  # what the builder knows it to be
    effect: Effect = (
        effects.UNKNOWN
    )  # of a `Compute`. That of a method is for plain data, and `PointsTo` has the last word.
    holds: str = DATA  # the type of what a `Given`, a `New` or a `Command` gives
    contents: Contents | None = None  # of a module's value, if they were observed
    payload: ir.Type | None = None  # if it is recorded data: what that is decoded to
    procedure: Procedure | None = None  # of a `Closure`
    is_unseen: bool = False  # calling it runs code that source does not show
    may_hold_code: bool = False  # start-up may have put functions or objects into it that the graph lacks
    set_by: Literal["source", "environment", "start-up"] = "source"
    next: list[Node] = field(default_factory=list)  # where true and where false, or onward and on an error
    file: str = ""
    line: int = 0
    owner: Procedure | None = None
    epoch: int = 0  # how many effects had been emitted before it
    guard: Node | None = None  # where the innermost `try` or `with` begins that would see it raise

    @property
    def constant(self) -> Known | None:
        """What it is known to be, if it is the same on every path."""
        return self.known if isinstance(self.op, Constant) else None

    @property
    def command(self) -> Issued | None:
        return self.op.issued if isinstance(self.op, Command) else None

    @property
    def part(self) -> str | None:
        """The field that it loads or stores."""
        return self.op.part if isinstance(self.op, Load | Store) else None

    @property
    def literal_type(self) -> str | None:
        return self.known.type if isinstance(self.known, ir.Const) else None

    @property
    def module_value(self) -> str | None:
        """The name of the one that it gives."""
        return self.op.name if isinstance(self.op, Given) and self.op.role == "global" else None

    @property
    def is_a_slice(self) -> bool:
        return isinstance(self.op, Compute) and (self.op.of, self.op.name) == ("operator", "Slice")

    @property
    def leaves_the_run(self) -> bool:
        """Whether it hands its operands to the engine."""
        return self.is_own(SENDS) or self.is_own("returns")

    def is_own(self, name: str) -> bool:
        return isinstance(self.op, Compute) and (self.op.of, self.op.name) == ("own", name)


@dataclass(frozen=True)
class Issued:
    kind: str
    key: str | None  # None where it is computed, or the kind has no names

    def __str__(self) -> str:
        kind = self.kind.replace("_", " ")
        if self.key is None:
            return kind
        return self.key if self.key.lower().endswith(f".{self.kind.lower()}") else f"{kind} {self.key}"

    def may_be(self, other: Issued) -> bool:
        return self.kind == other.kind and (self.key == other.key or None in (self.key, other.key))


@dataclass(eq=False)
class Procedure:
    """Code that is not inlined: an entry, a callback, a task or a generator."""

    entry: Node
    returns: Node
    raises: Node
    is_started: bool = False  # a coroutine or a generator, as opposed to a function
    can_raise: bool = False


@dataclass
class ControlFlowGraph:
    nodes: list[Node] = field(default_factory=list)
    entries: dict[str, Procedure] = field(default_factory=dict)
    patches: dict[tuple[str | None, bool], Node] = field(default_factory=dict)  # by id, and whether it is deprecated
    faults: dict[str, Node] = field(default_factory=dict)  # what is sure to raise where it runs
    encoded: list[tuple[Issued, Node, list[Node]]] = field(default_factory=list)  # each command's place and payloads
    inlined: set[str] = field(default_factory=set)


class TooLarge(Exception):
    """A graph, or an analysis of one, has used up its budget."""


def of_literal(literal: ir.Const) -> Node:
    return Node(Constant(literal.digest), truth=literal.truth, known=literal)


def constant(value: object) -> Node:
    return of_literal(ir.literal(value))


def is_none(node: Node) -> bool:
    return node.known == ir.NONE

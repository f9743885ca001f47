"""The intermediate representation of code: names are resolved, sugar is removed, and each literal is only a digest.

Digests, the code ahead of a run and the control-flow graph are all functions of it.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from itertools import chain
from operator import is_
from typing import Annotated, Literal, TypeVar, cast, dataclass_transform

from pydantic import Discriminator

from structure.common.hashing import digest


class Node:
    """Only the type checker freezes nodes, since a frozen dataclass takes three times as long to make."""


Same = TypeVar("Same", bound=Node)
End = tuple[int, int]  # the line and column by which a frame tells which expression it waits in
_PARTS: dict[type, list[str]] = {}
_HOLDING: dict[type, list[str]] = {}  # the parts that can hold nodes
_SCALARS = ("str", "bool", "int", "Literal", "Catches")


@dataclass_transform(frozen_default=True)
def _node(kind: type[Same]) -> type[Same]:
    """Makes a dataclass, with the tag by which JSON tells it from the others."""
    _PARTS[kind] = [name for name in kind.__annotations__ if name not in ("line", "end", "shown")]
    _HOLDING[kind] = [name for name in _PARTS[kind] if not kind.__annotations__[name].startswith(_SCALARS)]
    kind.__annotations__["tag"] = Literal[kind.__name__]
    setattr(kind, "tag", field(default=kind.__name__, repr=False, compare=False))  # noqa: B010
    return dataclass(unsafe_hash=True)(kind)


@_node
class AnyType(Node):
    pass


@_node
class LiteralType(Node):
    digest: str


@_node
class ClassType(Node):
    name: str


@_node
class LibraryType(Node):
    name: str
    arguments: tuple[Type, ...] = ()


TypeOption = Annotated[AnyType | LiteralType | ClassType | LibraryType, Discriminator("tag")]
Type = tuple[TypeOption, ...]  # a value has any one of these
ANY: Type = (AnyType(),)
NONE_TYPE = LibraryType("None")


@_node
class Const(Node):
    digest: str
    truth: bool
    type: str


@_node
class Local(Node):
    routine: str
    name: str


@_node
class Temporary(Node):
    """A variable that the source does not name. Those that are in use at once differ in depth."""

    depth: int


@_node
class Global(Node):
    """A first-party definition, nested ones included. Once it is linked, it is always a module's or a class's value."""

    name: str
    is_as_imported: bool = False  # so it may not follow the name in its own module


@_node
class Library(Node):
    name: str


@_node
class Declared(Node):
    """A name that a class's body binds."""

    name: str


@_node
class Unknown(Node):
    """Code that lowering cannot express. It may do anything with its operands."""

    what: str
    operands: tuple[Expr, ...] = ()


@_node
class Unbound(Node):
    name: str


@_node
class Attribute(Node):
    owner: Expr
    name: str
    members: tuple[Expr, ...] = ()  # what the classes in reach define under that name
    is_sure: bool = False  # it is one of those
    may_be_missing: bool = False
    declared: str = ""  # the built-in type that the owner is annotated with, or made as


@_node
class Item(Node):
    owner: Expr
    key: Expr


@_node
class Argument(Node):
    keyword: str | None  # or "*" or "**"
    value: Expr


@_node
class Call(Node):
    line: int
    callee: Expr
    arguments: tuple[Argument, ...] = ()
    end: End | None = None


@_node
class Await(Node):
    value: Expr
    end: End | None = None


@_node
class Yield(Node):
    value: Expr


@_node
class Operation(Node):
    operator: str  # a key of `effects.OPERATORS`
    operands: tuple[Expr, ...]
    detail: str = ""


@_node
class Element(Node):
    value: Expr
    key: Expr | None = None
    is_spread: bool = False


@_node
class Display(Node):
    of: Literal["list", "tuple", "set", "dict"]
    elements: tuple[Element, ...] = ()


@_node
class Not(Node):
    value: Expr


@_node
class Either(Node):
    word: Literal["and", "or"]
    left: Expr
    right: Expr


@_node
class Choice(Node):
    test: Expr
    yes: Expr
    no: Expr


@_node
class Compound(Node):
    """Statements inside an expression, as a comprehension or `:=` has."""

    body: Block
    value: Expr


@_node
class Generator(Node):
    body: Block


@_node
class Unpack(Node):
    targets: tuple[Expr, ...]
    starred: int | None = None


# Linking puts the next five in the place of a `Global`, once it is known what the workflow reaches.
@_node
class Function(Node):
    name: str


@_node
class Class(Node):
    name: str


@_node
class Member(Node):
    enum: str
    name: str


@_node
class Step(Node):
    """A step or a workflow, which only the engine runs. With no role, it is one that a string names."""

    role: Literal["step", "workflow", ""]
    name: str | None
    result: Type = ANY
    is_async: bool = False
    interface: str = ""


@_node
class Wrapped(Node):
    """A step with other decorators, or with options that change which records it takes."""

    step: Step
    digest: str
    wrappers: tuple[Expr, ...]  # the first-party code among them


@_node
class Assign(Node):
    line: int
    targets: tuple[Expr, ...]
    value: Expr


@_node
class Update(Node):
    line: int
    target: Expr
    operator: str
    value: Expr


@_node
class Delete(Node):
    line: int
    targets: tuple[Expr, ...]


@_node
class Eval(Node):
    line: int
    value: Expr


@_node
class Log(Node):
    """A call that is known to do nothing but log. Of its operands it keeps those that may raise or have an effect."""

    line: int
    operands: tuple[Expr, ...]
    # The variables that it formats where an error would not be swallowed, each with any attribute that it takes.
    shown: tuple[tuple[str, str], ...] = field(default=(), compare=False)


@_node
class Declare(Node):
    """An annotation or an import, neither of which does anything where a function runs."""

    line: int


@_node
class Fault(Node):
    """What follows is sure to raise."""

    line: int
    reason: str


@_node
class Return(Node):
    line: int
    value: Expr


@_node
class Raise(Node):
    line: int
    error: Expr | None = None
    cause: Expr | None = None


@_node
class Jump(Node):
    line: int
    word: Literal["break", "continue"]


@_node
class Branch(Node):
    line: int
    test: Expr
    body: Block


@_node
class If(Node):
    line: int
    branches: tuple[Branch, ...]
    orelse: Block = ()


@_node
class While(Node):
    line: int
    test: Expr
    body: Block
    orelse: Block = ()


@_node
class For(Node):
    line: int
    target: Expr
    source: Expr
    body: Block
    orelse: Block = ()
    is_async: bool = False


Catches = Literal["none", "some", "any"]  # of what code other than a command raises


@_node
class Handler(Node):
    errors: tuple[Expr, ...]  # none for a bare `except`
    target: Expr | None
    body: Block
    catches: Catches


@_node
class Try(Node):
    line: int
    body: Block
    handlers: tuple[Handler, ...] = ()
    orelse: Block = ()
    final: Block = ()
    is_of_groups: bool = False


@_node
class With(Node):
    line: int
    manager: Expr
    target: Expr | None
    body: Block
    is_async: bool
    may_suppress: bool


Reference = Local | Temporary | Global | Library | Declared | Unbound | Function | Class | Member | Step | Wrapped
Computation = Const | Unknown | Attribute | Item | Operation | Display | Unpack
Control = Call | Await | Yield | Not | Either | Choice | Compound | Generator
Expr = Annotated[Reference | Computation | Control, Discriminator("tag")]
Simple = Assign | Update | Delete | Eval | Log | Declare | Fault | Return | Raise | Jump
Stmt = Annotated[Simple | If | While | For | Try | With, Discriminator("tag")]
Block = tuple[Stmt, ...]
_BINDING = {kind for kind, names in _HOLDING.items() if {"target", "targets"} & {*names}}


def literal(value: object) -> Const:
    return Const(digest(value), bool(value), type(value).__name__)


NONE = literal(None)


def parts(node: Node) -> list[object]:
    """The values of its fields, less its position."""
    return [getattr(node, name) for name in _PARTS[type(node)]]


def children(node: Node) -> list[Node]:
    found: list[Node] = []
    for name in _HOLDING[type(node)]:
        if type(part := getattr(node, name)) is tuple:
            found += chain(*part) if type(node) is LibraryType else part
        elif part is not None:
            found.append(part)
    return found


def walk(starts: Iterable[Node]) -> list[Node]:
    found = list(starts)
    for node in found:
        if _HOLDING[type(node)]:
            found += children(node)
    return found


def with_children(node: Same, change: Callable[[Node], Node]) -> Same:
    """A node in which nothing changes keeps its identity."""
    new = {}
    for name in _HOLDING[type(node)]:
        if (part := getattr(node, name)) and (value := _changed(part, change)) is not part:
            new[name] = value
    return type(node)(**vars(node) | new) if new else node


def _changed(part: Node | tuple[Node, ...], change: Callable[[Node], Node]) -> object:
    if isinstance(part, Node):
        return change(part)
    new = tuple([_changed(each, change) for each in part])
    return part if all(map(is_, part, new)) else new


def rewritten(node: Same, change: Callable[[Node], Node | None]) -> Same:
    """From the top down. Below a node that `change` replaces, nothing more is changed."""

    def rewrite(each: Node) -> Node:
        return change(each) or with_children(each, rewrite)

    return cast(Same, rewrite(node))


def blocks(statement: Stmt) -> list[Block]:
    match statement:
        case If(_, branches, orelse):
            return [*(each.body for each in branches), orelse]
        case While() | For():
            return [statement.body, statement.orelse]
        case Try(_, body, handlers, orelse, final):
            return [body, *(each.body for each in handlers), orelse, final]
        case With():
            return [statement.body]
    return []


def targets(node: Node) -> list[Expr]:
    """The variables, attributes and items that the node itself binds."""
    if not (found := getattr(node, "targets", None) or getattr(node, "target", None)):
        return []
    listed = found if type(found) is tuple else [found]
    return [one for each in listed for one in (targets(each) if isinstance(each, Unpack) else [each])]


def targets_in(nodes: Iterable[Node]) -> list[Expr]:
    """Those of the nodes, and of all below them."""
    return [each for node in walk(nodes) if type(node) in _BINDING for each in targets(node)]


def variables_bound_in(nodes: Iterable[Node]) -> set[str]:
    return {each.name for each in targets_in(nodes) if isinstance(each, Local)}


def variables_bound_repeatedly(body: Block) -> set[str]:
    """In a loop, or in a `finally`, which a graph has once for each way out."""
    nodes = walk(body)
    final = [statement for each in nodes if isinstance(each, Try) for statement in each.final]
    return variables_bound_in([*(each for each in nodes if isinstance(each, For | While)), *final])


AND_SO_ON: Type = (LiteralType("..."),)  # as in `tuple[int, ...]`
LIMITED = "limited "  # before the digest of its limits, in the name of a type that has some

"""The normal form of a piece of code: tokens that stand for its meaning, and what it uses."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

from structure.common.hashing import digest
from structure.engines.table import CommandForm
from structure.lowering.fates import Fate
from structure.names.scopes import Class, External, Function, Local, Meaning, Package, Scope, Unit
from structure.syntax.node_types import Node


@dataclass(frozen=True)
class Method:
    """An attribute of an object, which may be a method or property. A name that ends in `*` is a prefix."""

    name: str
    receiver: Class | External | None = None
    after: Class | None = None  # through `super()` in this class


@dataclass(frozen=True)
class Opaque:
    """A boundary, with what it can reach. No reach means any first-party code."""

    kind: str
    reach: Method | Package | str | None = None  # a string is a name, and stands for the files that hold it


@dataclass(frozen=True)
class Interface:
    """A step, or another workflow's handler, as its callers see it."""

    of: Function


@dataclass(frozen=True)
class Issues:
    """`names` holds whatever may name it: definitions, recorded names, a parameter, or None for unknown."""

    form: CommandForm
    names: tuple[Function | Class | str | Local | None, ...] = ()
    topic: str | None = None


class Use(NamedTuple):
    target: Unit | Interface | Method | Opaque | Issues
    scope: Scope
    line: int
    call: Node | None = None  # the call, where the target is called on the spot
    in_loop: bool = False
    caught: bool = False
    awaited: bool = False
    feeds: bool = True
    at_import: bool = False
    fate: Fate = "used"  # of the target, or of its result if it is called

    def repeated(self) -> "Use":
        return self if self.in_loop else self._replace(in_loop=True)


@dataclass
class NormalForm:
    tokens: list[object] = field(default_factory=list)
    lines: list[tuple[int, int]] = field(default_factory=list)  # from this token on, that line
    uses: list[Use] = field(default_factory=list)
    variables: dict[Local, int] = field(default_factory=dict)  # numbered as they first appear
    annotated: list[Class] = field(default_factory=list)
    externals: dict[str, list[tuple[Scope, Node, int]]] = field(default_factory=dict)
    spelled: list[tuple[str, Meaning]] = field(default_factory=list)  # globals and imports, as the code writes them
    fates: dict[str, set[Fate]] = field(default_factory=dict)  # of each of those, wherever it is not called
    attributes: set[str] = field(default_factory=set)
    read_off: list[tuple[Meaning, str]] = field(default_factory=list)  # each `value.name` and `function().name`
    strings: list[str] = field(default_factory=list)
    loose_keywords: set[str] = field(default_factory=set)  # passed to callees that the source does not show
    set_at: list[tuple[str, int]] = field(default_factory=list)  # the definitions that are registered in it
    sees_all_variables: bool = False
    passes_self: bool = False
    reads_names: bool = False
    formats_for_a_log: bool = False  # a variable, which may then be no operand of that log

    @cached_property
    def digest(self) -> str:
        """Asked only of a finished form."""
        return digest(self.tokens)

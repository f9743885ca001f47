"""What a use in some code turns out to mean."""

from dataclasses import dataclass

from structure.digests.definitions import Data
from structure.digests.normal_form import Opaque, Use
from structure.engines.table import CommandForm
from structure.names.registry import Definition
from structure.names.scopes import Class, Function


@dataclass(frozen=True)
class Child:
    workflow: Definition


@dataclass(frozen=True)
class Reads:
    data: Data


@dataclass(frozen=True)
class Emits:
    form: CommandForm
    key: str | None
    step: Function | None = None
    topic: str | None = None
    child: Function | None = None  # whose result it waits for


Code = Function | Class | Child | Opaque


@dataclass
class Edge:
    """A use, resolved. Edges of one slot are the alternatives at one site."""

    slot: str
    use: Use
    target: Code | Reads | Emits


def data_read_by(edges: list[Edge]) -> list[Data]:
    return [edge.target.data for edge in edges if isinstance(edge.target, Reads)]


def emitted_by(edges: list[Edge]) -> list[Emits]:
    return [edge.target for edge in edges if isinstance(edge.target, Emits)]

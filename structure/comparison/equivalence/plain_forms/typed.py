"""What a graph shows of the types of an outline's expressions."""

from abc import ABC, abstractmethod

from structure import ir
from structure.comparison.equivalence.side import Side


class Typed(ABC):
    def __init__(self, side: Side) -> None:
        self._side, self._classes = side, side.outline.classes

    @abstractmethod
    def of(self, node: ir.Node) -> ir.Node | None:
        """The plain form of the node. None if it has no other."""

    def _type(self, form: ir.Expr) -> ir.Type:
        return tuple(one for each in self._side.values.get(id(form), ()) for one in self._side.types.of(each) or ir.ANY)

    def _is(self, form: ir.Expr, *names: str) -> bool:
        return bool(found := self._type(form)) and all(
            getattr(each, "name", "") in names and isinstance(each, ir.LibraryType) for each in found
        )


def is_a_path(form: ir.Expr) -> bool:
    """Working it out twice is as good as once."""
    is_a_field = isinstance(form, ir.Attribute) and not form.members and is_a_path(form.owner)
    return is_a_field or isinstance(form, ir.Local)

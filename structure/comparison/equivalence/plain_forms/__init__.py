"""Writes edited code in one way, where the types that its graph shows make several ways do the same."""

from structure import ir
from structure.comparison.equivalence.plain_forms.choices import Choices
from structure.comparison.equivalence.plain_forms.containers import Containers
from structure.comparison.equivalence.plain_forms.loops import Loops
from structure.comparison.equivalence.plain_forms.members import Members
from structure.comparison.equivalence.plain_forms.texts import Texts
from structure.comparison.equivalence.side import Side


class PlainForms:
    def __init__(self, side: Side) -> None:
        """The side has every entry and branch."""
        self.choices = Choices(side)
        self._kinds = Members(side), self.choices, Texts(side), Loops(side), Containers(side)

    def of(self, node: ir.Node) -> ir.Node | None:
        return next(filter(None, (each.of(node) for each in self._kinds)), None)

"""The plain form of a text that is put together: an f-string."""

from dataclasses import replace
from functools import cached_property

from structure import ir
from structure.analysis.declared import ATOMS
from structure.comparison.equivalence.plain_forms.typed import Typed


class Texts(Typed):
    def of(self, node: ir.Node) -> ir.Node | None:
        match node:
            case ir.Operation("Join" | "Add") if self._is(node, "str") and (parts := self._pieces(node)) != [node]:
                return ir.Operation("Join", tuple(parts))
            case ir.Operation("Filled", parts) if all(self._is(each, "str") for each in _before_the_last_call(parts)):
                shown = (ir.Operation("Format", (each,)) for each in parts)
                return ir.Operation("Join", tuple(one for each in shown for one in self._pieces(each)))
            case ir.Call(_, ir.Library("builtins.str"), [ir.Argument(None)]) if not self._has_own_format:
                return ir.Operation("Join", tuple(self._pieces(node)))
            case ir.Operation("FormatOne", [value]) if self._is_no_tuple(value):
                return replace(node, operator="Format")
            case ir.Operation("FormatWhole", [value]) if self._is(value, "int"):
                return ir.Operation("Format", (value,))
        return None

    @cached_property
    def _has_own_format(self) -> bool:
        return any("__format__" in each.methods for each in self._classes.values())

    def _pieces(self, form: ir.Expr) -> list[ir.Expr]:
        match form:
            case ir.Operation("Add", operands) if all(self._is(each, "str") for each in operands):
                return [one for each in operands for one in self._pieces(each)]
            case ir.Operation("Join", operands):
                return [one for each in operands for one in self._pieces(each)]
            case ir.Call(_, ir.Library("builtins.str"), [ir.Argument(None, value)]) if not self._has_own_format:
                return self._pieces(ir.Operation("Format", (value,)))
            case ir.Operation("Format" | "FormatOne", [value], "") if self._is(value, "str"):
                return self._pieces(value)
        return [form]

    def _is_no_tuple(self, value: ir.Expr) -> bool:
        of = self._type(value)
        classes = self._side.types.classes_of(tuple(each for each in of if isinstance(each, ir.ClassType)))
        others = [getattr(each, "name", "") for each in of if not isinstance(each, ir.ClassType)]
        return (
            bool(of)
            and ATOMS.issuperset(others)
            and not any("tuple" in base.lower() for each in classes for base in each.bases)
        )


def _before_the_last_call(parts: tuple[ir.Expr, ...]) -> tuple[ir.Expr, ...]:
    return parts[: max((at for at, each in enumerate(parts) if ir.Call in map(type, ir.walk([each]))), default=None)]

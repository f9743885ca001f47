"""The plain forms of making a container, and of adding to one."""

from functools import reduce

from structure import ir
from structure.comparison.equivalence.plain_forms.typed import Typed, is_a_path


class Containers(Typed):
    def of(self, node: ir.Node) -> ir.Node | None:
        match node:
            case ir.Call(_, ir.Library("builtins.dict"), given) if all(
                (each.keyword or "").isidentifier() for each in given
            ):
                return ir.Display("dict", tuple(ir.Element(each.value, ir.literal(each.keyword)) for each in given))
            case ir.Call(_, ir.Library("builtins.list" | "builtins.set" as name), []):
                return ir.Display("list" if name == "builtins.list" else "set")
            case ir.Call(line, ir.Attribute(owner, "get", ()) as read, [key, ir.Argument(None, ir.NONE)]) if self._is(
                owner, "dict"
            ):
                return ir.Call(line, read, (key,))
            case ir.Display("list", [first, second, *others]) if self._spreads_only_lists(node):
                return reduce(_joined, others, _joined(_joined(None, first), second))
            case ir.Update(line, target, "Add", value) if self._is(value, "list") and self._is_a_list(target):
                return ir.Eval(line, ir.Call(line, ir.Attribute(target, "extend"), (ir.Argument(None, value),)))
        return None

    def _spreads_only_lists(self, display: ir.Display) -> bool:
        """A sum reads its first list later than a display does, so nothing after that may be a call."""
        spread = [each.value for each in display.elements if each.is_spread]
        has_a_call = any(isinstance(each, ir.Call) for each in ir.walk(display.elements[1:]))
        return (
            bool(spread)
            and all(self._is(each, "list") for each in spread)
            and not (has_a_call and display.elements[0].is_spread)
        )

    def _is_a_list(self, target: ir.Expr) -> bool:
        """`+=` stores it again, which a frozen record refuses."""
        if isinstance(target, ir.Attribute):
            owners = self._side.values.get(id(target.owner), ())
            if not all(self._side.private.takes(each, target.name) for each in owners):
                return False
        return is_a_path(target) and self._is(target, "list")


def _joined(front: ir.Expr | None, last: ir.Element) -> ir.Expr:
    """The list, with one more element of a display."""
    if isinstance(front, ir.Display) and not last.is_spread:
        return ir.Display("list", (*front.elements, last))
    part = last.value if last.is_spread else ir.Display("list", (last,))
    return ir.Operation("Add", (front, part)) if front else part

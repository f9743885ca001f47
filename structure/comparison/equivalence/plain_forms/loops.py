"""The plain forms of a loop, and of what a loop or a call only goes through."""

from dataclasses import replace

from structure import ir
from structure.comparison.equivalence.plain_forms.typed import Typed
from structure.comparison.equivalence.purity import SIZED

ZERO, ONE = ir.literal(0), ir.literal(1)
EXACT = {*map(ir.LibraryType, ("int", "bool", "Decimal"))}
# Each goes through its first argument at once and to its end, and takes no notice of what kind of container that is.
GOING_THROUGH = {f"builtins.{each}" for each in ("sorted", "list", "tuple", "set", "frozenset", "min", "max", "sum")}


class Loops(Typed):
    def of(self, node: ir.Node) -> ir.Node | None:
        match node:
            case ir.For(_, ir.Unpack([ir.Local() as count, item], None), ir.Call(_, ir.Library(name), given)) if (
                name == "builtins.enumerate"
            ):
                return self._without_a_count(node, count, item, given)
            case ir.For(source=source) if plain := self._only_gone_through(source):
                return replace(node, source=plain)
            case ir.Operation("In", [subject, among]) if plain := self._only_gone_through(among):
                return ir.Operation("In", (subject, plain))
            case ir.Call(line, ir.Library("builtins.range") as maker, [ir.Argument(None, start), end]) if start == ZERO:
                return ir.Call(line, maker, (end,))
            case ir.Call(_, ir.Library("builtins.sum"), [ir.Argument(None, given), *start]) if terms := _as_a_generator(
                given
            ):
                return self._as_a_loop(terms, node, *start)
            case ir.Call(_, ir.Library(name), [ir.Argument(None, given), *rest]) if name in GOING_THROUGH:
                plain = self._only_gone_through(given) or (None if rest else self._uncopied(given))
                is_alone = all(each.keyword for each in rest)
                return replace(node, arguments=(ir.Argument(None, plain), *rest)) if plain and is_alone else None
        return None

    def _only_gone_through(self, source: ir.Expr) -> ir.Expr | None:
        match source:
            case ir.Call(_, ir.Attribute(table, "keys", ()), ()) if self._is(table, "dict"):
                return table
            case ir.Display("list", elements) if not any(each.is_spread for each in elements):
                return ir.Display("tuple", elements)
        return None

    def _uncopied(self, source: ir.Expr) -> ir.Expr | None:
        match source:
            case ir.Call(_, ir.Library("builtins.list" | "builtins.tuple"), [ir.Argument(None, inner)]):
                return inner if self._is(inner, *SIZED) else None
        return None

    def _without_a_count(
        self, loop: ir.For, count: ir.Local, item: ir.Expr, given: tuple[ir.Argument, ...]
    ) -> ir.For | None:
        """Where only logs use what `enumerate` counts."""
        side, is_a_literal = self._side, [getattr(each.value, "type", "") for each in given[1:]] in ([], ["int"])
        code = [one for each in side.outline.routines.values() for one in each.body]
        reads = (each for each in ir.walk(code) if each == count)
        values = {one for each in reads for one in side.values.get(id(each), ())}
        is_plain = given and not given[0].keyword and is_a_literal and given[-1].keyword in (None, "start")
        if not (is_plain and values.isdisjoint(side.slice.kept)) or loop.is_async:
            return None
        return replace(loop, target=item, source=given[0].value, body=(ir.Assign(loop.line, (count,), ONE), *loop.body))

    def _as_a_loop(
        self, terms: ir.Generator, call: ir.Call, start: ir.Argument | None = None, *more: ir.Argument
    ) -> ir.Expr | None:
        """Since Python 3.12, `sum` adds floats otherwise than a loop does."""
        total, yields = ir.Temporary(-id(call)), [each for each in ir.walk(terms.body) if isinstance(each, ir.Yield)]
        kinds = [one for each in yields for one in self._type(each.value)]
        is_exact = bool(kinds) and all(isinstance(each, ir.ClassType) or each in EXACT for each in kinds)
        is_exact = is_exact or bool(start and self._is(start.value, "Decimal"))
        if len(yields) != 1 or more or not is_exact or (start and start.keyword not in (None, "start")):
            return None
        if id(terms.body) in self._side.unlike_a_list:
            return None

        def added(node: ir.Node) -> ir.Node | None:
            is_the_term = isinstance(node, ir.Eval) and node.value is yields[0]
            return (
                ir.Assign(call.line, (total,), ir.Operation("Add", (total, yields[0].value))) if is_the_term else None
            )

        first = ir.Assign(call.line, (total,), start.value if start else ZERO)
        return ir.Compound((first, *(ir.rewritten(each, added) for each in terms.body)), total)


def _as_a_generator(form: ir.Expr) -> ir.Generator | None:
    """It is one, or it is a list's comprehension."""

    def yielded(node: ir.Node) -> ir.Node | None:
        match node:
            case ir.Call(_, ir.Attribute(owner, "append"), [ir.Argument(None, term)]) if owner == made:
                return ir.Yield(term)
        return None

    match form:
        case ir.Compound([ir.Assign(_, _, ir.Display("list", ())), ir.For() as loop], ir.Temporary() as made):
            return None if ir.Await in map(type, ir.walk([loop])) else ir.Generator((ir.rewritten(loop, yielded),))
    return form if isinstance(form, ir.Generator) else None

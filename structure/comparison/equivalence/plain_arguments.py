"""Writes a command's arguments in one way, whether they are given by position, by keyword or in a list."""

from collections.abc import Callable, Sequence

from structure import ir
from structure.analysis.cfg import Arguments, Compute, ControlFlowGraph, Node, Parts
from structure.analysis.cfg_builder.cursor import Label
from structure.comparison.equivalence.in_place import InPlaceBuilder
from structure.engines.table import CommandForm


def by_keyword(form: CommandForm, arguments: Arguments) -> Arguments:
    """Where the table has the keyword of each that is given by position."""
    keywords = dict(each for each in (form.topic, form.duration) if each)
    named = [(keyword or keywords.get(index), value) for index, (keyword, value) in enumerate(arguments)]
    return named if len({keyword for keyword, _ in named} - {None, "*"}) == len(named) else arguments


class ArgumentsBuilder(InPlaceBuilder):
    def build(self, arities: dict[str, int]) -> ControlFlowGraph:
        self._lists, self._since_a_loop = dict[Node, list[Node]](), 0
        return super().build(arities)

    def by_position(self, step: Node, arguments: Arguments) -> Arguments:
        """Where keywords name the step's next parameters. Its interface is compared apart."""
        interface = (
            self.outline.interfaces.get(self.name_of(step)[0] or "") if isinstance(step.known, ir.Step) else None
        )
        names = [each.name if not each.star else "" for each in interface.parameters] if interface else []
        given, named = [each for each in arguments if not each[0]], {key: value for key, value in arguments if key}
        following = names[len(given) : len(arguments)]
        return (
            [*given, *((None, named[each]) for each in following)] if sorted(following) == sorted(named) else arguments
        )

    def one_by_one(self, keyword: str | None, value: Node) -> Arguments:
        items = self._items_in(value) if keyword == self.table.arguments_option else None
        return [(keyword, value)] if items is None else [(keyword if items[1:] else None, each) for each in items]

    def _items_in(self, value: Node) -> list[Node] | None:
        """Of a tuple that was written out, or of a list that nothing has been given since it was."""
        if isinstance(value.known, Parts):
            return value.known.values
        since = self.at.graph.nodes[self._since_a_loop :]
        if value not in since or value.owner is not self.at.procedure:
            return None
        users = [each for each in since if value in each.operands]
        if value.op == Compute("function", "builtins.list", keywords=("",)) and not users:
            return parts.values if isinstance(parts := value.operands[0].known, Parts) else None
        items = self._lists.get(value)
        return items if items is not None and len(users) == 2 * len(items) else None  # two stores put each there

    def container(self, of: str, parts: Sequence[tuple[Node | None, Node]]) -> Node:
        made = super().container(of, parts)
        self._lists |= {made: [value for _, value in parts]} if of == "list" else {}
        return made

    def _loop(self, loop: ir.While | ir.For, test: Callable[[Label, Label], None], body: Callable[[], None]) -> None:
        self._since_a_loop = len(self.at.graph.nodes)
        super()._loop(loop, test, body)

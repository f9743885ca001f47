"""The variables of one inlined call, and the binding of its arguments."""

from __future__ import annotations

from dataclasses import dataclass, field

from structure.comparison.flow.graph import Node
from structure.outline import Parameter, Routine

Arguments = list[tuple[str | None, Node]]  # each with its keyword, or "*" or "**"


@dataclass(eq=False)
class Frame:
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


def pick(arguments: Arguments, position: int | None, keyword: str) -> Node | None:
    for index, (name, value) in enumerate(arguments):
        if name == "*":
            position = None
        elif name == keyword or (name is None and index == position):
            return value
    return None


def bind(parameters: list[Parameter], arguments: Arguments) -> dict[str, Node | Arguments] | None:
    """None if they do not fit. A star parameter gets a list, and one that takes its default is left out."""
    by_position = [each.name for each in parameters if each.star in ("", "/")]
    by_keyword = {each.name for each in parameters if each.star in ("", "=")}
    rest: dict[str, Arguments] = {each.star: [] for each in parameters if each.star in ("*", "**")}
    bound: dict[str, Node | Arguments] = {each.name: rest[each.star] for each in parameters if each.star in rest}
    for keyword, value in arguments:
        star = "**" if keyword else "*"
        if keyword in by_keyword or (not keyword and by_position):
            if (name := keyword or by_position.pop(0)) in bound:
                return None
            bound[name] = value
        elif star in rest:
            rest[star].append((keyword, value))
        else:
            return None
    return bound if all(each.name in bound or each.default for each in parameters) else None

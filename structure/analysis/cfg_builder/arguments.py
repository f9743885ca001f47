"""Binds a call's arguments to parameters."""

from __future__ import annotations

from structure.analysis.cfg import Arguments, Node
from structure.outline import Parameter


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

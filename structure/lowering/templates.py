"""`"{} of {:,}".format(a, b)` and `"%s of %s" % (a, b)`, as the f-strings that do the same."""

import re
from collections.abc import Callable
from datetime import date, datetime
from decimal import Decimal
from string import Formatter

from structure.syntax.node_types import Node
from structure.syntax.nodes import walk

WAITING_OR_BINDING = {"Await", "Yield", "NamedExpr", "StarredElement"}
SAMPLES = (-1, 0.5, Decimal(1), "text", date.min, datetime.min)


def is_demanding(template: str) -> bool:
    """Whether `format` would read an attribute or an item of a value, or show one in a way that not all allow."""
    try:
        return any(spec or {".", "["} & {*(name or "")} for _, name, spec, _ in Formatter().parse(template))
    except ValueError:
        return "{" in template


def of_format(
    template: str, given: list[Node], alters_nothing: Callable[[Node], bool], keywords: list[str | None]
) -> Node | None:
    """Each value must fill one place, in its turn. An f-string shows one before it works out the next.

    So where a later one may alter an earlier, the parts come as a tuple.
    """
    try:
        pieces = list(Formatter().parse(template))
    except ValueError:
        return None
    later = walk(given[1:])
    places = [name for _, name, _, _ in pieces if name is not None]
    ways = [each or "" for each in keywords], [each or str(index) for index, each in enumerate(keywords)]
    is_in_turn = places in ways and not {"*", "**"} & {*keywords}
    may_alter = any(each["kind"] == "Call" and not alters_nothing(each["func"]) for each in later)
    if not (given and is_in_turn) or any(each["kind"] in WAITING_OR_BINDING for each in walk(given)):
        return None
    parts, values = list[Node](), iter(given)
    for text, name, spec, conversion in pieces:
        if "{" in (spec or "") or "{" in text or "}" in text:
            return None
        parts += [{"kind": "Const", "text": text}] if text else []
        if name is not None:
            place: Node = {"kind": "FormattedStringExpression", "expression": next(values)}
            place |= {"conversion": conversion} if conversion else {}
            place |= {"format_spec": [{"kind": "Const", "text": spec}]} if spec else {}
            parts.append(place)
    if may_alter and any(spec or conversion for _, _, spec, conversion in pieces):
        return None
    return {"kind": "Tuple" if may_alter else "FormattedString", "parts": parts}


def of_percent(template: str, given: Node, alters_nothing: Callable[[Node], bool]) -> Node | None:
    """A value that stands alone may be a tuple, so its place has a star. `%d` becomes a conversion of that name."""
    is_plain, is_one = not {"%", "{", "}"} & {*re.sub("%[sd]", "", template)}, given["kind"] != "Tuple"
    values = [given] if is_one else given.get("elements", [])
    is_compiled_so = "%d" not in template  # Python itself makes that an f-string
    as_format = template.replace("%s", "{}").replace("%d", "{!d}")
    keywords: list[str | None] = [None] * len(values)
    found = (
        of_format(as_format, values, lambda each: is_compiled_so or alters_nothing(each), keywords)
        if is_plain
        else None
    )
    for each in found["parts"] if found and is_one else ():
        each |= {"star": "*"} if "expression" in each else {}
    return found


def types_shown_by(place: Node) -> list[str]:
    """Those of which an f-string's place, with the format that it spells, can show any value."""

    def accepts(spec: str, sample: object) -> bool:
        try:
            return format(sample, spec) is not None
        except (ValueError, OverflowError):
            return False

    specs = [each.get("text") for each in place.get("format_spec", [])]
    is_spelled = len(specs) == 1 and "conversion" not in place and not re.search(r"\d{4}", specs[0] or "")
    return [type(each).__name__ for each in SAMPLES if is_spelled and specs[0] and accepts(specs[0], each)]

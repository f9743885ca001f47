"""Walking the plain nodes that `syntax` makes."""

from collections.abc import Callable, Iterable, Iterator
from typing import Any, cast

from structure.syntax.node_types import BindingField, Node

RECURSION_LIMIT = 20_000  # a parser nests each `elif` and each operand of a long sum
POSITIONS = ("line", "end")
FUNCTIONS = ("FunctionDef", "Lambda")
SCOPES = (*FUNCTIONS, "ClassDef")
COMPREHENSIONS = ("ListComp", "SetComp", "DictComp", "GeneratorExp")
# The field in which each kind of node binds names.
BINDS: dict[str, BindingField] = {
    "AnnAssign": "target", "Assign": "targets", "AugAssign": "target", "ClassDef": "name", "CompFor": "target",
    "Del": "target", "ExceptHandler": "name", "ExceptStarHandler": "name", "For": "target", "FunctionDef": "name",
    "MatchAs": "name", "MatchMapping": "rest", "MatchStar": "name", "NamedExpr": "target", "TypeAlias": "name",
    "WithItem": "asname",
}  # fmt: skip


def fields(node: Node) -> dict[str, Any]:
    """For code that treats every field alike."""
    return node  # type: ignore[return-value]


def constant(value: object) -> Node:
    return {"kind": "Const", "text": value} if isinstance(value, str) else {"kind": "Const", "literal": repr(value)}


def joined(pieces: Iterable[Node]) -> Node:
    """A string from its texts and interpolations."""
    parts: list[Node] = []
    for part in pieces:
        if parts and "text" in part and "text" in parts[-1]:
            part = constant(parts.pop()["text"] + part["text"])
        parts.append(part)
    return parts[0] if len(parts) == 1 and "text" in parts[0] else {"kind": "FormattedString", "parts": parts}


def mark_bound(node: Node) -> Node:
    """Marks what a new node binds."""
    pending = [fields(node).get(BINDS[node["kind"]], [])] if node["kind"] in BINDS else []
    for each in pending:
        if isinstance(each, list):
            pending += each
        elif each["kind"] == "Name":
            each["kind"] = "Store"
        elif each["kind"] in ("Attribute", "Subscript"):
            each["store"] = True
        else:
            pending.append(each.get("elements", each.get("value", [])))
    return node


def without(node: Node, *names: str) -> Node:
    return cast(Node, {field: value for field, value in node.items() if field not in names})


def with_children(node: Node, change: Callable[[Node], Node]) -> Node:
    def changed(field: str, value: Any) -> object:
        if isinstance(value, list) and field != "end":
            return list(map(change, value))
        return change(cast(Node, value)) if isinstance(value, dict) else value

    return cast(Node, {field: changed(field, value) for field, value in node.items()})


def children(node: Node) -> Iterator[Node]:
    for field, value in fields(node).items():
        if type(value) is dict:
            yield cast(Node, value)
        elif type(value) is list and field != "end":
            yield from value


def walk(start: Node | list[Node], *, into_scopes: bool = True) -> list[Node]:
    """Every node in source order. A nested scope's header runs outside it, so that is always walked."""
    found, pending = [], start[::-1] if isinstance(start, list) else [start]
    while pending:
        found.append(node := pending.pop())
        skipped = node["body"] if not into_scopes and node["kind"] in SCOPES else None
        for value in reversed(fields(node).values()):
            if type(value) is dict:
                pending.append(value)  # type: ignore[arg-type]
            elif type(value) is list and value and type(value[0]) is dict and value is not skipped:
                pending += value[::-1]
    return found


def last_line(start: Node) -> int:
    while start["kind"] in ("FunctionDef", "ClassDef") and start["body"]:
        start = start["body"][-1]
    return max(node["end"][0] if "end" in node else node.get("line", 0) for node in walk(start))


def argument(call: Node, position: int | None, keyword: str | None) -> Node | None:
    for index, each in enumerate(call.get("args", [])):
        if "star" in each:
            position = None
        elif each["keyword"] == keyword if "keyword" in each else index == position:
            return each["value"]
    return None


def has_star(call: Node) -> bool:
    return any("star" in each for each in call.get("args", []))


def unawaited(node: Node) -> Node:
    return node["expression"] if node["kind"] == "Await" else node


def callee(node: Node) -> Node:
    """`f` from either `f` or `f(...)`, the two ways to write a decorator."""
    return node["func"] if node["kind"] == "Call" else node


def decorators(definition: Node) -> list[Node]:
    return [each["decorator"] for each in definition.get("decorators", [])]


def last_name(node: Node) -> str:
    return node.get("attr") or node.get("id") or ""


def is_main_guard(statement: Node) -> bool:
    return statement["kind"] == "If" and last_name(statement["branches"][0]["test"].get("left", {})) == "__name__"


def dotted(node: Node) -> str | None:
    """The text of a plain `a.b.c`."""
    if node["kind"] == "Attribute":
        base = dotted(node["value"])
        return base and f"{base}.{node['attr']}"
    return node.get("id")


def without_positions(start: Node) -> list[object]:
    """The same for code that differs only in layout and comments."""
    return [
        [
            (field, len(value) if isinstance(value, list) else isinstance(value, dict) or value)
            for field, value in node.items()
            if field not in POSITIONS
        ]
        for node in walk(start)
    ]


def is_reference(node: Node) -> bool:
    return node["kind"] in ("Name", "Attribute")


def is_a_text(value: Node) -> bool:
    if value.get("operator", {}).get("kind") in ("Modulo", "Add") and "left" in value:
        return is_a_text(value["left"])
    return value["kind"] == "FormattedString" or (value["kind"] == "Const" and "text" in value)

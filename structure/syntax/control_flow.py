"""Control flow at the level of statements: what is bound where, and what can still run from a position."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

from structure.syntax.node_types import Node
from structure.syntax.nodes import COMPREHENSIONS, SCOPES, children, dotted, walk, with_children, without

LOOPS = ("For", "While")
TRIES = ("Try", "TryStar")
LEAVES = ("Return", "Raise", "Break", "Continue")
EARLY_BINDERS = ("NamedExpr", "WithItem")
HOLE: Node = {"kind": "Hole"}


def blocks(statement: Node) -> Iterator[list[Node]]:
    if statement["kind"] not in SCOPES:
        for part in (
            statement,
            *statement.get("branches", []),
            *statement.get("handlers", []),
            *statement.get("cases", []),
        ):
            yield from (part[field] for field in ("body", "orelse", "finalbody") if field in part)


def header(statement: Node) -> list[Node]:
    """The statement's nodes outside its blocks."""
    inside = {id(each) for block in blocks(statement) for each in block}
    found, pending = [], [statement]
    while pending:
        node = pending.pop()
        found.append(node)
        parts = children(without(node, "body") if node["kind"] in SCOPES else node)
        pending += [each for each in parts if id(each) not in inside]
    return found


def _always_evaluated(node: Node) -> Iterator[Node]:
    yield node
    skipped = {"BooleanOperation": ("right",), "IfExp": ("when_true", "when_false"), "Assert": ("test", "msg")}.get(
        node["kind"], ()
    )
    if node["kind"] not in (*COMPREHENSIONS, "Lambda"):
        for child in children(without(node, *skipped, "body")):
            yield from _always_evaluated(child)


def _bind(known: set[str], nodes: list[Node]) -> set[str]:
    """`known` after the nodes have run: variables that have a value, and `a.b` chains that were just read."""
    evaluated = [each for node in nodes for each in _always_evaluated(node)]
    read = {name for each in evaluated if each["kind"] == "Attribute" and (name := dotted(each))}
    bound = {each.get("id") or each["binds"] for each in evaluated if each["kind"] in ("Store", "Import")}
    return {name for name in known | read if name.partition(".")[0] not in bound} | bound


def _without(known: set[str], statement: Node) -> set[str]:
    """What stays known whichever parts of a compound statement run."""
    nodes = list(walk(statement, into_scopes=False))
    rebound = {each["id"] for each in nodes if each["kind"] == "Store"}
    unbound = {
        each["id"]
        for node in nodes
        if node["kind"] in ("Del", "ExceptHandler")
        for each in walk(node.get("target") or node.get("name") or [])
        if each["kind"] == "Store"
    }
    return {name for name in known if name not in unbound and not ("." in name and name.partition(".")[0] in rebound)}


def with_known(block: list[Node], known: set[str], visit: Callable[[Node, set[str]], None]) -> set[str] | None:
    """Visit each statement with what is certainly bound before it. None if the block never falls through."""
    falls_through = True
    for statement in block:
        visit(statement, known)
        after = _after(statement, known, visit)
        falls_through &= after is not None
        known = known if after is None else after
    return known if falls_through else None


def _after(statement: Node, known: set[str], visit: Callable[[Node, set[str]], None]) -> set[str] | None:
    def meet(outcomes: list[set[str] | None]) -> set[str] | None:
        reached = [each for each in outcomes if each is not None]
        return set.intersection(*reached) if reached else None

    kind = statement["kind"]
    if kind in LEAVES:
        return None
    if kind == "If":
        known = _bind(known, [statement["branches"][0]["test"]])
        return meet([with_known(each, known, visit) for each in blocks(statement)])
    if kind == "Del":
        return _without(known, statement)
    if not any(True for _ in blocks(statement)):
        return known if kind == "AnnAssign" and "value" not in statement else _bind(known, [statement])
    stable = _without(known, statement)
    if kind in TRIES:
        tried = with_known(statement["body"] + statement.get("orelse", []), known, visit)
        handled = [
            with_known(each["body"], _bind(stable, [each["name"]] if "name" in each else []), visit)
            for each in statement.get("handlers", [])
        ]
        with_known(statement.get("finalbody", []), stable, visit)
        after = meet([tried, *handled])
        return after and _without(after, statement)
    entered = _bind(stable, [statement["target"]] if kind == "For" else statement.get("items", []))
    for each in blocks(statement):
        with_known(each, entered if each is statement.get("body") else stable, visit)
    return entered if kind == "With" else stable  # a context manager may swallow an error halfway


@dataclass
class Continuation:
    statements: list[Node]
    comprehension_variables: set[str]  # of the comprehensions that are under way
    already_bound: set[str]  # by the part of the statement that may have run


def path_to(block: list[Node], site: Node) -> list[tuple[list[Node], int]]:
    """The block and index of each statement that encloses `site`, outermost first."""
    for index, statement in enumerate(block):
        if any(each is site for each in header(statement)):
            return [(block, index)]
        for inner in blocks(statement):
            if rest := path_to(inner, site):
                return [(block, index), *rest]
    return []


def _with_hole(node: Node, site: Node) -> Node:
    """Nodes off the way to the site are shared, since scopes are found by their node's identity."""
    if node is site:
        return HOLE
    if not any(each is site for each in walk(node, into_scopes=False)):
        return node
    return with_children(node, lambda each: _with_hole(each, site))


def continuation(block: list[Node], site: Node, *, is_leaving: bool = False) -> Continuation:
    """What can still run once `site` ends, as statements that wrap one another as the originals do.

    `is_leaving` says that the site is a context manager, and that its block is over.

    An enclosing statement becomes a `Resume`, whose `body` is the rest of the block that is under way and whose
    `then` blocks are what that statement may still run.
    """
    *enclosing, (inner, index) = path_to(block, site)
    current = inner[index]
    repeated = [
        each for each in header(current) if each["kind"] in COMPREHENSIONS and any(node is site for node in walk(each))
    ]
    ahead = [_resume("Exit", [HOLE], []) if is_leaving else _with_hole(current, site)]
    if current["kind"] == "While" or repeated:
        ahead = [
            _resume(
                "Repeat",
                ahead,
                [
                    [current]
                    if current["kind"] == "While"
                    else [{"kind": "Expr", "value": _without_source(repeated[0]), "line": current["line"]}]
                ],
            )
        ]
    ahead += _reachable(inner[index + 1 :], _falls_through([current]))
    for outer, index in reversed(enclosing):
        statement = outer[index]
        then = _still_to_run(statement, inner, ahead)
        if then is not None:
            ahead = [
                _resume(statement["kind"] + ("Finally" if inner is statement.get("finalbody") else ""), ahead, then)
            ]
        ahead += _reachable(outer[index + 1 :], then is not None or _falls_through(ahead))
        inner = outer
    under_way = {node["id"] for each in repeated for node in walk(each) if node["kind"] == "Store"}
    binders: list[Node | list[Node]] = [
        each.get("asname") or each.get("target", []) for each in header(current) if each["kind"] in EARLY_BINDERS
    ]
    bound = {node["id"] for each in binders for node in walk(each) if node["kind"] == "Store"}
    return Continuation(ahead, under_way, bound)


def _resume(of: str, body: list[Node], then: list[list[Node]]) -> Node:
    return {"kind": "Resume", "of": of, "body": body, "cases": [{"kind": "Then", "body": each} for each in then]}


def _without_source(comprehension: Node) -> Node:
    return {**comprehension, "for_in": {**comprehension["for_in"], "iter": HOLE}}


def _falls_through(block: list[Node]) -> bool:
    return not any(each["kind"] in LEAVES for each in block)


def _reachable(rest: list[Node], is_reached: bool) -> list[Node]:
    return rest if is_reached else []


def _still_to_run(statement: Node, inner: list[Node], ahead: list[Node]) -> list[list[Node]] | None:
    """None where being inside the statement no longer matters."""
    kind = statement["kind"]
    if kind in LOOPS and inner is statement["body"]:
        jumps = any(each["kind"] in ("Break", "Continue", "Resume") for each in walk(ahead, into_scopes=False))
        return (
            [[statement | {"iter": HOLE} if kind == "For" else statement]] if jumps or _falls_through(ahead) else None
        )
    if kind == "With":
        exits: Node = {"kind": "Exits", "count": str(len(statement["items"]))}
        return [[exits | {"asynchronous": statement["asynchronous"]} if "asynchronous" in statement else exits]]
    if kind in TRIES:
        if inner is statement.get("finalbody"):
            return []
        if inner is statement["body"]:
            return [[statement | {"body": []}]]
        return [[statement | {"body": [], "handlers": [], "orelse": []}]] if "finalbody" in statement else None
    return None


def live_names(statements: list[Node], reads: Callable[[Node], set[str]]) -> set[str]:
    """The variables that may be read before they are assigned."""
    live: set[str] = set()

    def visit(statement: Node, known: set[str]) -> None:
        live.update(reads(statement) - known)

    with_known(statements, set(), visit)
    return live

"""A Python file taken apart into its definitions, its imports and the rest, and the names that each part spells."""

import ast
from collections.abc import Container, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

from structure.common.definitions import DEFINITIONS, FUNCTIONS
from upgrade_check.changes.source_lines import Line

IMPORTS = (ast.Import, ast.ImportFrom)


class Token(NamedTuple):
    shape: str  # all of a node but its name and its children
    name: str  # an attribute's or a keyword's begins with a dot


@dataclass
class Part:
    lines: list[Line] = field(default_factory=list)
    nodes: list[ast.AST] = field(default_factory=list)
    others: Container[ast.AST] = ()  # the nodes that are parts of their own

    @cached_property
    def _walked(self) -> list[ast.AST]:
        found = list(self.nodes)
        for node in found:
            found += (each for each in ast.iter_child_nodes(node) if each not in self.others)
        return found

    @cached_property
    def tokens(self) -> list[Token]:
        return [_token(each, self.others) for each in self._walked]

    @cached_property
    def local_names(self) -> set[str]:
        stored = (each for each in self._walked if isinstance(getattr(each, "ctx", None), ast.Store))
        bound = {each.id for each in stored if isinstance(each, ast.Name)}
        return bound | {each.arg for each in self._walked if isinstance(each, ast.arg)} if self.signature else set()

    @cached_property
    def uses(self) -> set[str]:
        """A string counts, since one can name a step."""
        strings = (each.value for each in self._walked if isinstance(each, ast.Constant))
        named = {each for each in strings if isinstance(each, str) and each.isidentifier()}
        return ({each.name for each in self.tokens} - self.local_names - {""}) | named

    @property
    def signature(self) -> list[str]:
        return [ast.dump(each.args) for each in self.nodes if isinstance(each, FUNCTIONS)]

    @cached_property
    def fields(self) -> set[str]:
        """Those that a class declares, or that a method sets."""
        is_a_class = any(isinstance(each, ast.ClassDef) for each in self.nodes)
        stored = (each for each in self._walked if isinstance(getattr(each, "ctx", None), ast.Store))
        return {_token(each).name.lstrip(".") for each in stored if is_a_class or isinstance(each, ast.Attribute)} - {
            ""
        }


def _token(node: ast.AST, others: Container[ast.AST] = ()) -> Token:
    key = next((each for each in ("id", "attr", "arg", "name") if isinstance(getattr(node, each, None), str)), "")
    rest = [
        [
            isinstance(each, ast.AST) or each
            for each in (value if isinstance(value, list) else [value])
            if each not in others
        ]
        for name, value in ast.iter_fields(node)
        if name != key
    ]
    dot = "." * bool(key and isinstance(node, ast.Attribute | ast.keyword))
    return Token(f"{type(node).__name__}{rest}", dot + getattr(node, key, ""))


@dataclass
class Layout:
    definitions: dict[str, Part] = field(default_factory=dict)  # functions, top-level values, classes less methods
    imports: dict[str, Part] = field(default_factory=dict)  # by the name that each binds
    targets: dict[str, str] = field(default_factory=dict)  # the dotted name that each of those is bound to
    rest: Part = field(default_factory=Part)
    whole: Part = field(default_factory=Part)


def layout_of(lines: list[Line]) -> Layout:
    found = Layout(whole=Part(lines))
    try:
        module = ast.parse("\n".join(each.text for each in lines))
    except (SyntaxError, ValueError, RecursionError):
        return found
    named = dict(_named(list(module.body)))
    found.rest, found.whole = Part([], [module], named), Part(lines, [module])
    owners: dict[int, list[Part]] = {}
    for node, names in named.items():
        table = found.imports if isinstance(node, IMPORTS) else found.definitions
        parts = [table.setdefault(name, Part(others=named)) for name in names]
        owners |= dict.fromkeys(range(_first_line(node), (node.end_lineno or 0) + 1), parts)
        found.targets |= _targets(node)
        for each in parts:
            each.nodes.append(node)
    for line in lines:
        for each in owners.get(line.number, [found.rest]):
            is_a_gap = not line.is_code and isinstance(each.nodes[0], ast.Module | ast.ClassDef)
            each.lines += [line] * (not is_a_gap)
    return found


def _first_line(node: ast.stmt) -> int:
    return min(each.lineno for each in (node, *getattr(node, "decorator_list", ())))


def _targets(node: ast.stmt) -> dict[str, str]:
    if not isinstance(node, IMPORTS):
        return {}
    prefix = f"{node.module}." if isinstance(node, ast.ImportFrom) and node.module else ""
    return {each.asname or each.name.partition(".")[0]: prefix + each.name for each in node.names}


def _named(nodes: list[ast.AST], prefix: str = "") -> Iterator[tuple[ast.stmt, set[str]]]:
    """An inner definition comes after the one that holds it."""
    for node in nodes:
        if isinstance(node, DEFINITIONS):
            yield node, {prefix + node.name}
        elif isinstance(node, IMPORTS) and not prefix:
            yield node, set(_targets(node))
        elif isinstance(node, ast.Assign | ast.AnnAssign | ast.AugAssign) and not prefix:
            names = (each for each in ast.walk(node) if isinstance(each, ast.Name))
            if bound := {each.id for each in names if isinstance(each.ctx, ast.Store)}:
                yield node, bound
        if not isinstance(node, (*FUNCTIONS, ast.expr)):
            inside = f"{prefix}{node.name}." if isinstance(node, ast.ClassDef) else prefix
            yield from _named(list(ast.iter_child_nodes(node)), inside)

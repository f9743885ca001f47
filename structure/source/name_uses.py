"""How one file uses each name, straight from `ast`."""

import ast
from collections.abc import Iterable
from typing import Literal, get_args

from structure.common.definitions import nodes_in
from structure.source.newer_syntax import parse
from structure.source.touches import CALL, ITEM, Toucher, aliases_made_by, chain_of

Use = Literal[
    "imported",  # in an import statement
    "aliases",  # `name=alias`, for each other name that its importers can get something by
    "at_import",  # outside the bodies of functions
    "bound",  # as `Touches` has the next three
    "written",
    "handed",
    "invoked",  # it calls something of that name
    "bases",  # its classes may derive from them
]
_NAMING = {ast.Call, ast.alias, ast.ImportFrom, ast.ClassDef}


def _names(node: ast.AST) -> list[str]:
    return [each for each in chain_of(node) if each not in (CALL, ITEM)]


def _at_import(statements: Iterable[ast.AST]) -> list[ast.AST]:
    pending, plain = list(statements), []
    for node in pending:
        if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef):
            pending += [*node.decorator_list, *node.args.defaults, *filter(None, node.args.kw_defaults)]
        elif hasattr(node, "body") or isinstance(node, ast.Match):
            pending += ast.iter_child_nodes(node)
        else:
            plain.append(node)
    return nodes_in(plain)


def name_uses(content: bytes) -> dict[Use, set[str]] | None:
    """None if this Python cannot parse it."""
    try:
        module = parse(content)
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return None
    uses: dict[Use, set[str]] = {use: set() for use in get_args(Use)}
    touched = Toucher(module).of_nodes(nodes := nodes_in([module]))
    uses["bound"], uses["written"], uses["handed"] = ({*touched[each]} for each in ("binds", "writes", "uses"))
    for node in [each for each in nodes if type(each) in _NAMING]:
        if isinstance(node, ast.Call):
            uses["invoked"].add(_names(node.func)[-1])
        elif isinstance(node, ast.alias):
            uses["imported"] |= {*node.name.split("."), node.asname or node.name}
            uses["aliases"] |= {f"{node.name.rpartition('.')[2]}={node.asname}"} if node.asname else set()
        elif isinstance(node, ast.ImportFrom):
            uses["imported"].update((node.module or "").split("."))
        elif isinstance(node, ast.ClassDef):
            uses["bases"].update(name for base in node.bases for name in _names(base))
    for node in _at_import(module.body):
        if isinstance(node, ast.Name | ast.Attribute):
            uses["at_import"].add(_names(node)[-1])
        elif isinstance(node, ast.Assign | ast.AnnAssign) and isinstance(node.value, ast.Name | ast.Attribute):
            uses["aliases"].update(f"{chain[-1]}={name}" for name, chain in aliases_made_by(node))
    return uses

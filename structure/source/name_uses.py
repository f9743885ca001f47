"""How one file uses each name, by `ast`, which is many times as fast as libcst."""

import ast
import warnings
from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import Literal, get_args

from structure.common.definitions import nodes_in
from structure.syntax.nodes import ANY_MEMBER, MUTATOR

Use = Literal[
    "imported",  # in an import statement
    "aliases",  # `name=alias`, for each other name that its importers can get something by
    "at_import",  # outside the bodies of functions
    "written",  # it may change them, starting from something that other code can see
    "opened",  # it may set any of their attributes
    "called",  # it may call them or decorate with them, starting from something that other code can see
    "invoked",  # the same, starting from anything
    "bases",  # its classes may derive from them
]


_ONLY_READ = {ast.Name, ast.Constant, ast.keyword, ast.arg, ast.Expr, ast.Compare, ast.Return, ast.If}


def _chain(node: ast.AST) -> list[str]:
    """`a`, `b`, `c` from `a.b[0].c()`, and from `vars(a.b).c`."""
    match node:
        case ast.Name(name):
            return [name]
        case ast.Attribute(value, name):
            return [*_chain(value), name]
        case ast.Call(ast.Name("vars"), [owner]):
            return [*_chain(owner), ANY_MEMBER]
        case ast.Call(inner) | ast.Subscript(inner) | ast.Await(inner):
            return _chain(inner)
    return [""]


def _written(node: ast.AST) -> list[str]:
    match node:
        case ast.Attribute(ctx=ast.Store() | ast.Del()) | ast.Subscript(ctx=ast.Store() | ast.Del()):
            return _chain(node)
        case ast.AugAssign(target):
            return _chain(target)
        case ast.Call(called, [owner, name, *_]) if _chain(called)[-1].strip("_") in ("setattr", "delattr"):
            return [*_chain(owner), str(name.value) if isinstance(name, ast.Constant) else ANY_MEMBER]
        case ast.Call(called) if MUTATOR.match(_chain(called)[-1]):
            return _chain(called)
    return []


def _at_import(statements: Iterable[ast.AST]) -> Iterator[ast.AST]:
    pending = list(statements)
    for node in pending:
        yield node
        if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef):
            pending += [*node.decorator_list, *node.args.defaults, *filter(None, node.args.kw_defaults)]
        else:
            pending += ast.iter_child_nodes(node)


def _given(node: ast.AST) -> Iterator[tuple[str, list[str]]]:
    """Each name that the node binds to something, or to a part of it."""
    match node:
        case ast.Assign(targets, value):
            yield from ((each.id, _chain(value)) for each in targets if isinstance(each, ast.Name))
        case ast.AnnAssign(ast.Name(name), _, ast.expr() as value) | ast.NamedExpr(ast.Name(name), value):
            yield name, _chain(value)
        case ast.For(target, value) | ast.AsyncFor(target, value) | ast.comprehension(target, value):
            yield from ((each.id, _chain(value)) for each in nodes_in([target]) if isinstance(each, ast.Name))
        case ast.Import(names):
            yield from ((each.asname, each.name.split(".")) for each in names if each.asname)
        case ast.ImportFrom(module, names):
            yield from ((each.asname or each.name, [each.name, *(module or "").split(".")]) for each in names)


def name_uses(text: str) -> dict[Use, set[str]] | None:
    """None if this Python cannot parse it."""
    try:
        with warnings.catch_warnings(action="ignore"):
            module = ast.parse(text)
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return None
    uses: dict[Use, set[str]] = {use: set() for use in get_args(Use)}
    sources, written, called, shared = defaultdict[str, list[list[str]]](list), [], [], set()
    for node in (each for each in nodes_in([module]) if type(each) not in _ONLY_READ):
        for name, chain in _given(node):
            sources[name].append(chain)
        written.append(_written(node))
        if isinstance(node, ast.Call):
            called.append(_chain(node.func))
        elif isinstance(node, ast.alias):
            uses["imported"] |= {*node.name.split("."), node.asname or node.name}
            uses["aliases"] |= {f"{node.name.rpartition('.')[2]}={node.asname}"} if node.asname else set()
        elif isinstance(node, ast.ImportFrom):
            uses["imported"].update((node.module or "").split("."))
        elif isinstance(node, ast.Global):
            uses["written"].update(node.names)
        elif isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef):
            shared.add(node.name)
            called += map(_chain, node.decorator_list)
            written += (chain for each in node.decorator_list if (chain := _chain(each))[1:])
            uses["bases"].update(name for base in getattr(node, "bases", ()) for name in _chain(base))
    for node in _at_import(module.body):
        if isinstance(node, ast.Name | ast.Attribute):
            uses["at_import"].add(_chain(node)[-1])
        elif isinstance(node, ast.Assign | ast.AnnAssign) and isinstance(node.value, ast.Name | ast.Attribute):
            uses["aliases"].update(f"{chain[-1]}={name}" for name, chain in _given(node))
    shared = (shared | uses["imported"] | uses["at_import"] | uses["written"]) - {""}

    def seen_by_others(chains: list[list[str]]) -> Iterator[set[str]]:
        """The names of each chain, and of whatever its first may stand for."""
        for chain in set(map(tuple, filter(None, chains))):
            names, roots = set(chain), [chain[0]]
            for root in roots:
                names.update(*sources.get(root, ()))
                roots += {each[0] for each in sources.get(root, ())}.difference(roots)
            if "*" in shared or not shared.isdisjoint(roots):
                yield names

    for names in seen_by_others(written):
        uses["written"] |= names
        uses["opened"] |= names if ANY_MEMBER in names else set()
    uses["called"].update(*seen_by_others(called))
    uses["invoked"].update(chain[-1] for chain in called)
    return uses

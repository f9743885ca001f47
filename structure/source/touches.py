"""What a piece of code can change outside itself, by name, from `ast`. It errs towards naming too much."""

import ast
from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cache
from typing import Any, cast

from structure import effects
from structure.common.definitions import DEFINITIONS, nodes_in, statements_in
from structure.common.facts import CALLBACK, GIVEN
from structure.effects.effect import DATA, Calls, Effect, Shares, Writes
from structure.effects.libraries import WRITE_ONLY

Chain = tuple[str, ...]
Found = dict[str, set[str]]  # the fields of a `Touches`
CALL, ITEM = "()", "[]"
FIELDS = ("binds", "writes", "libraries", "uses", "methods", "by_methods", "lends")
OWN = ("self", "cls")
ENVIRON = "environ"
_BINDERS = {ast.Assign, ast.AnnAssign, ast.NamedExpr, ast.For, ast.AsyncFor, ast.comprehension}
_LINKS = {ast.Call, ast.Subscript, ast.Await}
_PLACES, _DISPLAYS = {ast.Attribute, ast.Subscript}, {ast.List, ast.Tuple, ast.Set}
_GIVING = {ast.Assign, ast.AnnAssign, ast.AugAssign, ast.Return, ast.Yield, ast.NamedExpr}
_OF_NOTE = {ast.Expr, ast.Global, ast.alias, ast.AugAssign}  # for `_of_statement`
_PASSIVE = {ast.Name, ast.Constant, ast.keyword, ast.Compare, ast.If, ast.JoinedStr, ast.FormattedValue}  # for speed


def variable(name: str) -> str:
    """Among the names that code writes to, that of one variable of the environment."""
    return f"{ENVIRON}[{name.upper()}]"


def chain_of(node: ast.AST) -> Chain:
    """`a`, `b`, `[]`, `c`, `()` from `a.b[0].c()`."""
    if type(node) is ast.Name:
        return (node.id,)
    if type(node) is ast.Attribute:
        return (*chain_of(node.value), node.attr)
    if type(node) not in _LINKS:
        return ("",)
    match node:
        case ast.Call(ast.Name("vars"), [owner]):
            return (*chain_of(owner), "__dict__")
        case ast.Call(ast.Name("type"), [owner]):
            return ("cls",) if chain_of(owner) == ("self",) else ("",)
        case ast.Call(inner) | ast.Subscript(inner):
            return (*chain_of(inner), CALL if isinstance(node, ast.Call) else ITEM)
        case ast.Await(inner):
            return chain_of(inner)
    return ("",)


def aliases_made_by(node: ast.AST) -> Iterator[tuple[str, Chain]]:
    """Each name that the node binds to something, or to a part of it."""
    match node:
        case ast.Assign(targets, value):
            yield from ((each.id, chain_of(value)) for each in targets if isinstance(each, ast.Name))
        case ast.AnnAssign(ast.Name(name), _, ast.expr() as value) | ast.NamedExpr(ast.Name(name), value):
            yield name, chain_of(value)
        case ast.For(target, value) | ast.AsyncFor(target, value) | ast.comprehension(target, value):
            yield from ((each.id, (*chain_of(value), ITEM)) for each in nodes_in([target]) if type(each) is ast.Name)


def _aliases_in(nodes: list[ast.AST]) -> Iterator[tuple[str, Chain]]:
    for node in nodes:
        if type(node) is ast.arg and node.arg not in OWN:
            yield node.arg, (GIVEN, node.arg)
        elif type(node) in _BINDERS:
            yield from aliases_made_by(node)


def _by_name(aliases: Iterable[tuple[str, Chain]]) -> dict[str, set[Chain]]:
    found = defaultdict(set)
    for name, chain in aliases:
        found[name].add(chain)
    return found


def _outside_functions(statements: list[ast.stmt]) -> Iterator[ast.stmt]:
    for each in statements:
        if isinstance(each, ast.ClassDef):
            yield from _outside_functions(each.body)
        elif not isinstance(each, DEFINITIONS):
            yield each


def _flat_in(module: ast.Module) -> Iterator[tuple[str, list[Chain]]]:
    """Its literals, and its dicts and lists of those, each with the ways to get a literal from it."""
    for each in module.body:
        value = each.value if isinstance(each, ast.Assign | ast.AnnAssign) else None
        parts = getattr(value, "values", None) or getattr(value, "elts", None) or [value]
        if all(type(one) is ast.Constant for one in parts):
            ways: list[Chain] = [()] if parts == [value] else [(ITEM,), ("get", CALL)]
            yield from ((name, ways) for name, _ in aliases_made_by(each))


def _handed_on(node: Any) -> Iterable[ast.AST | None]:
    """By anything but a call."""
    kind = type(node)
    if kind in _GIVING:
        return [node.value]
    if kind in _DISPLAYS:
        return () if type(getattr(node, "ctx", None)) is ast.Store else node.elts
    if kind is ast.Dict or kind is ast.BoolOp:
        return cast(list[ast.AST], node.values)
    if kind is ast.BinOp:  # of containers only sets can be subtracted, and their items do not change
        return () if type(node.op) is ast.Sub else (node.left, node.right)
    return (node.body, node.orelse) if kind is ast.IfExp else getattr(node, "decorator_list", ())


@cache
def _is_copying(called: Chain) -> bool:
    return effects.of_function(".".join(("builtins", *called))).shares < Shares.ANYTHING


class Toucher:
    """For one file. A variable stands for all that its function, or the module, assigns to its name."""

    def __init__(self, module: ast.Module) -> None:
        self._imported, self._shared = dict[str, Chain](), {*OWN, "globals"}
        rebound = set[str]()
        for node in statements_in([module]):
            if isinstance(node, ast.Import | ast.ImportFrom):
                start = node.module.split(".") if isinstance(node, ast.ImportFrom) and node.module else []
                for each in node.names:
                    path = each.name.split(".")[: None if each.asname else 1]
                    self._imported[each.asname or path[0]] = (*start, *path)
            elif isinstance(node, DEFINITIONS):
                self._shared.add(node.name)
            elif isinstance(node, ast.Global):
                rebound.update(node.names)
        self._of_the_module = _by_name(_aliases_in(nodes_in(_outside_functions(module.body))))
        everywhere = _aliases_in(nodes_in([module])) if rebound else ()
        for name, chain in (each for each in everywhere if each[0] in rebound):
            self._of_the_module[name].add(chain)
        self._with_state = {each[0] for each in self._imported.values()} - WRITE_ONLY
        self._of_the_code = _by_name(())  # that is in hand
        self._starts, self._effect = cache(self._find_starts), cache(self._find_effect)
        top = nodes_in(each for each in module.body if not isinstance(each, DEFINITIONS))
        self._flat = {
            name: ways for name, ways in _flat_in(module) if len(self._of_the_module[name]) == 1 and name not in rebound
        }
        self._shared |= {each.id for each in top if type(each) is ast.Name} | self._imported.keys()

    def _find_starts(self, root: str, followed: frozenset[str]) -> set[Chain]:
        is_shared = root in self._shared or root == GIVEN or "*" in self._shared
        found = {self._imported.get(root, (root,))} if is_shared else set()
        for aliases in (self._of_the_module, self._of_the_code) if root not in followed and len(followed) < 3 else ():
            for first, *rest in aliases.get(root, ()):
                found.update((*each, *rest) for each in self._starts(first, followed | {root}))
        return found

    def _spellings(self, chain: Chain) -> list[Chain]:
        """The ways to say it that start from something which other code can see."""
        return [each + chain[1:] for each in self._starts(chain[0], frozenset())]

    def of(self, code: Iterable[ast.AST]) -> dict[str, list[str]]:
        """The fields of a `Touches`."""
        return self.of_nodes(nodes_in(code))

    def of_nodes(self, every: list[Any]) -> dict[str, list[str]]:
        found = defaultdict[str, set[str]](set)
        nodes = [each for each in every if type(each) not in _PASSIVE]
        self._of_the_code, handed, stored = _by_name(_aliases_in(nodes)), set[Chain](), set[Chain]()
        self._starts.cache_clear()
        for node in nodes:
            if (kind := type(node)) is ast.Call:
                self._of_call(node, found, handed, stored)
            elif kind not in _PLACES:
                handed.update(map(chain_of, filter(None, _handed_on(node))))
                if kind in _OF_NOTE:
                    self._of_statement(node, found, stored)
            elif type(node.ctx) is not ast.Load and not (
                kind is ast.Subscript and self._sets_a_variable(node.value, node.slice, found)
            ):
                stored.add(chain_of(node))
        spelled = (each for chain in handed for each in self._spellings(chain))
        found["uses"].update(each[-1] for each in spelled if each[0] != GIVEN and each[-1] not in OWN)
        for field, names in (each for chain in stored for each in self._stored(chain)):
            found[field].update(names)
        found["by_methods"] = {name for each in found["methods"] for name in each.split(".")[:-1]} - found["writes"]
        found["writes"] |= found["by_methods"]
        return {field: sorted(found[field] - {"", CALL, ITEM}) for field in FIELDS}

    def _of_call(self, call: ast.Call, found: Found, handed: set[Chain], stored: set[Chain]) -> None:
        called, given = chain_of(call.func), call.args
        self._note_what_it_lends(call, called, found)
        arguments = (*(() if _is_copying(called) else given), *(each.value for each in call.keywords if each.arg))
        for chain in (called, *map(chain_of, arguments)):
            found["uses"].add(chain[-1]) if len(chain) > 1 else handed.add(chain)
        if self._is_a_value(called):
            found["writes"].add(CALLBACK)
        owner, name = call.func.value if type(call.func) is ast.Attribute else None, called[-1]
        if owner and given and name in ("setdefault", "pop") and self._sets_a_variable(owner, given[0], found):
            return
        if given[1:] and name.strip("_") in ("setattr", "delattr"):
            member = (str(given[1].value),) if isinstance(given[1], ast.Constant) else ("__dict__", ITEM)
            stored.add((*chain_of(given[0]), *member))
        elif owner and effects.of_method(DATA, name).writes >= Writes.ITEMS <= self._effect(called).writes:
            self._of_method(called[:-1], name, found)

    def _note_what_it_lends(self, call: ast.Call, called: Chain, found: Found) -> None:
        is_harmless = (
            self._effect(called).writes < Writes.ITEMS or effects.of_method(DATA, called[-1]).writes < Writes.ALL
        )
        if is_harmless or called == ("print",) or any(each[0] in WRITE_ONLY for each in self._spellings(called)):
            return
        values = (*call.args, *(each.value for each in call.keywords))
        for chain in (each for value in values for each in self._spellings(chain_of(value))):
            names = [each for each in chain if each not in (CALL, ITEM)]
            found["lends"].add(f"{called[-1]} {GIVEN if chain[0] == GIVEN and len(names) == 2 else names[-1]}")

    def _of_method(self, owner: Chain, name: str, found: Found) -> None:
        spellings = self._spellings(owner)
        is_named = len(spellings) == 1 and {GIVEN, CALL, ITEM, "", "__dict__", "globals"}.isdisjoint(spellings[0])
        if is_named:
            return found["methods"].add(".".join((*spellings[0], name)))
        for field, names in self._stored((*owner, ITEM)):
            found[field].update(() if field == "libraries" else names)
        return None

    def _of_statement(self, node: ast.AST, found: Found, stored: set[Chain]) -> None:
        match node:
            case ast.Expr(ast.Call(called) | ast.Await(ast.Call(called))):
                if self._effect(chain := chain_of(called)).writes is Writes.ALL:
                    found["libraries"] |= self._packages(chain)
            case ast.Global(names):
                found["binds"].update(names)
            case ast.alias(name, str()):
                found["uses"].add(name)
            case ast.AugAssign(ast.Name(name), ast.Add() | ast.Sub(), amount) if _is_a_number(amount):
                pass  # so no container is changed in place
            case ast.AugAssign(ast.Name(name)) if not self._is_a_literal_row(name):
                stored.add((name, ITEM))

    def _is_a_literal_row(self, variable: str) -> bool:
        """Whether all that it shares with other code is a literal from the top of the file."""
        return all(each[1:] in self._flat.get(each[0], ()) for each in self._spellings((variable,)))

    def _sets_a_variable(self, owner: ast.expr, key: ast.expr, found: Found) -> bool:
        """Notes it, if that is the environment and the key is spelled out."""
        if not (isinstance(key, ast.Constant) and isinstance(key.value, str)):
            return False
        if (chain := chain_of(owner))[-1] != ENVIRON or self._spellings(chain) != [("os", ENVIRON)]:
            return False
        found["writes"].add(variable(key.value))
        found["libraries"].add("os")
        return True

    def _is_a_value(self, called: Chain) -> bool:
        is_a_variable = len(called) == 1 and (called[0] in self._of_the_code or called[0] in self._of_the_module)
        return is_a_variable or called[-1] in (CALL, ITEM)

    def _find_effect(self, called: Chain) -> Effect:
        """Of a call of a library's function, or of a method on what one gives."""
        root, *rest = called
        name = ".".join((*self._imported.get(root, (root,) if root in self._shared else ("builtins", root)), *rest))
        maker, _, method = name.rpartition(f".{CALL}.")
        return effects.of_method(effects.of_function(maker).gives, method) if maker else effects.of_function(name)

    def only_makes(self, call: ast.Call) -> bool:
        effect = self._effect(chain_of(call.func))
        return effect.writes <= Writes.ITERATORS and effect.calls is not Calls.TASKS

    def _stored(self, target: Chain) -> Iterator[tuple[str, Iterable[str]]]:
        for chain in self._spellings(target):
            yield "writes", chain[:-1]
            if chain[0] == GIVEN:
                continue
            if "__dict__" in chain or chain[0] == "globals":
                yield "binds", [chain[chain.index("__dict__") - 1] if "__dict__" in chain else "globals"]
            elif not {CALL, ITEM} & {*chain} and (chain[0] != "self" or "__class__" in chain):
                yield "binds", chain[-1:]
        yield "libraries", self._packages(target)

    def _packages(self, chain: Chain) -> set[str]:
        roots = {each[0] for each in self._spellings(chain) if not _is_a_new_value(each)}
        return roots & self._with_state


def _is_a_number(node: ast.expr) -> bool:
    is_literal = isinstance(node, ast.Constant) and isinstance(node.value, int | float)
    return is_literal or (isinstance(node, ast.BinOp) and isinstance(node.op, ast.Div | ast.FloorDiv))


def _is_a_new_value(chain: Chain) -> bool:
    """It starts with a library's call whose result nothing else holds."""
    effect = effects.of_function(".".join(chain[: chain.index(CALL)])) if CALL in chain else effects.UNKNOWN
    return effect.shares <= Shares.OWN and not effect.uses_module_state

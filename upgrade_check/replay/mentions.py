"""What a function's source names: globals, imports, attributes, and the strings that may be paths."""

import ast
import dis
import os
import re
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, fields
from functools import cache
from pathlib import Path, PurePath
from types import CodeType
from typing import Any, NamedTuple

from structure.common.definitions import FUNCTIONS, code_digest, spelling
from structure.common.hashing import digest
from upgrade_check.model.wiring import ANY_MEMBER, CALLED, HANDED
from upgrade_check.replay.gates import READS_A_PATH

BY_COMPUTED_NAME = {
    "attrgetter",
    "methodcaller",
    "getmembers",
    "vars",
    "dir",
    "globals",
    "__dict__",
    "__getattribute__",
}
PATH_MAKERS = {"Path", "PurePath", "PosixPath", "join", "joinpath", "glob", "rglob"}
PATH_MODULES = {"path", "os", "pathlib", "resources", "glob"}
SAME_PATH = {"str", "fspath", "resolve", "absolute", "abspath", "realpath", "normpath", "as_posix", "format"}
_PLACEHOLDER = re.compile(r"\{[^{}]*\}|%(\(\w+\))?[sdr]")


class Mention(NamedTuple):
    chain: list[str]
    line: int
    is_called: bool
    is_piece: bool  # of a longer path
    is_stored: bool = False
    then_reads: tuple[str, ...] = ()  # the attributes, if no more is done with what `chain()` gives
    given: tuple[ast.expr, ...] = ()  # to the call, or the subscript


class LazyImport(NamedTuple):
    module: str
    level: int
    member: str | None
    binds_package: bool  # as `import a.b` binds `a`
    line: int
    is_optional: bool  # the function catches its failure
    managers: tuple[str, ...]  # the last names of the context managers around it


@dataclass
class Mentions:
    digest: str
    names: list[Mention] = field(default_factory=list)
    imports: dict[str, list[LazyImport]] = field(default_factory=dict)
    attributes: set[str] = field(default_factory=set)
    read_off_self: set[str] = field(default_factory=set)
    texts: list[ast.expr] = field(default_factory=list)  # the longest expressions that build a string or a path
    paths_read: list[ast.expr] = field(default_factory=list)  # the receivers of such methods as `read_text`
    listed_attributes: list[list[str]] = field(default_factory=list)  # globals that list what `getattr` is given
    returns_a_global: bool = False


class _Source(NamedTuple):
    functions: dict[tuple[int, str], list[ast.AST]]
    assigned: dict[str, ast.expr]  # to each name, by the top level
    rebound: set[str]  # declared `global` somewhere, or bound under `if __name__ == ...`


@cache
def source_of(path: str) -> _Source:
    try:
        module = ast.parse(Path(path).read_bytes())
    except (OSError, SyntaxError, ValueError):  # a template's compiled code, say
        module = ast.Module([], [])
    functions, assigned, rebound = defaultdict[tuple[int, str], list[ast.AST]](list), dict[str, ast.expr](), set[str]()
    for node in ast.walk(module):
        if isinstance(node, (*FUNCTIONS, ast.Lambda)):
            first = getattr(node, "decorator_list", None) or [node]
            functions[first[0].lineno, getattr(node, "name", "<lambda>")].append(node)
        elif isinstance(node, ast.Global):
            rebound.update(node.names)
    for node in module.body:
        if isinstance(node, ast.If) and ast.unparse(node.test).startswith("__name__ =="):
            rebound.update(each.id for each in ast.walk(node) if type(each) is ast.Name and type(each.ctx) is ast.Store)
        if isinstance(node, ast.Assign | ast.AnnAssign) and node.value:
            targets = node.targets if isinstance(node, ast.Assign) else [node.target]
            assigned |= {each.id: node.value for each in targets if isinstance(each, ast.Name)}
    return _Source(functions, assigned, rebound)


def _within(code: CodeType) -> Iterator[CodeType]:
    yield code
    for each in code.co_consts:
        if isinstance(each, CodeType):
            yield from _within(each)


def bytecode_digest(code: CodeType) -> str:
    """For code that has no source, as what `exec` and template engines make."""
    constants = [repr(each) for one in _within(code) for each in one.co_consts if not isinstance(each, CodeType)]
    return digest([(each.co_code, each.co_names) for each in _within(code)], constants)


def mentions_of(code: CodeType) -> Mentions:
    return _mentions_in(code.co_filename, code)  # code from two files can be equal


@cache
def _mentions_in(_: str, code: CodeType) -> Mentions:
    loads = (each for one in _within(code) for each in dis.get_instructions(one))
    globals_ = {each.argval for each in loads if each.opname in ("LOAD_GLOBAL", "LOAD_NAME")}
    nodes = source_of(code.co_filename).functions.get((code.co_firstlineno, code.co_name))
    if not nodes:
        attributes = {
            prefix + name for each in _within(code) for name in each.co_names for prefix in ("", HANDED, CALLED)
        }
        names = [Mention([name], code.co_firstlineno, False, False) for name in sorted(globals_)]
        return Mentions(bytecode_digest(code), names, attributes=attributes)
    # Lambdas on one line share their source, so their own code tells them apart.
    found = Mentions(digest(list(map(code_digest, nodes)), len(nodes) > 1 and bytecode_digest(code)))
    for node in nodes:
        reader = _Reader(found, globals_, node)
        body: Any = getattr(node, "body", [])
        for each in body if isinstance(body, list) else [ast.Return(body)]:
            reader.read(each)
    found.names = [each for each in found.names if each.chain[0] in globals_ or each.chain[0] in found.imports]
    return found


def _pieces(node: ast.AST) -> list[ast.expr] | None:
    """The operands of an expression that builds a string or a path."""
    match node:
        case ast.Constant(str()):
            return []
        case ast.JoinedStr(values):
            return [each.value if isinstance(each, ast.FormattedValue) else each for each in values]
        case ast.BinOp(left, ast.Div() | ast.Add() | ast.Mod(), right):
            return [left, right]
        case ast.Attribute(value, "parent") | ast.Subscript(ast.Attribute(value, "parents")):
            return [value]
        case ast.Call(ast.Name(name) | ast.Attribute(attr=name) as called, given) if name in {
            *PATH_MAKERS,
            *SAME_PATH,
            "dirname",
            "with_name",
            "files",
        }:
            is_method = isinstance(called, ast.Attribute) and PATH_MODULES.isdisjoint(spelling(called.value)[-1:])
            return [called.value, *given] if isinstance(called, ast.Attribute) and is_method else given
    return None


def pattern_of(node: ast.expr, look_up: Callable[[list[str]], object]) -> str:
    """What the expression gives, with `*` for what only a run can tell."""
    pieces = _pieces(node)
    if pieces is None:
        value = look_up(chain) if (chain := spelling(node)) else None
        return _PLACEHOLDER.sub("*", str(value)) if type(value) is str or issubclass(type(value), PurePath) else "*"
    texts = [pattern_of(each, look_up) for each in pieces] or ["*"]
    name = "".join(spelling(node, through_calls=True)[-1:]) or getattr(getattr(node, "func", node), "attr", "")
    match node:
        case ast.Constant(str(text)):
            return _PLACEHOLDER.sub("*", text)
        case ast.JoinedStr() | ast.BinOp(op=ast.Add()):
            return "".join(texts)
        case ast.Subscript(slice=ast.Constant(int(up))):
            return texts[0] + "/.." * (up + 1) if "*" not in texts[0] else "*"
        case ast.BinOp(op=ast.Div()):
            return "/".join(texts)
    if name in ("parent", "dirname", "with_name"):
        return os.path.join(os.path.dirname(texts[0]) or "*", *texts[1:])
    if name in PATH_MAKERS:
        return ("/*" if name == "rglob" else "/").join(texts)
    return texts[0].replace(".", "/") if name == "files" else texts[0]


def _opening_text(name: ast.expr) -> str:
    match name:
        case ast.JoinedStr([first, *_]) | ast.BinOp(first, ast.Add()):
            return _opening_text(first)
        case ast.Constant(str(text)):
            return text
    return ""


def names_in(listed: object) -> list[str]:
    """The attributes that `getattr` is given from a global. A record's fields are compared wherever it is held."""
    if type(listed) is tuple and all(type(each) is str for each in listed):
        return list(listed)
    return [] if listed is fields else [ANY_MEMBER]


class _Reader:
    def __init__(self, found: Mentions, globals_: set[str], function: ast.AST) -> None:
        self._found, self._globals, self._function = found, globals_, function
        self._around: list[ast.AST] = []

    def read(self, node: ast.AST, *, is_called: bool = False, is_piece: bool = False) -> None:
        found = self._found
        if isinstance(node, ast.Import | ast.ImportFrom):
            return self._import(node)
        if isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant):
            return None
        pieces = _pieces(node)
        if pieces is not None and not is_piece and isinstance(node, ast.expr):
            found.texts.append(node)
        if isinstance(node, ast.Attribute) and node.attr in READS_A_PATH and is_called:
            found.paths_read.append(node.value)
        if isinstance(node, ast.Name | ast.Attribute) and (chain := spelling(node)):
            if chain[0] not in self._globals:
                self._note_attributes(chain[1:], is_called)
                found.read_off_self.update(each for each in chain[1:2] if chain[0] == "self")
            is_stored = not isinstance(node.ctx, ast.Load)
            then_reads = self._read_off_the_result() if is_called else ()
            given = self._given_to(node)
            return found.names.append(Mention(chain, node.lineno, is_called, is_piece, is_stored, then_reads, given))
        if isinstance(node, ast.Attribute):
            self._note_attributes([node.attr], is_called)
        elif isinstance(node, ast.Call) and spelling(node.func) in (["getattr"], ["hasattr"]) and node.args[1:]:
            self._note_computed(*node.args[:2])
        elif isinstance(node, ast.MatchClass):
            self._note_attributes(node.kwd_attrs, False)
        elif isinstance(node, ast.Return) and node.value:
            called = spelling(node.value.func)[-1:] if isinstance(node.value, ast.Call) else None
            is_part = called in (None, ["get"], ["setdefault"])
            found.returns_a_global |= is_part and bool(self._globals & {*spelling(node.value, through_calls=True)[:1]})
        self._around.append(node)
        for child in ast.iter_child_nodes(node):
            if child is not getattr(node, "annotation", None) and child is not getattr(node, "returns", None):
                is_operand = child in (pieces or ()) or (is_piece and isinstance(node, ast.FormattedValue))
                is_way_to_one = pieces is not None and isinstance(child, ast.FormattedValue | ast.Attribute)
                self.read(child, is_called=child is getattr(node, "func", None), is_piece=is_operand or is_way_to_one)
        self._around.pop()
        return None

    def _given_to(self, node: ast.expr) -> tuple[ast.expr, ...]:
        match self._around[-1:]:
            case [ast.Call(called, arguments, keywords)] if called is node:
                return *arguments, *(each.value for each in keywords)
            case [ast.Subscript(owner, key)] if owner is node:
                return (key,)
        return ()

    def _read_off_the_result(self) -> tuple[str, ...]:
        match self._around[-2:]:
            case [ast.Attribute(attr=name, ctx=ast.Load()), ast.Call(args=[], keywords=[])]:
                return (name,)
            case [ast.Assign([ast.Name() as held]) | ast.AnnAssign(ast.Name() as held), ast.Call(args=[], keywords=[])]:
                return self._read_off(held)
        return ()

    def _read_off(self, held: ast.Name) -> tuple[str, ...]:
        nodes = list(ast.walk(self._function))
        reads = (each for each in nodes if isinstance(each, ast.Attribute) and isinstance(each.ctx, ast.Load))
        names = tuple(each.attr for each in reads if spelling(each.value) == [held.id])
        spelled = [getattr(each, "id", "") for each in nodes]
        is_shared = any(isinstance(each, ast.Global | ast.Nonlocal | ast.ClassDef) for each in nodes)
        return (
            ()
            if is_shared or {"locals", "vars", "eval"} & {*spelled} or spelled.count(held.id) > len(names) + 1
            else names
        )

    def _note_computed(self, owner: ast.expr, name: ast.expr) -> None:
        loops = (loop for each in self._around[::-1] for loop in getattr(each, "generators", [])[::-1])
        is_direct = not any(isinstance(each, (*FUNCTIONS, ast.Lambda)) for each in self._around)
        variable = spelling(name)[:1]
        loop = next((each for each in loops if variable in map(spelling, ast.walk(each.target))), None)
        source = loop.iter if loop and is_direct and isinstance(loop.target, ast.Name) else name
        match name, source:
            case ast.Constant(text), _:
                self._note_attributes([str(text)], False)
                self._note_attributes([str(text)], True)
            case _ if "_" in (start := _opening_text(name)):
                self._note_attributes([with_its_start(start)[-1]], False)
            case ast.Name(), _ if source is not name and self._globals.intersection(spelling(source)[:1]):
                self._found.listed_attributes.append(spelling(source))
            case ast.Attribute(ast.Name(), "name"), ast.Call(lister, [ast.Name(record)]) if spelling(owner) == [
                record
            ] and self._globals & {*spelling(lister)[:1]}:
                self._found.listed_attributes.append(spelling(lister))
            case _:
                self._note_attributes([ANY_MEMBER], False)

    def _note_attributes(self, names: list[str], is_called: bool) -> None:
        self._found.attributes |= granted_by(names, is_called)

    def _import(self, node: ast.Import | ast.ImportFrom) -> None:
        is_optional = any(isinstance(each, ast.Try) and each.handlers for each in self._around)
        items = (item for each in self._around if isinstance(each, ast.With) for item in each.items)
        managers = tuple(name for each in items for name in spelling(each.context_expr, through_calls=True)[-1:])
        for alias in node.names:
            if isinstance(node, ast.ImportFrom):
                wanted = LazyImport(
                    node.module or "", node.level, alias.name, False, node.lineno, is_optional, managers
                )
            else:
                wanted = LazyImport(alias.name, 0, None, not alias.asname, node.lineno, is_optional, managers)
            self._found.imports.setdefault(alias.asname or alias.name.partition(".")[0], []).append(wanted)


def granted_by(attributes: list[str], is_called: bool) -> set[str]:
    """The gates that reading these, one off the other, opens."""
    uses = [(CALLED if is_called else HANDED) + each for each in attributes[-1:]]
    return {*attributes, *uses, *[ANY_MEMBER] * bool(BY_COMPUTED_NAME.intersection(attributes))}


def with_its_start(name: str) -> list[str]:
    """The gates that a computed name opens if it begins with some of this one's words."""
    return [f"{name[: index + 1]}*" for index, each in enumerate(name) if each == "_"]

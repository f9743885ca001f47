"""One Python file's entry in the inventory, from `ast`."""

import ast
import copy
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from itertools import repeat
from typing import Any

from structure.common.definitions import (
    DEFINITIONS,
    FUNCTIONS,
    code_digest,
    metadata_digest,
    nodes_in,
    spelling,
    statements_in,
)
from structure.common.hashing import digest
from structure.engines import IMPORT_WRAPPERS, from_every_table
from structure.source.newer_syntax import parse
from structure.source.touches import Toucher

# Decorators that make something, and change nothing that exists.
INERT = {
    *("wraps", "contextmanager", "dataclass", "cache", "lru_cache"),
    *("staticmethod", "classmethod", "abstractmethod", "property", "setter", "cached_property"),
    *("overload", "override", "final", "asynccontextmanager", "field_validator", "model_validator", "computed_field"),
    *(name.rpartition(".")[2] for name in from_every_table(lambda table: table.decorators)),
    *from_every_table(lambda table: filter(None, [table.validator_mark])),
}
ROUTES = {"get", "post", "put", "patch", "delete", "route", "websocket"}
# Deriving from anything else may register the class.
INERT_BASES = {
    "Enum",
    "IntEnum",
    "StrEnum",
    "str",
    "int",
    "BaseModel",
    "NamedTuple",
    "TypedDict",
    "Protocol",
    "Generic",
}
REGISTERS = {
    name.rpartition(".")[2]
    for name in from_every_table(lambda table: (name for name, role in table.decorators.items() if role != "neutral"))
}
TOP_LEVEL, MAIN = "", "__main__"  # in the place of a function's name
CALLED_LATER, PLAIN_LISTS = "#called later", "#plain lists"  # likewise, for the names of such definitions and lists
LONGEST_FILE_NAME = 100


def _last_name(node: ast.expr) -> str:
    return "".join(spelling(node, through_calls=True)[-1:])


def _wraps_imports(block: ast.With) -> bool:
    return all(_last_name(each.context_expr).startswith(IMPORT_WRAPPERS) for each in block.items)


def _imports_in(node: ast.AST) -> list[ast.Import | ast.ImportFrom]:
    found = (each for each in statements_in([node]) if isinstance(each, ast.Import | ast.ImportFrom))
    return sorted(found, key=lambda each: each.lineno)


def _names_imported(module: ast.Module) -> list[str]:
    return list(dict.fromkeys(name for each in _imports_in(module) for name in _imported(each)))


def _statements(block: list[ast.stmt]) -> Iterator[ast.stmt]:
    for each in block:
        if isinstance(each, ast.With) and _wraps_imports(each):
            yield from _statements(each.body)
        elif isinstance(each, ast.If) and _last_name(each.test) == "TYPE_CHECKING":
            yield from _statements(each.orelse)
        elif not isinstance(each, ast.Pass) and not (
            isinstance(each, ast.Expr) and isinstance(each.value, ast.Constant)
        ):
            yield each


def _is_inert(node: ast.AST, calls: Toucher) -> bool:
    """Whether running it does no more than bind names."""
    if isinstance(node, DEFINITIONS):
        if any(_last_name(each) not in INERT | ROUTES for each in node.decorator_list):
            return False
        if isinstance(node, ast.ClassDef):
            bases = set(map(_last_name, node.bases)) - INERT_BASES
            is_plain = not node.keywords and all(each.endswith(("Error", "Exception")) for each in bases)
            return is_plain and all(_is_inert(each, calls) for each in _statements(node.body))
        return bool({_last_name(each) for each in node.decorator_list} & ROUTES) or _is_inert(node.args, calls)
    if isinstance(node, ast.stmt) and not isinstance(node, ast.Assign | ast.AnnAssign | ast.Import | ast.ImportFrom):
        return False
    if isinstance(node, ast.Call) and not calls.only_makes(node) and spelling(node.func)[:1] != ["UpgradeCheck"]:
        return False
    if isinstance(node, ast.Attribute | ast.Subscript) and not isinstance(node.ctx, ast.Load):
        return False
    return isinstance(node, ast.Lambda) or all(_is_inert(each, calls) for each in ast.iter_child_nodes(node))


def _bound_by(statement: ast.stmt) -> Iterator[tuple[str, str]]:
    """Each name with a digest of what it gets. That of a function is kept apart from its body's."""
    if isinstance(statement, ast.Import | ast.ImportFrom):
        for alias, name in zip(statement.names, _imported(statement), strict=True):
            yield alias.asname or alias.name.partition(".")[0], "." * getattr(statement, "level", 0) + name
    elif isinstance(statement, DEFINITIONS):
        yield statement.name, code_digest(statement, with_bodies=False)
    elif names := _stored_by(statement):
        yield from zip(names, repeat(code_digest(statement)))


def _stored_by(statement: ast.stmt) -> list[str]:
    return [each.id for each in nodes_in([statement]) if type(each) is ast.Name and type(each.ctx) is ast.Store]


def _imported(statement: ast.Import | ast.ImportFrom) -> list[str]:
    prefix = [statement.module] if isinstance(statement, ast.ImportFrom) and statement.module else []
    return [".".join([*prefix, each.name]) for each in statement.names]


def _definitions(nodes: list[ast.AST], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for node in nodes:
        if isinstance(node, DEFINITIONS):
            yield prefix + node.name, node
        if not isinstance(node, (*FUNCTIONS, ast.expr, ast.alias)):
            inside = f"{prefix}{node.name}." if isinstance(node, ast.ClassDef) else prefix
            yield from _definitions(list(ast.iter_child_nodes(node)), inside)


def _mentions(nodes: Iterable[ast.AST]) -> set[str]:
    """Names, and after a quotation mark, the last part of each string that could be a path."""
    found = set()
    for node in nodes_in(nodes):
        if isinstance(node, ast.Name | ast.Attribute):
            found.add(node.id if isinstance(node, ast.Name) else node.attr)
        elif isinstance(node, ast.Constant) and isinstance(node.value, str) and len(node.value) < LONGEST_FILE_NAME:
            found.add("'" + node.value.rpartition("/")[2].encode(errors="replace").decode())
    return found


def _mentioned_by_function(function: Any, calls: Toucher) -> set[str]:
    """A constructor does not read a field by filling it in."""
    if function.name != "__init__":
        return _mentions([function])
    body = (each.value if _field_filled_by(each, calls) else each for each in function.body)
    return _mentions([function.args, *function.decorator_list, *body])


def _mentioned_by_annotations(definition: Any) -> set[str]:
    annotated = definition.body if isinstance(definition, ast.ClassDef) else [*nodes_in([definition.args]), definition]
    found = (getattr(each, "annotation", None) or getattr(each, "returns", None) for each in annotated)
    return {name for each in filter(None, found) for name in re.findall(r"\w+", ast.unparse(each))}  # quoted ones too


def _run_by_defining(statement: ast.stmt) -> list[ast.AST]:
    """What a statement evaluates. A decorator or a base is handed the definition, and so mentions its name."""
    if not isinstance(statement, DEFINITIONS):
        return [statement]
    decorators = [each for each in statement.decorator_list if _last_name(each) not in INERT | ROUTES]
    own: list[ast.AST] = [*decorators, *[ast.Name(statement.name, ast.Load())] * bool(decorators)]
    if not isinstance(statement, ast.ClassDef):
        return [*own, *statement.args.defaults, *filter(None, statement.args.kw_defaults)]
    inside = [node for each in _statements(statement.body) for node in _run_by_defining(each)]
    return [*own, ast.Constant(statement.name), *statement.bases, *statement.keywords, *inside]


def _members(of: ast.ClassDef, calls: Toucher) -> Iterator[tuple[str, str]]:
    """Its plain methods, the fields that its constructor only fills in, and under its own name all the rest."""
    rest = copy.copy(of)
    rest.body = []
    for node in _statements(of.body):
        if isinstance(node, FUNCTIONS) and node.name == "__init__":
            statements, node = _statements(node.body), copy.copy(node)
            node.body = [ast.Pass()]
            for each in statements:
                if field := _field_filled_by(each, calls):
                    yield f"{of.name}.{field}", code_digest(each)
                else:
                    node.body.append(each)
            yield of.name, code_digest(node)
        elif isinstance(node, FUNCTIONS) and not node.decorator_list and not node.name.endswith("__"):
            yield f"{of.name}.{node.name}", code_digest(node, with_bodies=False)
        else:
            rest.body.append(node)
    yield of.name, code_digest(rest, with_bodies=False)


def _field_filled_by(statement: ast.stmt, calls: Toucher) -> str | None:
    match statement:
        case ast.Assign([ast.Attribute(ast.Name("self"), name)], value) | ast.AnnAssign(
            ast.Attribute(ast.Name("self"), name), _, value
        ):
            return name if value and _is_inert(value, calls) else None
    return None


def _is_main_guard(statement: ast.stmt) -> bool:
    return (
        isinstance(statement, ast.If)
        and _mentions([statement.test]) == {"__name__", f"'{MAIN}"}
        and not statement.orelse
    )


def _only_decorating(code: list[ast.AST]) -> list[str]:
    functions = [each for each in code if isinstance(each, FUNCTIONS) and each.decorator_list]
    inside = _mentions([part for each in functions for part in (each.args, *each.body)])
    return sorted({_last_name(one) for each in functions for one in each.decorator_list} - inside)


class _File:
    def __init__(self, module: ast.Module) -> None:
        self._module = module
        statements, self._calls = list(_statements(module.body)), Toucher(module)
        self.main = [each for each in statements if _is_main_guard(each)]
        self.top = [each for each in statements if not _is_main_guard(each)]
        acting = (each for each in self.top if not _is_inert(each, self._calls))
        self.effects = [node for each in acting for node in _run_by_defining(each)]
        self.definitions = list(_definitions([module]))
        self.imports = _imports_in(module)
        wrappers = (each for each in module.body if isinstance(each, ast.With) and _wraps_imports(each))
        self.wrapped = [each for block in wrappers for each in _imports_in(block)]

    def parts(self) -> dict[str, Any]:
        bindings, functions, metadata, members = (defaultdict[str, list[str]](list) for _ in range(4))
        for statement in self.top:
            for name, value in _members(statement, self._calls) if isinstance(statement, ast.ClassDef) else ():
                members[name].append(value)
            for name, value in _bound_by(statement):
                bindings[name].append(value)
        for name, node in self.definitions:
            metadata[name].append(metadata_digest(node))
            if isinstance(node, FUNCTIONS):
                functions[name].append(code_digest(node))
        for each in self.main:
            functions[MAIN].append(code_digest(each))
        return {
            "functions": _digests(functions),
            "bindings": _digests(bindings),
            "effects": digest([code_digest(each, with_bodies=False) for each in self.effects]) if self.effects else "",
            "faces": _digests(metadata),
            "members": _digests(members),
            "imports": _names_imported(self._module),
            "wrapped": sorted({name for each in self.wrapped for name in _imported(each)}),
            "touches": self._touches(),
        }

    def _touches(self) -> dict[str, dict[str, list[str]]]:
        """What each part can change. Workflows and steps are left out, since only the engine runs them."""
        code = defaultdict[str, list[ast.AST]](list, {TOP_LEVEL: [*self.effects], MAIN: [*self.main]})
        registered = {name for name, node in self.definitions if {*map(_last_name, node.decorator_list)} & REGISTERS}
        for name, node in self.definitions:
            if isinstance(node, FUNCTIONS) and not {name, name.partition(".")[0]} & registered:
                code[name].append(node)
        for statement in (each for each in self.top if isinstance(each, ast.Assign | ast.AnnAssign)):
            for name in _stored_by(statement):
                code[f"={name}"].append(statement)
        for alias in (each for statement in self.imports for each in statement.names if each.asname):
            code[f"={alias.asname}"].append(alias)
        return {name: self._calls.of(each) | {"decorators": _only_decorating(each)} for name, each in code.items()}

    def readers(self) -> dict[str, set[str]]:
        found = defaultdict[str, set[str]](set, {TOP_LEVEL: _mentions(self.effects), MAIN: _mentions(self.main)})
        for name, node in self.definitions:
            found[name] |= _mentioned_by_function(node, self._calls) if isinstance(node, FUNCTIONS) else set()
            found[f":{name}"] |= _mentioned_by_annotations(node)
        for statement in self.top:
            if isinstance(statement, ast.Import | ast.ImportFrom):
                for name, value in _bound_by(statement):
                    found[f"={name}"].add(value.rpartition(".")[2])
                continue
            names = [statement.name] if isinstance(statement, DEFINITIONS) else _stored_by(statement)
            mentioned = _mentions(_run_by_defining(statement) if names else ())
            for name in names:
                found[f"={name}"] |= mentioned
            is_a_list = isinstance(getattr(statement, "value", None), ast.List | ast.Tuple)
            if is_a_list and _is_inert(statement, self._calls):
                found[PLAIN_LISTS] |= {*names}
        found[CALLED_LATER] = {
            name for name, node in self.definitions if {*map(_last_name, node.decorator_list)} & (REGISTERS | ROUTES)
        }
        return dict(found)


def _digests(parts: dict[str, list[str]]) -> dict[str, str]:
    return {name: digest(each)[:12] for name, each in parts.items()}


def _read(content: bytes, how: Callable[[ast.Module], dict[str, Any]]) -> dict[str, Any]:
    try:
        return how(parse(content))
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return {}


def parts_of(content: bytes) -> dict[str, Any]:
    """The fields of a `File`. There are none if this Python cannot parse it."""
    return _read(content, lambda module: _File(module).parts())


def imports_of(content: bytes) -> list[str]:
    """That one field, for a tenth of the cost."""
    return list(_read(content, lambda module: dict.fromkeys(_names_imported(module))))


def readers_in(content: bytes) -> dict[str, set[str]]:
    """The names in each function, the top level, each binding (`=name`) and each one's annotations (`:name`)."""
    return _read(content, lambda module: _File(module).readers())

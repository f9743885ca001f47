"""Statements that set a library's state: the environment, decimal's context, a patched function."""

from collections import defaultdict
from collections.abc import Callable
from functools import cache

from structure.engines import from_every_table
from structure.names.registry import Registry
from structure.names.scopes import External, Function, Local, Scope, Value
from structure.syntax.node_types import Node
from structure.syntax.nodes import MUTATOR, argument, last_name
from structure.writes.search import WriteSite, nodes_in

ENVIRONMENT = "os.environ"
READ_THROUGH = {"os.getenv": ENVIRONMENT, "pydantic_settings": ENVIRONMENT}
ALWAYS_READ = ("builtins", "decimal")  # any code, or any payload, may depend on them
NEVER_READ = (
    "asyncio",
    "logging",
    "loguru",
    "structlog",
    "sys",
    "warnings",
    *from_every_table(lambda table: [table.package]),
)
STEERING = (ENVIRONMENT, "decimal", "locale", "numpy", "random")
HANDLES = {"decimal.getcontext": "decimal", ENVIRONMENT: ENVIRONMENT}  # kept in a variable, it is still the library's


def library_of(external: str) -> str:
    if external.startswith(ENVIRONMENT):
        return ENVIRONMENT
    package = external.partition(".")[0]
    return READ_THROUGH.get(external) or READ_THROUGH.get(package, package)


class LibraryWrites:
    def __init__(self, registry: Registry) -> None:
        self._registry = registry
        self._names, self._types = self._registry.names, self._registry.types
        self._files = cache(self._may_write)
        self.writes = cache(self._writes)

    def setting(self, library: str, is_read: Callable[[str | None], bool]) -> list[tuple[str, str | None]]:
        """Each file that sets its state, with the variable, where that is just one of the environment's."""
        return [
            (path, variable)
            for path in self._files(library)
            for variable in self.writes(library, path)
            if is_read(variable)
        ]

    def _writes(self, library: str, path: str) -> dict[str | None, list[WriteSite]]:
        found = defaultdict(list)
        for site in nodes_in(self._names.module(path)):
            target = _written(site.reference)
            if target and _counts(site, library) and self._library(target, site.scope) == library:
                found[_key(site.reference) if library == ENVIRONMENT else None].append(site)
        return found

    def set_by(self, function: Function) -> set[str]:
        """The libraries whose state it sets as it runs, of those whose state decides what later calls return."""
        targets = filter(None, map(_written, function.nodes))
        return {library for each in targets if (library := self._library(each, function)) in STEERING}

    def _may_write(self, library: str) -> list[str]:
        index, name = self._names.index, library.rpartition(".")[2]
        return [] if library in NEVER_READ else index.mentioning(name, "written")

    def _library(self, target: Node, scope: Scope) -> str:
        found = self._names.meaning(target, scope)
        if isinstance(found, Local | Value):
            held = self._types.type_of(target, scope)
            return HANDLES.get(held.of.name, "") if held else ""
        if found is None and target["kind"] in ("Attribute", "Subscript", "Call"):
            return self._library(target.get("func") or target["value"], scope)
        return library_of(found.name) if isinstance(found, External) else ""


def _written(node: Node) -> Node | None:
    if node["kind"] == "Call" and MUTATOR.match(last_name(node["func"])):
        setter: Node = argument(node, 0, None) or node if last_name(node["func"]) == "setattr" else node["func"]
        return setter
    return node if "store" in node else None


def _counts(site: WriteSite, library: str) -> bool:
    """In most libraries, a call named like a setter builds or reports something, unless it stands alone at import."""
    stands_alone = site.part["kind"] == "Expr" and site.part["value"] is site.reference
    is_patch = "store" in site.reference or last_name(site.reference["func"]) == "setattr"
    return is_patch or library in STEERING or (stands_alone and not site.scope.parent)


def _key(write: Node) -> str | None:
    given = write["slice"][0]["index"].get("value") if "slice" in write else argument(write, 0, None)
    return given.get("text") if given else None

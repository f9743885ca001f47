"""Statements that set a library's state: the environment, decimal's context, a patched function."""

import re
from collections.abc import Iterator
from functools import cache

from structure.inference import Type
from structure.nodes import Node, is_main_guard, last_name, walk
from structure.outline import MUTATORS
from structure.registrations import Registry
from structure.scopes import External, Function, Local, Scope

ENVIRONMENT = "os.environ"
READ_THROUGH = {"os.getenv": ENVIRONMENT, "pydantic_settings": ENVIRONMENT}
ALWAYS_READ = ("builtins", "decimal")  # any code, or any payload, may depend on them
NEVER_READ = ("asyncio", "dbos", "logging", "loguru", "structlog", "sys", "temporalio", "warnings")
STEERING = (ENVIRONMENT, "decimal", "locale", "numpy", "random")
_SETTER = re.compile(rf"(?:{MUTATORS}|seed)$")
_TOP_LEVEL_WRITE = re.compile(r"\n(?: {4})?([A-Za-z]\w*+)([.(\[].*)")


def library_of(external: str) -> str:
    if external.startswith(ENVIRONMENT):
        return ENVIRONMENT
    package = external.partition(".")[0]
    return READ_THROUGH.get(external) or READ_THROUGH.get(package, package)


class Ambient:
    def __init__(self, registry: Registry) -> None:
        self._registry = registry
        self.writes = cache(self._writes)

    def _writes(self, library: str) -> list[tuple[Node, Scope, str | None]]:
        """Each with the variable that it sets, if it sets just one of the environment's."""
        tree, name = self._registry.tree, library.rpartition(".")[2]
        if library in NEVER_READ:
            return []
        paths = [path for path in tree.mentioning(name, "at_import") if self._may_write(path, library)]
        return [
            (part if is_main_guard(statement) else statement, module, key if library == ENVIRONMENT else None)
            for module in self._registry.modules_at(paths)
            for statement in module.statements
            for part, target, key in _written(statement)
            if self._library(target, module) == library
        ]

    def set_by(self, function: Function) -> set[str]:
        """The libraries whose state it sets as it runs, of those whose state decides what later calls return."""
        targets = (target for statement in function.statements for _, target, _ in _written(statement))
        return {library for each in targets if (library := self._library(each, function)) in STEERING}

    def _may_write(self, path: str, library: str) -> bool:
        """Judged from the file's lines, so that few files need parsing."""
        text, package = "\n" + self._registry.tree.text(path), library.partition(".")[0]
        names = {
            package,
            *" ".join(re.findall(rf"\n(?:from|import) {package}\b(.*)", text)).replace(",", " ").split(),
        }
        return any(
            name in names and re.search(rf"[^=!<>]=[^=]|{MUTATORS}\(|seed\(", name + rest)
            for name, rest in _TOP_LEVEL_WRITE.findall(text)
        )

    def _library(self, target: Node, scope: Scope) -> str:
        found = self._registry.meaning(target, scope)
        if isinstance(found, Local) and self._registry.type_of(target, scope) == Type(External("decimal.getcontext")):
            return "decimal"
        if found is None and target["kind"] in ("Attribute", "Subscript", "Call"):
            return self._library(target.get("func") or target["value"], scope)
        return library_of(found.name) if isinstance(found, External) else ""


def _written(statement: Node) -> Iterator[tuple[Node, Node, str | None]]:
    """Each simple statement that writes, with its target and the constant key that it writes, if any."""
    for part in walk(statement, into_scopes=False):
        if part["kind"] == "Expr" and _SETTER.match(last_name((call := part["value"]).get("func", {}))):
            yield part, call["func"], next((each["value"].get("text") for each in call.get("args", [])), None)
        for target in part.get("targets") or [part.get("target", {})]:
            if target.get("store"):
                keys = [each.get("text") for each in walk(target.get("slice", [])) if each["kind"] in ("Const", "Name")]
                yield part, target, keys[0] if len(keys) == 1 else None

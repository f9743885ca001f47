"""Statements that set a library's state at import: the environment, decimal's context, a patched function."""

import re
from collections.abc import Iterator
from functools import cache

from structure.nodes import Node, is_main_guard, last_name, walk
from structure.outline import MUTATORS
from structure.registrations import Registry
from structure.scopes import External, Scope

ENVIRONMENT = "os.environ"
READ_THROUGH = {"os.getenv": ENVIRONMENT, "pydantic_settings": ENVIRONMENT}
ALWAYS_READ = ("builtins", "decimal")  # any code, or any payload, may depend on them
NEVER_READ = ("asyncio", "dbos", "logging", "loguru", "structlog", "sys", "temporalio", "warnings")
_SETTER = re.compile(rf"(?:{MUTATORS}|seed)$")
_TOP_LEVEL_WRITE = re.compile(r"(?m)^(?: {4})?([A-Za-z]\w*)[.(\[].*")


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
            if isinstance(found := self._root(target, module), External) and library_of(found.name) == library
        ]

    def _may_write(self, path: str, library: str) -> bool:
        """Judged from the file's lines, so that few files need parsing."""
        text, package = self._registry.tree.text(path), library.partition(".")[0]
        names = {
            package,
            *" ".join(re.findall(rf"(?m)^(?:from|import) {package}\b(.*)", text)).replace(",", " ").split(),
        }
        return any(
            line[1] in names and re.search(rf"[^=!<>]=[^=]|{MUTATORS}\(|seed\(", line[0])
            for line in _TOP_LEVEL_WRITE.finditer(text)
        )

    def _root(self, node: Node, module: Scope) -> object:
        while (found := self._registry.meaning(node, module)) is None and node["kind"] in (
            "Attribute",
            "Subscript",
            "Call",
        ):
            node = node.get("func") or node["value"]
        return found


def _written(statement: Node) -> Iterator[tuple[Node, Node, str | None]]:
    """Each simple statement that writes, with its target and the constant key that it writes, if any."""
    for part in walk(statement, into_scopes=False):
        if part["kind"] == "Expr" and _SETTER.match(last_name((call := part["value"]).get("func", {}))):
            yield part, call["func"], next((each["value"].get("text") for each in call.get("args", [])), None)
        for target in part.get("targets") or [part.get("target", {})]:
            if target.get("store"):
                keys = [each.get("text") for each in walk(target.get("slice", [])) if each["kind"] in ("Const", "Name")]
                yield part, target, keys[0] if len(keys) == 1 else None

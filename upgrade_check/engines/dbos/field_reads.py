"""Where the application may read a field that its stored objects lack."""

import ast
import re
import sys
from collections import Counter
from collections.abc import Iterator
from functools import cache
from pathlib import Path

from upgrade_check.replay.first_party import FirstParty

Function = ast.FunctionDef | ast.AsyncFunctionDef
WITH_A_BODY = {"post", "put", "patch"}  # a web framework makes the instance that such a route is given


class FieldReads:
    def __init__(self, first_party: FirstParty) -> None:
        self._first_party = first_party
        self.are_anywhere, self.of_a_module = cache(self._are_anywhere), cache(self._of_a_module)

    def _are_anywhere(self, owner: str, field: str) -> bool:
        """Each mention counts, except on an instance that the same function has just made or been sent."""
        mention = re.compile(rf"""[.'"]{re.escape(field)}\b""")
        texts = (each for each in self._first_party.texts() if mention.search(each))
        return any(len(mention.findall(each)) > sum(self._on_new_instances(each, owner, field)) for each in texts)

    def _on_new_instances(self, text: str, owner: str, field: str) -> Iterator[int]:
        """A key that is spelled as the field is, and has it as its value, is a second mention."""
        for function in (each for each in ast.parse(text.removeprefix("\ufeff")).body if isinstance(each, Function)):
            nodes = list(ast.walk(function))
            binders = Counter(name for each in nodes if (name := _bound_by(each)))
            made = (
                each.targets[0]
                for each in nodes
                if isinstance(each, ast.Assign) and _makes(each.value, owner, function)
            )
            sent = [each.arg for each in _annotated(function, owner) if self._is_only_a_route(function)]
            reads = {f"{name}.{field}" for name in (*map(ast.unparse, made), *sent) if binders[name] == 1}
            rows = (
                row for each in nodes if isinstance(each, ast.Dict) for row in zip(each.keys, each.values, strict=True)
            )
            yield sum(isinstance(each, ast.Attribute) and ast.unparse(each) in reads for each in nodes)
            yield sum(getattr(key, "value", None) == field and ast.unparse(value) in reads for key, value in rows)

    def _is_only_a_route(self, function: Function) -> bool:
        marks = [getattr(getattr(each, "func", None), "attr", "") for each in function.decorator_list]
        named = re.compile(rf"(?<![/\w]){function.name}\b").findall
        return (
            bool(marks)
            and WITH_A_BODY.issuperset(marks)
            and sum(len(named(each)) for each in self._first_party.texts()) == 1
        )

    def _of_a_module(self, field: str, module: str | None) -> tuple[tuple[str, int], ...]:
        """The file and first line of each statement there that names it."""
        path = getattr(sys.modules.get(module or ""), "__file__", None)
        if not (path and (file := self._first_party.relative(path))):
            return ()
        statements = (each for each in ast.walk(ast.parse(Path(path).read_bytes())) if isinstance(each, ast.stmt))
        return tuple((file, each.lineno) for each in statements if field in _spelled_by(each))


def _bound_by(node: ast.AST) -> str | None:
    if isinstance(node, ast.Name):
        return None if isinstance(node.ctx, ast.Load) else node.id
    return node.arg if isinstance(node, ast.arg) else getattr(node, "name", None)


def _annotated(function: Function, kind: str) -> list[ast.arg]:
    return [each for each in function.args.args if each.annotation and ast.unparse(each.annotation) == kind]


def _makes(value: ast.expr, owner: str, function: Function) -> bool:
    """`model_validate` hands an instance back as it is."""
    of_a_dict = (f"{owner}.model_validate({each.arg})" for each in _annotated(function, "dict"))
    maker = ast.unparse(value.func) if isinstance(value, ast.Call) else ""
    return maker in (owner, f"{owner}.model_validate_json") or ast.unparse(value) in of_a_dict


def _spelled_by(statement: ast.stmt) -> set[object]:
    """The attributes and texts, less those of the statements inside it."""
    parts = (each for each in ast.iter_child_nodes(statement) if isinstance(each, ast.expr | ast.withitem))
    return {getattr(one, "attr", None) or getattr(one, "value", None) for each in parts for one in ast.walk(each)}

"""Lowers `match` to an `if`."""

from abc import ABC
from collections.abc import Callable
from functools import partial, reduce
from typing import NamedTuple

from structure import ir
from structure.common.hashing import digest
from structure.lowering.expressions import Expressions
from structure.names.classes import has_fields
from structure.names.scopes import Class
from structure.syntax.node_types import Node
from structure.syntax.nodes import fields, is_reference, last_name, walk

COMPARED_BY = {"MatchValue": "Equal", "MatchSingleton": "Is"}


class Pattern(NamedTuple):
    tests: list[ir.Expr]
    captures: list[ir.Assign]  # which happen once all the tests have passed

    @property
    def test(self) -> ir.Expr:
        return reduce(partial(ir.Either, "and"), self.tests) if self.tests else ir.literal(True)


class Patterns(Expressions, ABC):
    def _match(self, node: Node) -> list[ir.Stmt]:
        with self.temporary() as subject:
            branches = tuple(self._case(each, subject) for each in node["cases"])
        value = self.expression(fields(node)["subject"])
        return [ir.Assign(node["line"], (subject,), value), ir.If(node["line"], branches)]

    def _spelled_out(self, pattern: Node, subject: Callable[[], ir.Expr], line: int) -> Pattern | None:
        """One that only names values, classes and their fields, as the tests and assignments that it stands for."""
        kind: str = pattern["kind"]
        parts = fields(pattern)
        if operator := COMPARED_BY.get(kind):
            return Pattern([ir.Operation(operator, (subject(), self.expression(pattern["value"])))], [])
        if kind == "MatchClass" and self._reads_only_fields(pattern):
            given = (ir.Argument(None, each) for each in (subject(), self.expression(parts["cls"])))
            own = Pattern([ir.Call(line, ir.Library("builtins.isinstance"), tuple(given))], [])
            named = map(fields, parts.get("kwds", []))
            inner = [(each["pattern"], partial(self._field, subject, each["attribute"], line)) for each in named]
        elif kind == "MatchAs":
            own = Pattern([], [ir.Assign(line, (self.target(parts["name"]),), subject())] if "name" in parts else [])
            inner = [(parts["pattern"], partial(subject))] if "pattern" in parts else []
        else:
            options = [self._spelled_out(each, subject, line) for each in parts.get("patterns", [])]
            tests = [each.test for each in filter(None, options) if not each.captures and kind == "MatchOr"]
            return Pattern([reduce(partial(ir.Either, "or"), tests)], []) if 0 < len(tests) == len(options) else None
        found = [own, *filter(None, (self._spelled_out(*each, line) for each in inner))]
        tests, captures = ([one for each in side for one in each] for side in zip(*found, strict=True))
        return Pattern(tests, captures) if len(found) > len(inner) else None

    def _reads_only_fields(self, pattern: Node) -> bool:
        """By keyword. A read of anything else may fail, which only fails the pattern."""
        parts, of = fields(pattern), self._names.meaning(fields(pattern)["cls"], self.scope)
        owners = (
            [each for each in self._names.ancestors(of) if has_fields(self.registry, each)]
            if isinstance(of, Class)
            else []
        )
        declared = {
            last_name(one["target"]) for each in owners for one in each.statements if one["kind"] == "AnnAssign"
        }
        return not parts.get("patterns") and all(
            fields(each)["attribute"] in declared for each in parts.get("kwds", [])
        )

    def _field(self, subject: Callable[[], ir.Expr], name: str, line: int) -> ir.Expr:
        """No syntax stands for its owner, so the name alone says what it may be."""
        syntax: Node = {"kind": "Attribute", "line": line, "attr": name, "value": {"kind": "Pass"}}
        return self.noted(ir.Attribute(subject(), name), syntax)

    def _case(self, case: Node, subject: ir.Temporary) -> ir.Branch:
        pattern, guard, line = fields(case)["pattern"], fields(case).get("guard"), case["line"]
        if found := self._spelled_out(pattern, lambda: subject, line):
            binding = [ir.Compound(tuple(found.captures), ir.literal(True))] if found.captures else []
            test = Pattern([*found.tests, *binding], []).test
        else:
            test = self._as_one_test(pattern, subject, line)
        return ir.Branch(
            line, ir.Either("and", test, self.expression(guard)) if guard else test, self.block(case["body"])
        )

    def _as_one_test(self, pattern: Node, subject: ir.Temporary, line: int) -> ir.Expr:
        nodes = walk(pattern)
        named = [each.get("cls") or each.get("value") or each.get("key") for each in map(fields, nodes)]
        references = [each for each in named if each and is_reference(each)]
        hidden = set(map(id, walk(references)))
        shape = digest(
            [
                [
                    (name, each if isinstance(each, str) else isinstance(each, list) and len(each))
                    for name, each in words
                ]
                for node in nodes
                if id(node) not in hidden and node["kind"] != "Store"
                for words in [[each for each in fields(node).items() if each[0] != "line"]]
            ]
        )
        test = ir.Operation("Match", (subject, *map(self.expression, references)), shape)
        captures = tuple(
            ir.Assign(line, (self.target(each),), ir.Operation("Capture", (subject,), f"{number} of {shape}"))
            for number, each in enumerate(each for each in nodes if each["kind"] == "Store")
        )
        return ir.Compound(captures, test) if captures else test

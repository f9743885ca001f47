"""One function's statements, as forms of the outline."""

import sys
from collections import Counter
from typing import Any, Literal

from structure.common.hashing import digest
from structure.names.logging_calls import log_call, may_be_refused, refused_extras
from structure.names.scopes import Class, External, Function
from structure.outline import Form, Parameter, Routine, literal
from structure.syntax.node_types import Node
from structure.syntax.nodes import argument, callee, children, decorators, fields, is_reference, walk, without_positions
from structure.workflows.outline.expressions import Expressions, Temporaries
from structure.workflows.outline.kinds import is_property
from structure.workflows.outline.references import References

CATCH_ALL = ("builtins.Exception", "builtins.BaseException")
FROM_WAITING = ("asyncio.", "builtins.TimeoutError")
SUPPRESSING = ("contextlib.suppress", "contextlib.ExitStack", "contextlib.AsyncExitStack")


class RoutineWriter:
    def __init__(self, references: References, function: Function) -> None:
        self._references, self._function, self._types = references, function, references.registry.types
        self._temporaries = Temporaries(references.name_of(function))
        self._expressions = Expressions(references, function, self._temporaries)
        self._of, self._target = self._expressions.form, self._expressions.target

    def routine(self) -> Routine:
        function, references = self._function, self._references
        outside = Expressions(references, function.parent, self._temporaries)
        options = (
            argument(each, None, name)
            for each in decorators(function.node)
            for name in references.table.validating_options
        )
        return Routine(
            file=function.file,
            line=function.line,
            first_line=function.first_line,
            parameters=[
                Parameter(
                    name=each["parameter"],
                    star=each.get("star", ""),
                    default=outside.form(each["default"]) if "default" in each else None,
                )
                for each in function.parameters
            ],
            body=self._block(function.statements),
            decorators=[
                outside.form(each)
                for each in decorators(function.node)
                if not references.is_transparent(each, function.parent)
            ],
            binds=self._binds(),
            is_nested=isinstance(function.parent, Function),
            is_async=bool(function.node.get("asynchronous")),
            is_generator=function.is_generator,
            varying=sorted(self._varying()),
            shared=sorted(
                {name for each in function.descendants() for name in each.outer_names} & function.bindings.keys()
            ),
            passed_on=self._passed_on(),
            validation=digest(found) if (found := [without_positions(each) for each in options if each]) else "",
            declared=self._declared(),
        )

    def _declared(self) -> str:
        function, references = self._function, self._references
        definitions, package = references.reach.definitions, f"{references.table.package}."
        is_replaced = definitions.writes.writers(function) or definitions.writes.at_import(function)
        if is_replaced or definitions.body(function).sees_all_variables:
            references.leave_out()
        of_the_engine = [
            references.kinds.digest(each, function.parent)
            for each in decorators(function.node)
            if isinstance(found := self._types.target(callee(each), function.parent), External)
            and found.name.startswith(package)
        ]
        files = references.reach.closures.contents_read_by(function)
        return digest(of_the_engine, files) if of_the_engine or files else ""

    def _binds(self) -> Literal["self", "cls", "nothing", "property"]:
        function = self._function
        if is_property(function):
            return "property"
        if not isinstance(function.parent, Class) or "staticmethod" in function.decorator_names:
            return "nothing"
        return "cls" if "classmethod" in function.decorator_names else "self"

    def _varying(self) -> set[str]:
        """Bound twice, or where one binding can run twice."""
        function = self._function
        repeated = [each for each in function.nodes if each["kind"] in ("For", "While", "CompFor") or "for_in" in each]
        repeated += [statement for each in function.nodes for statement in each.get("finalbody", [])]
        return {name for name, each in function.bindings.items() if len(each) > 1} | _bound_in(repeated)

    def _passed_on(self) -> list[str]:
        nodes = walk(self._function.statements)
        mentions = Counter(each["id"] for each in nodes if "id" in each)
        spread = Counter(each["value"].get("id") for each in nodes if each["kind"] == "Arg" and "star" in each)
        starred = (each["parameter"] for each in self._function.parameters if each.get("star") in ("*", "**"))
        return [name for name in starred if mentions[name] == spread[name]]

    def _block(self, statements: list[Node]) -> list[Form]:
        return [[form[0], each.get("line", 0), *form[1:]] for each in statements for form in self._statement(each)]

    def _statement(self, node: Node) -> list[Form]:
        of, block, parts = self._of, self._block, fields(node)
        match node["kind"]:
            case "Expr" if id(node) in self._references.reach.definitions.harmless_log_lines(self._function):
                return []
            case "Expr":
                logged = log_call(self._types, node, self._function)
                if logged and any(map(may_be_refused, logged.get("args", []))):
                    self._references.leave_out()
                values = [each["value"] for each in logged.get("args", [])] if logged else [node["value"]]
                refused = refused_extras(self._types, logged, self._function) if logged else []
                return [
                    *(["do", of(each)] for each in values),
                    *(["may fail", f"logs an extra named {each}, which logging refuses"] for each in refused),
                ]
            case "Assign" | "AnnAssign":
                targets = node.get("targets") or [node["target"]]
                return [["set", list(map(self._target, targets)), of(node["value"])]] if "value" in node else []
            case "AugAssign":
                name = node["operator"]["kind"].removesuffix("Assign")
                return [["update", self._target(node["target"]), name, of(node["value"])]]
            case "Del":
                targets = node["target"].get("elements", [node["target"]])
                return [["set", list(map(self._target, targets)), ["deleted"]]]
            case "Return":
                return [["return", of(node["value"]) if "value" in node else literal(None)]]
            case "Raise":
                causes = [["note", of(each)] for each in children(parts["cause"])] if "cause" in node else []
                return [*causes, ["raise", of(parts["exc"]) if "exc" in node else None]]
            case "Assert":
                failure: list[Form] = [["note", node["line"], of(parts["msg"])]] if "msg" in node else []
                failure.append(["raise", node["line"], ["library", "builtins.AssertionError"]])
                return [["if", of(node["test"]), [], failure]]
            case "Break" | "Continue":
                return [[node["kind"].lower()]]
            case "If":
                return [
                    self._chain(
                        [(each["line"], of(each["test"]), block(each["body"])) for each in node["branches"]],
                        block(node["orelse"]),
                    )
                ]
            case "While":
                return [
                    [
                        "while",
                        sorted(_bound_in([node])),
                        of(node["test"]),
                        block(node["body"]),
                        block(node.get("orelse", [])),
                    ]
                ]
            case "For":
                return [
                    self._expressions.loop(
                        node, sorted(_bound_in([node])), block(node["body"]), block(node.get("orelse", []))
                    )
                ]
            case "Try" | "TryStar":
                if node["kind"] == "TryStar":
                    self._references.leave_out()
                handlers = list(map(self._handler, node.get("handlers", [])))
                return [
                    [
                        "try",
                        block(node["body"]),
                        handlers,
                        block(node.get("orelse", [])),
                        block(node.get("finalbody", [])),
                    ]
                ]
            case "With":
                return [self._with(node, node["items"])]
            case "FunctionDef" | "ClassDef":
                return [["set", [self._target(node["name"])], of(node)]]
            case "Import" if not self._is_sure_to_import(node):
                name = ".".join(filter(None, [node.get("path") or node["module"], node.get("member")]))
                return [["may fail", f"imports {name} only once a run gets here, and the tree does not define it"]]
            case _ if "cases" in node:
                return self._match(node)
        return []

    def _is_sure_to_import(self, node: Node) -> bool:
        names, function = self._references.registry.names, self._function
        found = names.package(node["path"], function.file) if "path" in node else names.imported(node, function)
        if isinstance(found, External):
            return found.name.partition(".")[0] in {*sys.stdlib_module_names, self._references.table.package}
        return found is not None and not names.is_only_for_typing(node, function)

    @staticmethod
    def _chain(branches: list[tuple[int, Form, list[Form]]], last: list[Form]) -> Form:
        for line, test, body in reversed(branches):
            last = [["if", line, test, body, last]]
        return ["if", *last[0][2:]]

    def _handler(self, node: Node) -> Form:
        """With what it can catch of the code that is no command: nothing, anything, or some particular error."""
        caught = fields(node).get("type")
        kinds = caught.get("elements", [caught]) if caught else []
        names = [
            each.name if isinstance(each := self._types.target(kind, self._function), External) else ""
            for kind in kinds
        ]
        others = [each for each in names if not each.startswith((f"{self._references.table.package}.", *FROM_WAITING))]
        width = "any" if not caught or {*others} & {*CATCH_ALL} else "some" if others else "none"
        test = None if not caught or "builtins.BaseException" in names else list(map(self._of, kinds))
        return [test, self._target(node["name"]) if "name" in node else None, self._block(node["body"]), width]

    def _with(self, node: Node, items: list[Node]) -> Form:
        first, *rest = items
        inner = self._with(node, rest) if rest else None
        body = [[inner[0], node["line"], *inner[1:]]] if inner else self._block(node["body"])
        manager = self._types.target(callee(first["item"]), self._function)
        may_suppress = not isinstance(manager, External) or manager.name in SUPPRESSING
        target = self._target(first["asname"]) if "asname" in first else None
        return ["with", self._of(first["item"]), target, body, "asynchronous" in node, may_suppress]

    def _match(self, node: Node) -> list[Form]:
        subject, branches = self._temporaries.new(), []
        for case in node["cases"]:
            pattern = fields(case)["pattern"]
            named = [each.get("cls") or each.get("value") or each.get("key") for each in map(fields, walk(pattern))]
            operands = [subject, *(self._of(each) for each in named if each and is_reference(each))]
            shape: Any = digest(without_positions(pattern))
            takes_any = pattern["kind"] == "MatchAs" and "pattern" not in pattern
            test = literal(True) if takes_any else ["operate", f"match {shape}", operands]
            for each in walk(pattern):
                if each["kind"] == "Store":
                    captured = ["operate", f"part {each['id']} of {shape}", [subject]]
                    test = ["block", [["set", case["line"], [self._target(each)], captured]], test]
            guard = fields(case).get("guard")
            branches.append(
                (case["line"], ["and", test, self._of(guard)] if guard else test, self._block(case["body"]))
            )
        return [["set", [subject], self._of(fields(node)["subject"])], self._chain(branches, [])]


def _bound_in(nodes: list[Node]) -> set[str]:
    return {each["id"] for each in walk(nodes, into_scopes=False) if each["kind"] == "Store"}

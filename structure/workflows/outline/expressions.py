"""Expressions, as forms of the outline."""

import ast
from datetime import timedelta
from typing import Any

from structure.common.hashing import digest
from structure.digests import boundaries
from structure.digests.commands import Commands
from structure.digests.normal_form import Opaque
from structure.digests.normaliser import REFLECTIVE, Normaliser
from structure.names.scopes import Class, External, Function, Local, Meaning, Scope, Value
from structure.outline import ANY, Form, literal
from structure.syntax.node_types import Node
from structure.syntax.nodes import COMPREHENSIONS, argument, children, dotted, fields, last_name, walk
from structure.workflows.outline.references import References

NEGATED = {"NotEqual": "Equal", "IsNot": "Is", "NotIn": "In"}


class Temporaries:
    """Variables that the source does not name."""

    def __init__(self, routine: str) -> None:
        self._routine, self._count = routine, 0

    def new(self) -> Form:
        self._count += 1
        return ["local", self._routine, f"#{self._count}"]


class Expressions:
    def __init__(self, references: References, scope: Scope, temporaries: Temporaries) -> None:
        self._references, self._scope, self._temporaries = references, scope, temporaries
        self._registry, self._table = references.registry, references.table
        self._names, self._types = self._registry.names, self._registry.types
        self._commands = Commands(self._registry, self._table)
        self._method = Normaliser(references.reach.definitions).method

    def form(self, node: Node) -> Form:
        plain = self._untagged(node)
        tags = self._tags(node) if node["kind"] in ("Const", "FormattedString") else None
        return ["tagged", tags, plain] if tags else plain

    def _tags(self, node: Node) -> str | None:
        """A digest of the tested prefixes that a longer text has, if its own words settle every such test."""
        start, tested = node.get("parts", [node])[0].get("text", ""), self._references.tested_prefixes
        found = sorted(each for each in tested if start.startswith(each))
        return digest(found) if found and not any(each.startswith(start) for each in tested) else None

    def _untagged(self, node: Node) -> Form:
        of, parts = self.form, fields(node)
        match node["kind"]:
            case "Const":
                return _constant(node)
            case "Name" | "Attribute" if self._names.is_only_for_typing(node, self._scope):
                read = self._attribute(node) if "attr" in node else self._name(node)
                reason = f"reads {last_name(node)}, which only a type checker imports"
                return ["block", [["may fail", node.get("line", self._scope.line), reason]], read]
            case "Name" | "Store":
                return self._name(node)
            case "Attribute":
                return self._attribute(node)
            case "Call":
                return self._call(node)
            case "Await":
                return ["await", of(node["expression"])]
            case "Yield":
                return ["yield", of(node["value"]) if "value" in node else literal(None)]
            case "Lambda" | "FunctionDef" | "ClassDef":
                return self._definition(node)
            case "NamedExpr":
                return [
                    "block",
                    [["set", node["line"], [self.target(node["target"])], of(node["value"])]],
                    of(node["target"]),
                ]
            case "BooleanOperation":
                word, left, right = node["operator"]["kind"].lower(), of(node["left"]), of(node["right"])
                return right if word == "and" and _is_implied(left, right) else [word, left, right]
            case "UnaryOperation" if parts["operator"]["kind"] == "Not":
                return ["not", of(node["expression"])]
            case "IfExp":
                return ["choose", of(node["test"]), of(node["when_true"]), of(node["when_false"])]
            case "Comparison" if len(parts["comparisons"]) == 1:
                name, other = parts["comparisons"][0]["operator"]["kind"], parts["comparisons"][0]["comparator"]
                compared = ["operate", NEGATED.get(name, name), [of(node["left"]), of(other)]]
                return ["not", compared] if name in NEGATED else compared
            case "Subscript":
                return ["item", of(node["value"]), self._index(node)]
            case "List" | "Tuple" | "Set" | "Dict":
                return ["display", node["kind"], list(map(self._element, node.get("elements", [])))]
            case "FormattedString" | "BinaryOperation" if (text := self._plain_text(node)) is not None:
                return literal(text)
        return self._comprehension(node) if node["kind"] in COMPREHENSIONS else self._operation(node)

    def _text(self, node: Node) -> str | None:
        named = [self._names.meaning(each, self._scope) for each in walk(node) if "id" in each or "attr" in each]
        is_fixed = all(self._references.is_constant(each) for each in named if isinstance(each, Value))
        return self._types.text_of(node, self._scope) if is_fixed else None

    def _plain_text(self, node: Node) -> str | None:
        """How an enum's member shows depends on its class."""
        named = (self._names.meaning(each, self._scope) for each in walk(node) if "id" in each or "attr" in each)
        bases = (base for each in named if isinstance(each, Class) for base in self._names.outside_bases(each))
        return None if any(each.startswith("enum.") for each in bases) else self._text(node)

    def _operation(self, node: Node) -> Form:
        """Anything else that only computes: its own words name it, and its parts are its operands."""
        operators = [each["kind"] for each in (node.get("operator"),) if each]
        words = [each for each in fields(node).items() if isinstance(each[1], str | bool)]
        present = [name for name in node if name in ("lower", "upper", "step")]
        operands = [self._untagged(each) for each in children(node) if each is not node.get("operator")]
        name = (
            operators[0] if node["kind"] == "BinaryOperation" else f"{node['kind']} {digest(operators, words, present)}"
        )
        return ["operate", name, operands]

    def _index(self, node: Node) -> Form:
        keys = [self.form(each["index"].get("value") or each["index"]) for each in node["slice"]]
        return keys[0] if len(keys) == 1 and not node["slice"][0].get("tuple") else ["operate", "keys", keys]

    def _element(self, node: Node) -> Form:
        """Its key, and its value."""
        if "Starred" in node["kind"]:
            return ["*", self.form(node["value"])]
        return (
            [self.form(node["key"]), self.form(node["value"])]
            if node["kind"] == "DictElement"
            else [None, self.form(node)]
        )

    def target(self, node: Node) -> Form:
        if "elements" in node or node["kind"] in ("Tuple", "List"):
            return ["unpack", list(map(self.target, node.get("elements", [])))]
        return ["rest", self.target(node["value"])] if node["kind"] == "StarredElement" else self.form(node)

    def _name(self, node: Node) -> Form:
        return self._named(self._names.meaning(node, self._scope), node["id"])

    def _named(self, found: Meaning, spelled: str) -> Form:
        if isinstance(found, External) and self._is_unseen(found.name, None):
            return ["unseen", found.name]
        form = self._references.form(found, spelled)
        if form[0] == "constant":
            return Expressions(self._references, form[1].scope, self._temporaries).form(form[1].expression)
        return literal(spelled) if form[0] == "unbound" and spelled.endswith("__") else form

    def _is_unseen(self, external: str, call: Node | None) -> bool:
        if call is None and external in ("builtins.getattr", "builtins.hasattr", "builtins.vars"):
            return False  # judged with its arguments
        reached = boundaries.reached_by(external, call, self._scope, self._types, self._method)
        hidden = external in REFLECTIVE and not (call and call.get("args")) and external != "builtins.vars"
        return (
            hidden
            or any(isinstance(each, Opaque) or "operator." in external for each in reached)
            or self._references.may_issue_commands(external)
        )

    def _attribute(self, node: Node) -> Form:
        found, owner = (self._names.meaning(each, self._scope) for each in (node, node["value"]))
        if isinstance(owner, Class):
            if form := self._references.member_of_class(owner, found, node["attr"]):
                return form if form[0] == "member" else self._named(found, node["attr"])
        elif found or (owner and not isinstance(owner, Local | Value | Function)):
            return self._named(found, dotted(node) or node["attr"])
        return self._member(node["value"], node["attr"])

    def _member(self, base: Node, name: str) -> Form:
        """With what the classes in reach define under that name, and whether it is sure to be one of those."""
        method = self._method(name, base, self._scope)
        members = [self._resolved(each) for each in self._references.members(method)]
        owner = method.receiver if isinstance(method.receiver, Class) else None
        is_sure = owner is not None and not any(
            name in each.assigned_attributes for each in self._names.ancestors(owner)
        )
        scope = self._scope
        while method.after and isinstance(scope.parent, Function):
            scope = scope.parent
        receiver = (
            self._named(Local(scope, scope.receiver), "")
            if method.after and isinstance(scope, Function) and scope.receiver
            else self.form(base)
        )
        spelled = self._scope.mangled(name)
        return ["attribute", receiver, spelled, members, is_sure and spelled == name]

    def _resolved(self, form: Form) -> Form:
        return self._named(form[1], "") if form[0] == "constant" else form

    def _definition(self, node: Node) -> Form:
        inner = self._scope.inner.get(id(node)) or next(each for each in self._scope.descendants() if each.node is node)
        if isinstance(inner, Function) and self._commands.is_step_code(inner) and not self._registry.role(inner):
            self._references.leave_out()  # what it captures
            return literal(inner.qualname)
        if isinstance(inner, Function):
            return self._references.form(inner, "")
        self._references.leave_out()  # what its methods capture
        return ["unseen", inner.name]

    def _call(self, node: Node) -> Form:
        target, line = self._types.target(node["func"], self._scope), node["line"]
        external = target.name if isinstance(target, External) else ""
        first, second = argument(node, 0, None), argument(node, 1, None)
        is_of_an_object = first and not isinstance(self._names.meaning(first, self._scope), External)
        if external == "builtins.getattr" and first and second and is_of_an_object:
            name, fallback = self._text(second), [each["value"] for each in node["args"][2:]]
            if name and not fallback:
                return self._member(first, name)
            if names := [name] if name else self._types.texts_of(second, self._scope):
                members = [["probe", self._member(first, each)] for each in names]
                return ["operate", "either", [*members, *map(self.form, [second, *fallback])]]
        if (prefix := self._references.prefix_tested_by(node)) in self._references.tested_prefixes:
            return ["starts", self.form(node["func"]["value"]), digest(prefix)]
        if self._table.handler_setters.get(self._table.api_name(external) or "") == "query":
            return literal(None)
        if self._table.api_name(external) in self._table.handler_setters and node.get("args"):
            self._references.set_as_handlers.add(last_name(node["args"][-1]["value"]))
        if external == "datetime.timedelta" and (length := _length(node)) is not None:
            return ["call", line, ["library", external], [["microseconds", literal(length)]]]
        function = self.form(node["func"])
        if external.endswith(tuple(f"{each}{last_name(node['func'])}" for each in self._table.api)) and dotted(
            node["func"]
        ):
            function = ["library", external]
        elif external in ("builtins.getattr", "builtins.hasattr", "builtins.vars") and self._is_unseen(external, node):
            function = ["unseen", external]
        command, named = self._commands.issued_by(node, self._scope)
        arguments = []
        for each in node.get("args", []):
            if command and each["value"] is named and (command.form.inline or self._text(named) is not None):
                if command.form.inline:
                    self._references.leave_out()
                recorded = command.names[0] if command.form.inline else self._text(named)
                arguments.append([each.get("keyword"), ["named", recorded, ANY]])
            elif command and each.get("keyword") == "result_type":
                arguments.append(
                    ["result_type", ["named", None, self._references.kinds.type_of(each["value"], self._scope)]]
                )
            else:
                arguments += self._spread(each) or [[each.get("keyword") or each.get("star"), self.form(each["value"])]]
        return ["call", line, function, arguments]

    def _spread(self, given: Node) -> list[Form] | None:
        """`**OPTIONS`, as the keywords that it always holds."""
        found = self._names.meaning(given["value"], self._scope) if given.get("star") == "**" else None
        writes = self._references.reach.definitions.writes
        if (
            not (isinstance(found, Value) and (made := found.expression))
            or writes.writers(found)
            or writes.at_import(found)
        ):
            return None
        if made["kind"] == "Dict":
            pairs = [(each.get("key", {}).get("text"), each["value"]) for each in made.get("elements", [])]
        elif made["kind"] == "Call" and made["func"].get("id") == "dict":
            pairs = [(each.get("keyword"), each["value"]) for each in made.get("args", [])]
        else:
            return None
        there = Expressions(self._references, found.scope, self._temporaries)
        is_plain = all(key for key, _ in pairs) and not any(each["kind"] in COMPREHENSIONS for each in walk(made))
        return [[key, there.form(value)] for key, value in pairs] if is_plain else None

    def loop(self, node: Node, bound: list[str], body: list[Form], orelse: list[Form]) -> Form:
        return [
            "for",
            bound,
            self.target(node["target"]),
            self.form(node["iter"]),
            body,
            orelse,
            "asynchronous" in node,
        ]

    def _comprehension(self, node: Node) -> Form:
        if not isinstance(self._scope, Function):
            return ["operate", self._references.kinds.digest(node, self._scope), []]
        result, line, parts = self._temporaries.new(), node["line"], fields(node)
        element = self.form(parts.get("elt") or node["value"])
        if node["kind"] == "GeneratorExp":
            last: Form = ["do", line, ["yield", element]]
        elif node["kind"] == "DictComp":
            last = ["set", line, [["item", result, self.form(node["key"])]], element]
        else:
            adder = ["attribute", result, "append" if node["kind"] == "ListComp" else "add", [], False]
            last = ["do", line, ["call", line, adder, [[None, element]]]]
        clauses: list[Any] = [node["for_in"]]
        while "inner_for_in" in clauses[-1]:
            clauses.append(clauses[-1]["inner_for_in"])
        bound = sorted({each["id"] for each in walk(node, into_scopes=False) if each["kind"] == "Store"})
        for clause in reversed(clauses):
            for each in reversed(clause.get("ifs", [])):
                last = ["if", line, self.form(each["test"]), [last], []]
            last = ["for", line, *self.loop(clause, bound, [last], [])[1:]]
        if node["kind"] == "GeneratorExp":
            return ["later", [last]]
        return ["block", [["set", line, [result], ["display", node["kind"].removesuffix("Comp"), []]], last], result]


def _length(call: Node) -> int | None:
    """Of a `timedelta` whose keywords are given as numbers, in microseconds."""
    try:
        given = {each["keyword"]: ast.literal_eval(each["value"]["literal"]) for each in call.get("args", [])}
        return timedelta(**given) // timedelta(microseconds=1)
    except (KeyError, TypeError, ValueError, OverflowError):
        return None


def _is_implied(left: Form, right: Form) -> bool:
    """`x is not None`, by `x == "text"`."""
    match left, right:
        case ["not", ["operate", "Is", [["local", *_] as first, none]]], [
            "operate",
            "Equal",
            [second, ["const", *_] as to],
        ]:
            return bool(first == second and none == literal(None) != to)
    return False


def _constant(node: Node) -> Form:
    try:
        return literal(node["text"] if "text" in node else ast.literal_eval(node["literal"]))
    except ValueError:  # an ellipsis, or an infinity
        return ["const", digest(node["literal"]), True, False]

"""Links the IR for one workflow: constants are put in place, and each attribute gets the members that it may be."""

import ast
import sys
from collections.abc import Callable
from dataclasses import replace
from datetime import timedelta
from decimal import Decimal
from operator import add, mul, neg, sub, truediv

from structure import effects, ir
from structure.digests import boundaries
from structure.digests.boundaries import method_named
from structure.digests.normal_form import Method, Opaque
from structure.lowering.expressions import Source
from structure.names.classes import instance_held_by
from structure.names.scopes import Class, External, Function, Local, Meaning, Scope, Value
from structure.outline import Parameter, Routine
from structure.syntax.node_types import Node
from structure.syntax.nodes import COMPREHENSIONS, SCOPES, argument, children, dotted, last_name, walk
from structure.workflows.linking.references import References

NEGATED = {"NotEqual": "Equal", "IsNot": "Is", "NotIn": "In"}
FOLDED: dict[str, Callable[..., object]] = {"datetime.timedelta": timedelta, "decimal.Decimal": Decimal}
ARITHMETIC: dict[str, Callable[..., object]] = {
    "Add": add,
    "Subtract": sub,
    "Multiply": mul,
    "Divide": truediv,
    "Minus": neg,
}
UNREADABLE = (KeyError, TypeError, ValueError, SyntaxError, ArithmeticError)  # what is no constant raises one
BY_NAME = ("builtins.getattr", "builtins.hasattr", "builtins.vars")


class Linker(References):
    def expression(self, node: Node, scope: Scope) -> ir.Expr:
        return self.linked(self.lowering.expression(node, scope))

    def linked(self, node: ir.Same) -> ir.Same:
        return ir.rewritten(node, self._link)

    def _link(self, node: ir.Node) -> ir.Node | None:
        if isinstance(node, ir.Try) and node.is_of_groups:
            self.leave_out()
        if not (source := self.lowering.source(node)):
            return None
        syntax, scope = source.node, source.scope
        match node:
            case ir.Local() | ir.Global() | ir.Library() | ir.Attribute():
                found = self._reference(source)
                if "binds" in syntax or not self.names.is_only_for_typing(syntax, scope):
                    return found
                reason = f"reads {last_name(syntax)}, which only a type checker imports"
                return ir.Compound((ir.Fault(syntax.get("line", scope.line), reason),), found)
            case ir.Call():
                return self._call(node, syntax, scope)
            case ir.Operation("Join" | "Add") if (text := self._plain_text(syntax, scope)) is not None:
                return ir.literal(text)
            case ir.Operation(operator) if (
                operator in ARITHMETIC and (number := self._number(syntax, scope)) is not None
            ):
                return ir.literal(number)
            case ir.Operation(operator) if operator in NEGATED:
                return ir.Not(self.linked(replace(node, operator=NEGATED[operator])))
            case ir.Compound() | ir.Generator() if not isinstance(scope, Function):
                return ir.Operation("Keys", (), self.classes.digest(syntax, scope))
            case ir.Declare(line) if syntax["kind"] == "Import" and not self._is_sure_to_import(syntax, scope):
                name = ".".join(filter(None, [syntax.get("path") or syntax["module"], syntax.get("member")]))
                return ir.Fault(line, f"imports {name} only once a run gets here, and the tree does not define it")
        return None

    def _is_sure_to_import(self, node: Node, scope: Scope) -> bool:
        found = self.names.package(node["path"], scope.file) if "path" in node else self.names.imported(node, scope)
        if isinstance(found, External):
            return found.name.partition(".")[0] in {*sys.stdlib_module_names, self.table.package}
        return found is not None and not self.names.is_only_for_typing(node, scope)

    def _text(self, node: Node, scope: Scope) -> str | None:
        named = [self.names.meaning(each, scope) for each in walk(node) if "id" in each or "attr" in each]
        is_fixed = all(self.is_constant(each) for each in named if isinstance(each, Value))
        return self.registry.types.text_of(node, scope) if is_fixed else None

    def _plain_text(self, node: Node, scope: Scope) -> str | None:
        """How an enum's member shows depends on its class."""
        named = (self.names.meaning(each, scope) for each in walk(node) if "id" in each or "attr" in each)
        bases = (base for each in named if isinstance(each, Class) for base in self.names.outside_bases(each))
        return None if any(each.startswith("enum.") for each in bases) else self._text(node, scope)

    def _reference(self, source: Source) -> ir.Expr:
        node, scope = source.node, source.scope
        if node["kind"] in SCOPES:
            return self._definition(source.meaning)
        if "attr" not in node:
            named = self._named(source.meaning, last_name(node), scope)
            is_as_imported = self._rebinding.is_as_imported(source.meaning, node, scope)
            return replace(named, is_as_imported=True) if is_as_imported and isinstance(named, ir.Global) else named
        if literal := self.value_of_member(node, scope):
            return literal
        found, owner = (self.names.meaning(each, scope) for each in (node, node["value"]))
        if isinstance(owner, Class):
            if member := self.member_of_class(owner, found, node["attr"]):
                return member
        elif found or (owner and not isinstance(owner, Local | Value | Function)):
            return self._named(found, dotted(node) or node["attr"], scope)
        return self._member(node["value"], node["attr"], scope, source.lowered)

    def _named(self, found: Meaning, spelled: str, scope: Scope) -> ir.Expr:
        is_unseen = isinstance(found, External) and self._is_unseen(found.name, None, scope)
        return ir.Unknown(found.name) if isinstance(found, External) and is_unseen else self.form(found, spelled)

    def _is_unseen(self, external: str, call: Node | None, scope: Scope) -> bool:
        if call is None and external in BY_NAME:
            return False  # judged with its arguments
        reached = boundaries.reached_by(external, call, scope, self.registry)
        hidden = external in boundaries.REFLECTIVE and not (call and call.get("args")) and external != "builtins.vars"
        return (
            hidden
            or any(isinstance(each, Opaque) or "operator." in external for each in reached)
            or self.may_issue_commands(external)
        )

    def _member(self, base: Node, name: str, scope: Scope, lowered: ir.Node | None = None) -> ir.Attribute:
        method, spelled = method_named(self.registry, name, base, scope), scope.mangled(name)
        owner = method.receiver if isinstance(method.receiver, Class) else None
        is_sure = owner and not any(name in each.assigned_attributes for each in self.names.ancestors(owner))
        outermost = scope
        while method.after and isinstance(outermost.parent, Function):
            outermost = outermost.parent
        if method.after and isinstance(outermost, Function) and outermost.receiver:
            receiver = self.form(Local(outermost, outermost.receiver), "")
        else:
            receiver = self.linked(lowered.owner) if isinstance(lowered, ir.Attribute) else self.expression(base, scope)
        members = self.members(method)
        held = instance_held_by(self.registry, self.names.meaning(base, scope))
        if held and (info := self.classes.info(held[0])).form == "record" and name in info.fields and not info.makers:
            members = tuple(each for each in members if not isinstance(each, ir.Global))  # it has its own
        of_data = effects.OF_DATA.get(declared := getattr(method.receiver, "name", ""), {}) if not owner else {}
        is_sure = bool(is_sure) and spelled == name
        return ir.Attribute(receiver, spelled, members, is_sure, declared=declared if name in of_data else "")

    def _definition(self, inner: Meaning) -> ir.Expr:
        assert isinstance(inner, Function | Class)
        is_step = isinstance(inner, Function) and self.reach.definitions.commands.is_step_code(inner)
        if isinstance(inner, Function) and (self.registry.role(inner) or not is_step):
            return self.form(inner, "")
        self.leave_out()  # what it captures
        return ir.literal(inner.qualname) if is_step else ir.Unknown(inner.name)

    def _call(self, call: ir.Call, node: Node, scope: Scope) -> ir.Expr:
        target = self.registry.types.target(node["func"], scope)
        external = target.name if isinstance(target, External) else ""
        if special := self._by_name(external, call, node, scope) or self._folded(external, node, scope):
            return special
        if external == "operator.attrgetter" and (getter := self._getter(node, scope)):
            return getter
        if setter := self.table.handler_setters.get(self.table.api_name(external) or ""):
            if setter == "query":
                return ir.NONE
            self.set_as_handlers.update(last_name(each["value"]) for each in node.get("args", [])[-1:])
        function = self.linked(call.callee)
        if dotted(node["func"]) and external.endswith(tuple(each + last_name(node["func"]) for each in self.table.api)):
            function = ir.Library(external)
        elif external in BY_NAME and self._is_unseen(external, node, scope):
            function = ir.Unknown(external)
        command, named = self.reach.definitions.commands.issued_by(node, scope)
        arguments: list[ir.Argument] = []
        for each, given in zip(call.arguments, (each["value"] for each in node.get("args", [])), strict=True):
            if command and given is named and command.form.inline:
                self.leave_out()
                arguments.append(replace(each, value=ir.Step("", command.names[0])))  # type: ignore[arg-type]
            elif command and given is named and (text := self._text(given, scope)) is not None:
                arguments.append(replace(each, value=ir.Step("", text)))
            elif command and each.keyword == "result_type":
                arguments.append(replace(each, value=ir.Step("", None, self.classes.type_of(given, scope))))
            else:
                arguments += (each.keyword == "**" and self._spread(given, scope)) or [self.linked(each)]
        return replace(call, callee=function, arguments=tuple(arguments))

    def _by_name(self, external: str, call: ir.Call, node: Node, scope: Scope) -> ir.Expr | None:
        """`getattr`, where the source shows the names."""
        first, second = argument(node, 0, None), argument(node, 1, None)
        if external != "builtins.getattr" or not (first and second):
            return None
        if isinstance(self.names.meaning(first, scope), External):
            return None
        name = self._text(second, scope)
        if name and len(call.arguments) == 2:
            return self._member(first, name, scope)
        names = [name] if name else self.registry.types.texts_of(second, scope)
        members = [replace(self._member(first, each, scope), may_be_missing=True) for each in names]
        others = (self.linked(each.value) for each in call.arguments[1:])
        return ir.Operation("Either", (*members, *others)) if names else None

    def _getter(self, call: Node, scope: Scope) -> ir.Function | None:
        """`attrgetter` with names that the source shows, as the lambda that it stands for."""
        paths = [self._text(each["value"], scope) or "" for each in call.get("args", [])]
        if not (paths and all(paths)):
            return None
        name, read = f"<lambda> of {' '.join(paths)} in {scope.file} {call['line']}".replace(".", "/"), list[ir.Expr]()
        for path in paths:
            read.append(ir.Local(name, "it"))
            for each in path.split("."):
                read[-1] = ir.Attribute(read[-1], each, self.members(Method(each)))
        result = ir.Display("tuple", tuple(map(ir.Element, read))) if read[1:] else read[0]
        body, parameters = (ir.Return(call["line"], result),), [Parameter(name="it", star="/")]
        self._outline.routines[name] = Routine(file=scope.file, line=call["line"], parameters=parameters, body=body)
        return ir.Function(name)

    def _literal(self, part: Node, where: Scope) -> object:
        if isinstance(found := self.names.meaning(part, where), Value) and found.expression and self.is_constant(found):
            return self._literal(found.expression, found.scope)
        if "operator" in part:
            work_out = ARITHMETIC[part["operator"]["kind"]]
            operands = [self._literal(each, where) for each in children(part) if each is not part["operator"]]
            if not {*map(type, operands)} <= {int, float}:
                raise TypeError
            return work_out(*operands)
        if isinstance(maker := self.names.meaning(part.get("func", part), where), External) and "func" in part:
            return self.called_with(FOLDED[maker.name], part.get("args", []), where)
        return part["text"] if "text" in part else ast.literal_eval(part["literal"])

    def _number(self, node: Node, scope: Scope) -> object:
        """As `24 * HOUR` is. None if it is worked out from anything but constant numbers."""
        try:
            return self._literal(node, scope)
        except UNREADABLE:
            return None

    def called_with(self, function: Callable[..., object], arguments: list[Node], scope: Scope) -> object:
        """It raises one of UNREADABLE unless each argument is a constant."""
        positional = [self._literal(each["value"], scope) for each in arguments if "keyword" not in each]
        named = {each["keyword"]: self._literal(each["value"], scope) for each in arguments if "keyword" in each}
        return function(*positional, **named)

    def _folded(self, external: str, node: Node, scope: Scope) -> ir.Const | None:
        try:
            return ir.literal(self.called_with(FOLDED[external], node["args"], scope)) if external in FOLDED else None
        except UNREADABLE:
            return None

    def _spread(self, given: Node, scope: Scope) -> list[ir.Argument] | None:
        """`**OPTIONS`, as the keywords that it always holds."""
        found = self.names.meaning(given, scope)
        if not (isinstance(found, Value) and (made := found.expression)) or self._rebinding.is_altered(found):
            return None
        if made["kind"] == "Dict":
            pairs = [(each.get("key", {}).get("text"), each["value"]) for each in made.get("elements", [])]
        elif made["kind"] == "Call" and made["func"].get("id") == "dict":
            pairs = [(each.get("keyword"), each["value"]) for each in made.get("args", [])]
        else:
            return None
        is_plain = all(key for key, _ in pairs) and not any(each["kind"] in COMPREHENSIONS for each in walk(made))
        return [ir.Argument(key, self.expression(value, found.scope)) for key, value in pairs] if is_plain else None

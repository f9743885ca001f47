"""Types and constants, as far as annotations, constructors and assignments show them."""

import ast
from collections.abc import Iterator
from dataclasses import dataclass

from structure.names.resolver import Resolver
from structure.names.scopes import Binding, Class, External, Function, Local, Meaning, Scope, Value, loop_over
from structure.syntax.node_types import Node
from structure.syntax.nodes import is_reference, last_name, unawaited, walk

DISPLAYS = {
    "List": "list",
    "ListComp": "list",
    "Dict": "dict",
    "DictComp": "dict",
    "Set": "set",
    "SetComp": "set",
    "Tuple": "tuple",
    "FormattedString": "str",
}
SEQUENCES = {"list", "List", "set", "Set", "frozenset", "Sequence", "Iterable", "Collection", "deque"}
TRANSPARENT = {"Annotated", "Final", "ClassVar"}
TYPE_ALIASES = {
    **{f"typing.{each}": f"builtins.{each.lower()}" for each in ("List", "Dict", "Set", "FrozenSet", "Tuple", "Type")},
    **{f"typing.{each}": f"collections.abc.{each}" for each in ("Sequence", "Mapping", "Iterable", "Callable")},
}


@dataclass(frozen=True)
class Type:
    of: Class | External
    item: "Type | None" = None
    optional: bool = False


def unquoted(annotation: Node) -> Node:
    """A forward reference as the expression that it spells. Types need only names, subscripts and unions."""
    try:
        return _as_type(ast.parse(annotation["text"], mode="eval").body) if "text" in annotation else annotation
    except (SyntaxError, ValueError):
        return annotation


def _as_type(node: ast.expr) -> Node:
    match node:
        case ast.Name(name):
            return {"kind": "Name", "id": name}
        case ast.Attribute(value, name):
            return {"kind": "Attribute", "value": _as_type(value), "attr": name}
        case ast.BinOp(left, ast.BitOr(), right):
            operator: Node = {"kind": "BitOr"}
            return {"kind": "BinaryOperation", "left": _as_type(left), "operator": operator, "right": _as_type(right)}
        case ast.Subscript(value, inside):
            items = inside.elts if isinstance(inside, ast.Tuple) else [inside]
            elements = [_element(each, has_comma=each is not items[-1]) for each in items]
            return {"kind": "Subscript", "value": _as_type(value), "slice": elements}
    return {"kind": "Const", "literal": ast.unparse(node)}


def _element(item: ast.expr, *, has_comma: bool) -> Node:
    return {"kind": "SubscriptElement", "index": {"kind": "Index", "value": _as_type(item)}, "tuple": has_comma}


def type_arguments(subscript: Node) -> list[Node]:
    return [each["index"].get("value", each["index"]) for each in subscript["slice"]]


class Inference:
    def __init__(self, names: Resolver) -> None:
        self.names = names
        self._targets: dict[int, tuple[Meaning, Node]] = {}  # the node is kept so that its id is not reused

    def annotated(self, annotation: Node, scope: Scope) -> Type | None:
        node = unquoted(annotation)
        if node["kind"] == "BinaryOperation":
            sides = [side for side in (node["left"], node["right"]) if side.get("literal") != "None"]
            inner = self.annotated(sides[0], scope) if len(sides) == 1 else None
            return inner and Type(inner.of, inner.item, optional=True)
        if node["kind"] == "Subscript":
            name, inner = last_name(node["value"]), self.annotated(type_arguments(node)[0], scope)
            if name == "Optional" or name in TRANSPARENT:
                return inner and Type(inner.of, inner.item, inner.optional or name == "Optional")
            outer = self.annotated(node["value"], scope)
            return outer and Type(outer.of, inner if name in SEQUENCES else None)
        found = self.names.meaning(node, scope)
        if isinstance(found, Class):
            return None if any(base.endswith(".Protocol") for base in self.names.outside_bases(found)) else Type(found)
        name = TYPE_ALIASES.get(found.name, found.name) if isinstance(found, External) else "builtins.object"
        return None if name.startswith("typing") or name == "builtins.object" else Type(External(name))

    def options_of(self, variable: Node, scope: Scope) -> list[Class]:
        """The first-party classes of the union that a variable is declared as. Empty if it may be anything else."""
        found = self.names.meaning(variable, scope)
        declared = [each.node for each in found.bindings] if isinstance(found, Local) else []
        if not (isinstance(found, Local) and len(declared) == 1) or declared[0].get("star") in ("*", "**"):
            return []
        options = list(self._options(declared[0]["annotation"], found.function)) if "annotation" in declared[0] else []
        return [each for each in options if each] if all(options) else []

    def _options(self, annotation: Node, scope: Scope, depth: int = 0) -> Iterator[Class | None]:
        node = unquoted(annotation)
        found, maker = self.names.meaning(node, scope), last_name(node.get("value", {})) * ("slice" in node)
        if node["kind"] == "BinaryOperation":
            parts = [node["left"], node["right"]]
        elif maker in ("Union", "Optional", "Annotated"):
            parts = type_arguments(node)[: 1 if maker == "Annotated" else None]
        elif isinstance(found, Value) and len(found.bindings) == 1 and "value" in found.bindings[0].node and depth < 8:
            parts, scope = [found.bindings[0].node["value"]], found.scope
        else:
            one = self.annotated(node, scope)
            yield from [one.of if one and isinstance(one.of, Class) else None] * (node.get("literal") != "None")
            return
        yield from (each for part in parts for each in self._options(part, scope, depth + 1))

    def named_in(self, annotation: Node, scope: Scope, seen: frozenset[Value] = frozenset()) -> Iterator[Meaning]:
        """Everything that an annotation names, through forward references and aliases."""
        for node in walk(annotation):
            if (inner := unquoted(node)) is not node:
                yield from self.named_in(inner, scope, seen)
            elif is_reference(node):
                found = self.names.meaning(node, scope)
                if isinstance(found, Value) and found not in seen:
                    for each in found.bindings:
                        yield from self.named_in(
                            each.node.get("value") or {"kind": "Const"}, found.scope, seen | {found}
                        )
                else:
                    yield found

    def type_of(self, node: Node, scope: Scope, depth: int = 0) -> Type | None:
        node = unawaited(node)
        if depth > 8:
            return None
        if node["kind"] in DISPLAYS or "text" in node:
            return Type(External("builtins." + DISPLAYS.get(node["kind"], "str")))
        if node["kind"] == "Call":
            target = self.target(node["func"], scope, depth + 1)
            if isinstance(target, Function):
                return self.annotated(target.node["returns"], target.parent) if "returns" in target.node else None
            return Type(target) if isinstance(target, Class | External) else None
        found = self.names.meaning(node, scope)
        if isinstance(found, Local) and found.name == found.scope.receiver and isinstance(found.scope.parent, Class):
            return Type(found.scope.parent)
        if isinstance(found, Local | Value):
            bindings = found.scope.bindings.get(found.name, [])  # none, if a module's `__getattr__` makes it
            return self._agreed([(each, found.scope, found.name) for each in bindings], depth)
        if isinstance(found, External):
            return Type(found)
        if node["kind"] == "Attribute" and (base := self.type_of(node["value"], scope, depth + 1)):
            if isinstance(base.of, External):
                return Type(External(f"{base.of.name}.{node['attr']}"))
            method = self.names.attribute(base.of, node["attr"])
            if isinstance(method, Function) and method.decorator_names & {"property", "cached_property"}:
                return self.annotated(method.node["returns"], method.parent) if "returns" in method.node else None
            return self._agreed(self.field_bindings(base.of, node["attr"]), depth)
        return None

    def _agreed(self, bindings: list[tuple[Binding, Scope, str]], depth: int) -> Type | None:
        """The declared type, or else the one that every assignment agrees on."""
        types = set()
        for binding, scope, name in bindings:
            node = binding.node
            if "annotation" in node and node.get("star") not in ("*", "**"):
                declared = self.annotated(node["annotation"], scope)
                may_be_none = (node.get("default") or node.get("value") or {}).get("literal") == "None"
                if declared or last_name(node["annotation"]) not in TRANSPARENT:
                    return declared and Type(declared.of, declared.item, declared.optional or may_be_none)
            if node["kind"] in ("For", "CompFor") and node["target"].get("id") == name:
                iterated = self.type_of(node["iter"], scope, depth + 1)
                types.add(iterated and iterated.item)
            else:
                value = binding.plain_value(name) if name else node.get("value")
                types.add(self.type_of(value, scope, depth + 1) if value else None)
        return types.pop() if len(types) == 1 else None

    def field_bindings(self, of: Class, name: str) -> list[tuple[Binding, Scope, str]]:
        """Where a class declares an attribute, and where its methods assign it."""
        found: list[tuple[Binding, Scope, str]] = []
        for owner in self.names.ancestors(of):
            found += [(each, owner, name) for each in owner.bindings.get(name, [])]
            found += [(Binding(node, node), method, "") for method, node in owner.assigned_attributes.get(name, [])]
        return found

    def target(self, node: Node, scope: Scope, depth: int = 0) -> Meaning:
        """Like `meaning`, and also through instances: `ops.inspect`, `ENGINE.instance.workflow`."""
        self.names.budget.spend()
        if depth:
            return self._target(node, scope, depth)
        if id(node) not in self._targets:
            self._targets[id(node)] = self._target(node, scope, 0), node
        return self._targets[id(node)][0]

    def _target(self, node: Node, scope: Scope, depth: int) -> Meaning:
        found = self.names.meaning(node, scope)
        if isinstance(found, Value) and found.expression and found.expression["kind"] == "Attribute" and depth < 8:
            return self.target(found.expression, found.scope, depth + 1) or found
        if isinstance(found, Local) and len(found.bindings) == 1:
            return found.function.inner.get(id(found.bindings[0].node), found)
        if found is None and node["kind"] == "Attribute" and (base := self.type_of(node["value"], scope, depth + 1)):
            return self.names.attribute(base.of, node["attr"])
        return found

    def texts_of(self, node: Node, scope: Scope) -> list[str]:
        """The strings that an expression can give, if it is one, or a loop's variable over a tuple of them."""
        if (text := self.text_of(node, scope)) is not None:
            return [text]
        found = self.names.meaning(node, scope)
        if not (isinstance(found, Local) and (iterated := loop_over(found))):
            return []
        source = self.names.meaning(iterated, found.function)
        listed, where = (source.expression, source.scope) if isinstance(source, Value) else (iterated, found.function)
        elements = listed.get("elements", []) if listed and listed["kind"] == "Tuple" else []
        texts = [self.text_of(each, where) for each in elements]
        return [] if None in texts else list(map(str, texts))

    def text_of(self, node: Node, scope: Scope, given: dict[Local, str] | None = None, depth: int = 0) -> str | None:
        """The string that an expression always gives."""

        def of(inner: Node, where: Scope = scope) -> str | None:
            return self.text_of(inner, where, given, depth + 1) if depth < 30 else None

        if "text" in node:
            return str(node["text"])
        if node["kind"] == "FormattedStringExpression":
            return None if node.keys() & {"format_spec", "conversion", "source"} else of(node["expression"])
        if node["kind"] == "FormattedString" or (
            node["kind"] == "BinaryOperation" and node["operator"]["kind"] == "Add"
        ):
            parts = [of(part) for part in node.get("parts") or (node.get("left"), node.get("right")) if part]
            return None if None in parts else "".join(map(str, parts))
        found = self.names.meaning(node, scope)
        if isinstance(found, Value) and found.expression:
            return of(found.expression, found.scope)
        if isinstance(found, Local):
            only, *others = found.bindings
            value = None if others else only.plain_value(found.name)
            return of(value, found.function) if value else (given or {}).get(found)
        if node["kind"] == "Attribute" and node["attr"] in ("value", "name", "__name__"):
            owner = self.names.meaning(node["value"], scope)
            if node["attr"] == "value":
                return of(node["value"])
            return owner.name if isinstance(owner, Function | Class | Value) else None
        return None

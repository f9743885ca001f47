"""Source as small plain nodes with no layout left in them. `ast` parses what Python 3.11 can, and libcst the rest.

A node is a dict with libcst's class name as `kind`, and its fields in libcst's order, which digests rest on. Unlike
there, blocks are lists (a lambda's too), `elif` chains are flat, literals are `Const`, and a bound name is `Store`.
"""

import ast
import re
import warnings
from collections.abc import Callable, Iterator
from itertools import count
from typing import TYPE_CHECKING, Any, Literal, cast

from structure.syntax.layout import Layout, end_of, start_of
from structure.syntax.node_types import Node
from structure.syntax.nodes import constant, joined, mark_bound, walk

if TYPE_CHECKING:
    from structure.syntax.holes import Holes

GRAMMAR = (3, 11)  # whichever Python runs, so that each construct takes the same way on all
OPERATORS: dict[type, str] = {
    ast.Add: "Add", ast.Sub: "Subtract", ast.Mult: "Multiply", ast.Div: "Divide", ast.FloorDiv: "FloorDivide",
    ast.Mod: "Modulo", ast.Pow: "Power", ast.LShift: "LeftShift", ast.RShift: "RightShift", ast.BitOr: "BitOr",
    ast.BitAnd: "BitAnd", ast.BitXor: "BitXor", ast.MatMult: "MatrixMultiply", ast.And: "And", ast.Or: "Or",
    ast.UAdd: "Plus", ast.USub: "Minus", ast.Invert: "BitInvert", ast.Not: "Not", ast.Eq: "Equal",
    ast.NotEq: "NotEqual", ast.Lt: "LessThan", ast.LtE: "LessThanEqual", ast.Gt: "GreaterThan",
    ast.GtE: "GreaterThanEqual", ast.Is: "Is", ast.IsNot: "IsNot", ast.In: "In", ast.NotIn: "NotIn",
}  # fmt: skip
# The nodes that only need other names: the kind, and each field as `ours=theirs`.
RENAMED: dict[type, str] = {
    ast.Assign: "Assign targets value", ast.AnnAssign: "AnnAssign target annotation value", ast.Return: "Return value",
    ast.Raise: "Raise exc cause", ast.Assert: "Assert test msg", ast.Break: "Break", ast.Continue: "Continue",
    ast.For: "For target iter body orelse", ast.AsyncFor: "For target iter body orelse",
    ast.While: "While test body orelse", ast.With: "With items body", ast.AsyncWith: "With items body",
    ast.Try: "Try body handlers orelse finalbody", ast.TryStar: "TryStar body handlers orelse finalbody",
    ast.NamedExpr: "NamedExpr target value", ast.IfExp: "IfExp test when_true=body when_false=orelse",
    ast.List: "List elements=elts", ast.Set: "Set elements=elts", ast.Starred: "StarredElement value",
    ast.Await: "Await expression=value", ast.Yield: "Yield value", ast.YieldFrom: "Yield value",
    ast.Match: "Match subject cases", ast.MatchValue: "MatchValue value", ast.MatchOr: "MatchOr patterns",
}  # fmt: skip
ASYNCHRONOUS = (ast.AsyncFor, ast.AsyncWith, ast.AsyncFunctionDef)
# In an f-string, what `ast` drops or misplaces: `{x=}`, an empty piece, triple quotes, rare escapes, another one.
LOST_BY_AST = re.compile(rb"""=\s*[!:}#]|(?:""|'')(?![),}])|\\[^nrt"'\\]|\{.*\b(?i:r?[fb]r?)['"]""")
SEVERAL_BYTES = re.compile(rb"""(?i)['"\s]r?br?['"]""")  # whose pieces stay apart


def _made(kind: str, line: int | None, **fields: Any) -> Node:
    """Empty fields are left out, except for a body."""
    node = {"kind": kind} | {name: value for name, value in fields.items() if value or name == "body"}
    return mark_bound(cast(Node, node | {"line": line} if line else node))


def _name(name: str | None) -> Node | None:
    return {"kind": "Name", "id": name} if name else None


class _Converter:
    def __init__(self, text: str, comprehensions: Iterator[int], lines_before: int = 0) -> None:
        self._text, self._comprehensions, self._before = text, comprehensions, lines_before
        self._holes: Holes | None = None

    def module(self, *, by_libcst: bool = False) -> list[Node]:
        if not by_libcst:
            try:
                module = ast.parse(self._text, feature_version=GRAMMAR)
            except SyntaxError:
                by_libcst = True
        if by_libcst:
            from structure.syntax.holes import Holes  # libcst is slow to import

            self._holes = Holes(self._text, self._before, self._fragment)
            module = ast.parse(self._holes.rest, feature_version=GRAMMAR)
        self._layout = Layout(self._holes.rest if self._holes else self._text, self._before)
        statements = self.each([*(ast.increment_lineno(module, self._before) if self._before else module).body])
        self._holes = None  # it refers back, and the cycle would keep libcst's tree
        return statements

    def _fragment(self, code: str, line: int, column: int, *, by_libcst: bool = False) -> Node:
        converter = _Converter(f"_ = (\n{' ' * column}{code}\n)", self._comprehensions, line - 2)
        return converter.module(by_libcst=by_libcst)[0]["value"]

    def lower(self, node: Any) -> Any:
        return _LOWERERS[type(node)](self, node)

    def each(self, nodes: list[ast.AST]) -> list[Node]:
        """A statement may give none, or several."""
        found = []
        for node in nodes:
            lowered = _LOWERERS[type(node)](self, node)
            found += lowered if type(lowered) is list else [lowered]
        return found

    def renamed(self, node: Any) -> Node:
        kind, fields = _FIELDS[type(node)]
        lowered: Any = {"kind": kind}
        for ours, theirs in fields:
            if (value := self.lower(getattr(node, theirs))) or ours == "body":
                lowered[ours] = value
        if type(node) in ASYNCHRONOUS:
            lowered["asynchronous"] = _made("Asynchronous", node.lineno)
        lowered["line"] = node.lineno
        return mark_bound(lowered)

    def suspension(self, node: ast.Await | ast.Yield | ast.YieldFrom) -> Node:
        lowered = self.renamed(node) | {"end": [*end_of(node)]}
        return lowered | {"star": "from"} if isinstance(node, ast.YieldFrom) else lowered

    def literal(self, node: ast.Constant) -> Node:
        if self._holes:
            return self._holes.at(start_of(node)) or constant(node.value)
        if type(node.value) is bytes and SEVERAL_BYTES.search(source := self._layout.source(node)):
            return self._fragment(source.decode(), *start_of(node), by_libcst=True)
        return constant(node.value)

    def statement(self, node: ast.Expr) -> Node | list[Node]:
        value = self.lower(node.value)
        if self._holes and self._holes.is_a_statement(start_of(node.value)):
            return [value]
        return [] if value["kind"] == "Const" else {"kind": "Expr", "value": value, "line": node.lineno}

    def attribute(self, node: ast.Attribute) -> Node:
        return {"kind": "Attribute", "value": self.lower(node.value), "attr": node.attr, "line": node.lineno}

    def call(self, node: ast.Call) -> Node:
        lowered: Node = {"kind": "Call", "func": self.lower(node.func)}
        if node.args or node.keywords:
            given: list[Any] = [*node.args, *node.keywords]
            lowered["args"] = [
                self._argument(each) for each in (sorted(given, key=start_of) if node.keywords else given)
            ]
        lowered["line"], lowered["end"] = node.lineno, [*end_of(node)]
        return lowered

    def _argument(self, node: ast.expr | ast.keyword) -> Node:
        if isinstance(node, ast.keyword) and node.arg:
            return {"kind": "Arg", "value": self.lower(node.value), "keyword": node.arg, "line": node.lineno}
        if isinstance(node, ast.keyword | ast.Starred):
            star = "*" if isinstance(node, ast.Starred) else "**"
            return {"kind": "Arg", "value": self.lower(node.value), "star": star, "line": node.lineno}
        return {"kind": "Arg", "value": self.lower(node), "line": node.lineno}

    def _operator(self, operator: ast.AST, left: ast.AST, right: ast.AST, suffix: str = "") -> Node:
        spelled = "!=" * isinstance(operator, ast.NotEq)
        return _made(OPERATORS[type(operator)] + suffix, self._layout.line_between(left, right), value=spelled)

    def binary(self, node: ast.BinOp) -> Node:
        left, operator = self.lower(node.left), self._operator(node.op, node.left, node.right)
        return _made("BinaryOperation", node.lineno, left=left, operator=operator, right=self.lower(node.right))

    def boolean(self, node: ast.BoolOp) -> Node:
        left: Node = self.lower(node.values[0])
        for before, each in zip(node.values, node.values[1:], strict=False):
            operator = self._operator(node.op, before, each)
            left = _made("BooleanOperation", node.lineno, left=left, operator=operator, right=self.lower(each))
        return left

    def comparison(self, node: ast.Compare) -> Node:
        left = self.lower(node.left)
        comparisons = [
            _made("ComparisonTarget", None, operator=self._operator(sign, before, each), comparator=self.lower(each))
            for sign, before, each in zip(node.ops, [node.left, *node.comparators], node.comparators, strict=False)
        ]
        return _made("Comparison", node.lineno, left=left, comparisons=comparisons)

    def unary(self, node: ast.UnaryOp) -> Node:
        operator = {"kind": OPERATORS[type(node.op)]}
        return _made("UnaryOperation", node.lineno, operator=operator, expression=self.lower(node.operand))

    def update(self, node: ast.AugAssign) -> Node:
        target, operator = self.lower(node.target), self._operator(node.op, node.target, node.value, "Assign")
        return _made("AugAssign", node.lineno, target=target, operator=operator, value=self.lower(node.value))

    def subscript(self, node: ast.Subscript) -> Node:
        value, inside = self.lower(node.value), node.slice
        keys, has_comma = [inside], False
        if isinstance(inside, ast.Tuple) and not self._layout.is_parenthesized(inside, inside.elts):
            keys, has_comma = inside.elts, self._layout.has_comma(inside.elts[-1], inside)
        elements = [
            {
                "kind": "SubscriptElement",
                "index": self._index(each),
                "line": each.lineno,
                "tuple": has_comma or each is not keys[-1],
            }
            for each in keys
        ]
        return _made("Subscript", node.lineno, value=value, slice=elements)

    def _index(self, node: ast.expr) -> Node:
        if isinstance(node, ast.Slice):
            return _made("Slice", None, **{name: self.lower(getattr(node, name)) for name in node._fields})
        if isinstance(node, ast.Starred):
            return {"kind": "Index", "value": self.lower(node.value), "star": "*"}
        return {"kind": "Index", "value": self.lower(node)}

    def sequence(self, node: ast.Tuple) -> Node:
        return _made("Tuple", self._layout.line_inside(node, node.elts), elements=self.each([*node.elts]))

    def mapping(self, node: ast.Dict) -> Node:
        elements = [
            {"kind": "DictElement", "key": self.lower(key), "value": self.lower(value), "line": key.lineno}
            if key
            else {"kind": "StarredDictElement", "value": self.lower(value), "line": value.lineno}
            for key, value in zip(node.keys, node.values, strict=True)
        ]
        return _made("Dict", node.lineno, elements=elements)

    def comprehension(self, node: Any) -> Node:
        """Its variables become `name#n`, which makes them ordinary locals of the enclosing scope."""
        results = {name: self.lower(getattr(node, name)) for name in node._fields if name != "generators"}
        is_lazy = isinstance(node, ast.GeneratorExp)
        line = self._layout.line_inside(node, [node.elt]) if is_lazy else node.lineno
        lowered = _made(type(node).__name__, line, **results, for_in=self._clauses(*node.generators))
        number, bound = next(self._comprehensions), set[str]()
        clause: Node | None = lowered["for_in"]
        while clause:
            bound |= {each["id"] for each in walk(clause["target"]) if each["kind"] == "Store"}
            clause = clause.get("inner_for_in")
        outside = {id(each) for each in walk(lowered["for_in"]["iter"])}
        for each in walk(lowered):
            field: Literal["parameter", "id"] = "parameter" if each["kind"] == "Param" else "id"
            if each.get(field) in bound and id(each) not in outside:
                each[field] += f"#{number}"
        return lowered

    def _clauses(self, first: ast.comprehension, *rest: ast.comprehension) -> Node:
        return _made(
            "CompFor",
            None,
            target=self.lower(first.target),
            iter=self.lower(first.iter),
            ifs=[{"kind": "CompIf", "test": self.lower(each)} for each in first.ifs],
            inner_for_in=rest and self._clauses(*rest),
            asynchronous=first.is_async and _made("Asynchronous", first.target.lineno),
        )

    def string(self, node: ast.JoinedStr) -> Node:
        source = self._layout.source(node)
        has_raw_text = b"\\" in source and any(getattr(each, "format_spec", None) for each in node.values)
        if has_raw_text or LOST_BY_AST.search(source):
            return self._fragment(source.decode(), *start_of(node), by_libcst=True)
        return joined(self._pieces(node))

    def _pieces(self, node: Any) -> list[Node]:
        return [self.lower(each) for each in node.values if getattr(each, "value", None) != ""] if node else []

    def interpolation(self, node: ast.FormattedValue) -> Node:
        value, conversion = self.lower(node.value), node.conversion > 0 and chr(node.conversion)
        specification = self._pieces(node.format_spec)
        return _made(
            "FormattedStringExpression", None, expression=value, conversion=conversion, format_spec=specification
        )

    def anonymous(self, node: ast.Lambda) -> Node:
        body = [_made("Return", node.lineno, value=self.lower(node.body))]
        return _made("Lambda", node.lineno, params=self._parameters(node.args), body=body) | {"end": [*end_of(node)]}

    def _parameters(self, node: ast.arguments) -> list[Node]:
        positional = [*(("/", each) for each in node.posonlyargs), *(("", each) for each in node.args)]
        every = [*positional, ("*", node.vararg), *(("=", each) for each in node.kwonlyargs), ("**", node.kwarg)]
        defaults = [*[None] * (len(positional) - len(node.defaults)), *node.defaults, None, *node.kw_defaults, None]
        return [
            _made(
                "Param",
                each.lineno,
                parameter=each.arg,
                annotation=self.lower(each.annotation),
                default=self.lower(default),
                star=star,
            )
            for (star, each), default in zip(every, defaults, strict=True)
            if each
        ]

    def function(self, node: ast.FunctionDef | ast.AsyncFunctionDef) -> Node:
        return self._definition(
            "FunctionDef",
            node,
            params=self._parameters(node.args),
            body=self.lower(node.body),
            decorators=self._decorators(node.decorator_list),
            returns=self.lower(node.returns),
            asynchronous=type(node) in ASYNCHRONOUS and _made("Asynchronous", node.lineno),
        )

    def class_(self, node: ast.ClassDef) -> Node:
        return self._definition(
            "ClassDef",
            node,
            body=self.lower(node.body),
            bases=[self._argument(each) for each in node.bases if getattr(each, "id", "") != "object"],
            keywords=list(map(self._argument, node.keywords)),
            decorators=self._decorators(node.decorator_list),
        )

    def _decorators(self, nodes: list[ast.expr]) -> list[Node]:
        return [_made("Decorator", self._layout.line_before(b"@", each), decorator=self.lower(each)) for each in nodes]

    def _definition(self, kind: str, node: Any, **fields: Any) -> Node:
        generic = self._holes and self._holes.at(start_of(node))
        lowered = _made(kind, node.lineno, name=_name(node.name), **fields, type_parameters=generic)
        return lowered | {"doc": doc} if (doc := ast.get_docstring(node)) else lowered

    def branches(self, node: ast.If) -> Node:
        chain = [node]
        while (rest := chain[-1].orelse) and isinstance(rest[0], ast.If) and self._layout.is_elif(rest[0]):
            chain.append(rest[0])
        found = [_made("Branch", each.lineno, test=self.lower(each.test), body=self.lower(each.body)) for each in chain]
        return {"kind": "If", "line": node.lineno, "branches": found, "orelse": self.lower(rest)}

    def handler(self, node: ast.ExceptHandler) -> Node:
        kind = "ExceptStarHandler" if self._layout.catches_groups(node) else "ExceptHandler"
        return _made(kind, node.lineno, body=self.lower(node.body), type=self.lower(node.type), name=_name(node.name))

    def manager(self, node: ast.withitem) -> Node:
        line = node.context_expr.lineno
        return _made("WithItem", line, item=self.lower(node.context_expr), asname=self.lower(node.optional_vars))

    def deletion(self, node: ast.Delete) -> Node:
        targets = self.each([*node.targets])
        is_one = len(targets) == 1 and not self._layout.has_comma(node.targets[0], node)
        return _made("Del", node.lineno, target=targets[0] if is_one else _made("Tuple", node.lineno, elements=targets))

    def declaration(self, node: ast.Global | ast.Nonlocal) -> Node:
        return _made(type(node).__name__, node.lineno, names=list(map(_name, node.names)))

    def imports(self, node: ast.Import | ast.ImportFrom) -> list[Node]:
        """One `Import` node for each name bound."""
        common: Node = {"kind": "Import", "line": node.lineno}
        if isinstance(node, ast.Import):
            modules = [(each, each.name if each.asname else each.name.partition(".")[0]) for each in node.names]
            return [common | {"module": top, "path": each.name, "binds": each.asname or top} for each, top in modules]
        common["module"] = "." * node.level + (node.module or "")
        if node.names[0].name == "*":
            return [common | {"binds": "*"}]
        return [common | {"member": each.name, "binds": each.asname or each.name} for each in node.names]

    def case(self, node: ast.match_case) -> Node:
        line, pattern = self._layout.line_before(b"case", node.pattern), self.lower(node.pattern)
        return _made("MatchCase", line, pattern=pattern, body=self.lower(node.body), guard=self.lower(node.guard))

    def pattern(self, node: ast.pattern) -> Node:
        line, lower = node.lineno, self.lower
        match node:
            case ast.MatchSingleton(value):
                return _made("MatchSingleton", line, value=constant(value))
            case ast.MatchSequence(patterns):
                kind = "MatchTuple" if self._layout.is_parenthesized(node, patterns) else "MatchList"
                return _made(kind, line, patterns=lower(patterns))
            case ast.MatchStar(name):
                return _made("MatchStar", line, name=_name(name))
            case ast.MatchAs(pattern, name):
                return _made("MatchAs", line, pattern=lower(pattern), name=_name(name))
            case ast.MatchMapping(keys, patterns, rest):
                elements = [
                    _made("MatchMappingElement", key.lineno, key=lower(key), pattern=lower(each))
                    for key, each in zip(keys, patterns, strict=True)
                ]
                return _made("MatchMapping", line, elements=elements, rest=_name(rest))
        assert isinstance(node, ast.MatchClass)
        named = [
            _made("MatchKeywordElement", each.lineno, attribute=name, pattern=lower(each))
            for name, each in zip(node.kwd_attrs, node.kwd_patterns, strict=True)
        ]
        return _made("MatchClass", line, cls=lower(node.cls), patterns=lower(node.patterns), kwds=named)


_FIELDS = {
    of: (kind, [(each.partition("=")[0], each.rpartition("=")[2]) for each in fields])
    for of, (kind, *fields) in zip(RENAMED, map(str.split, RENAMED.values()), strict=True)
}
_PATTERNS = (ast.MatchSingleton, ast.MatchSequence, ast.MatchStar, ast.MatchAs, ast.MatchMapping, ast.MatchClass)
_LOWERERS: dict[type, Callable[[_Converter, Any], Any]] = {
    **dict.fromkeys(RENAMED, _Converter.renamed),
    **dict.fromkeys(_PATTERNS, _Converter.pattern),
    **dict.fromkeys((ast.Await, ast.Yield, ast.YieldFrom), _Converter.suspension),
    **dict.fromkeys((ast.ListComp, ast.SetComp, ast.DictComp, ast.GeneratorExp), _Converter.comprehension),
    **dict.fromkeys((ast.FunctionDef, ast.AsyncFunctionDef), _Converter.function),
    **dict.fromkeys((ast.Global, ast.Nonlocal), _Converter.declaration),
    **dict.fromkeys((ast.Import, ast.ImportFrom), _Converter.imports),
    list: _Converter.each, type(None): lambda *_: None, ast.Pass: lambda *_: [],
    ast.Name: lambda _, node: {"kind": "Name", "id": node.id},
    ast.Constant: _Converter.literal, ast.Expr: _Converter.statement, ast.Attribute: _Converter.attribute,
    ast.Call: _Converter.call, ast.BinOp: _Converter.binary, ast.BoolOp: _Converter.boolean,
    ast.Compare: _Converter.comparison, ast.UnaryOp: _Converter.unary, ast.AugAssign: _Converter.update,
    ast.Subscript: _Converter.subscript, ast.Tuple: _Converter.sequence, ast.Dict: _Converter.mapping,
    ast.JoinedStr: _Converter.string, ast.FormattedValue: _Converter.interpolation, ast.Lambda: _Converter.anonymous,
    ast.ClassDef: _Converter.class_, ast.If: _Converter.branches, ast.ExceptHandler: _Converter.handler,
    ast.withitem: _Converter.manager, ast.Delete: _Converter.deletion, ast.match_case: _Converter.case,
}  # fmt: skip


def parse(text: str) -> Node:
    """A `Module` node, or an `Unparsable` one with the line of the error."""
    try:
        with warnings.catch_warnings(action="ignore"):  # bad escapes in the user's strings
            return {"kind": "Module", "body": _Converter(text, count(1)).module()}
    except (SyntaxError, ValueError) as error:
        return {"kind": "Unparsable", "line": getattr(error, "lineno", None) or 1, "body": []}
    except MemoryError:  # which is how `ast` says that its own stack is full
        raise RecursionError from None

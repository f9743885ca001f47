"""Makes a frame's hidden state visible.

Python keeps loop iterators, entered context managers, the operands of a half-evaluated expression and a
pending exception where no tool can read them. So the application's functions are compiled with calls that
pass each of these through unchanged and note it on the way.
"""

import ast
import sys
from collections.abc import Callable, Iterator
from functools import partial
from types import CodeType, FrameType
from typing import Any, NamedTuple

from upgrade_check.replay.audit import address

KEEPER_NAME = "__upgrade_check_keeper__"
COMPREHENSION_FRAMES = ("<listcomp>", "<setcomp>", "<dictcomp>")  # Python 3.11 gives each a frame of its own
JUMP = -1  # the slot of a return, break or continue that is on its way out
THRESHOLD = -2  # the slot that names the context manager which a frame is entering or leaving


class Site(NamedTuple):
    hidden: tuple[int, ...]  # the slots that matter while a frame waits here
    subject: int  # the slot of what it calls or awaits


SiteKey = tuple[str, int, int]  # an expression's kind and end, or Enter or Exit with a `with`'s line and item
Sites = dict[SiteKey, Site | None]  # None where two share a key


class Keeper:
    def __init__(self) -> None:
        self.held: dict[tuple[int, int], Any] = {}  # by frame id and slot; holding frames would delay finalisers

    def _key(self, slot: int) -> tuple[int, int]:
        frame = sys._getframe(2)
        while frame.f_code.co_name in COMPREHENSION_FRAMES and frame.f_back:
            frame = frame.f_back
        return address(frame), slot

    def keep(self, slot: int, value: Any = None) -> Any:
        self.held[self._key(slot)] = value
        return value

    def iterate(self, slot: int, iterable: Any) -> Any:
        iterator = self.held[self._key(slot)] = iter(iterable)
        return iterator if hasattr(iterator, "__iter__") else _Iterable(iterator)

    def unpack(self, slot: int, value: Any, is_mapping: bool) -> Any:
        unpacked = self.held[self._key(slot)] = {**value} if is_mapping else (*value,)
        return unpacked

    def start(self, slot: int, source: Any) -> Any:
        self.held[self._key(slot)] = []
        return source

    def collect(self, slot: int, value: Any) -> Any:
        self.held[self._key(slot)].append(value)
        return value

    def finish(self, slot: int, built: Any) -> Any:
        self.held.pop(self._key(slot), None)
        return built

    def second(self, _first: object, value: Any) -> Any:
        return value

    def jump(self, kind: str, value: Any = None) -> Any:
        self.held[self._key(JUMP)] = kind, value
        return value

    def pending(self, slot: int) -> None:
        self.held[self._key(slot)] = sys.exception(), self.held.get(self._key(JUMP))

    def handling(self, slot: int) -> None:
        self.held[self._key(slot)] = sys.exception()

    def enter(self, slot: int, threshold: SiteKey, manager: Any) -> Any:
        self.held[self._key(slot)], self.held[self._key(THRESHOLD)] = manager, threshold
        return manager

    def resume(self, slot: int) -> None:
        self.held[self._key(JUMP)] = self.held[self._key(slot)][1]

    def value(self, frame: FrameType, slot: int) -> Any:
        return self.held[address(frame), slot]


class _Iterable(NamedTuple):
    iterator: Iterator[Any]

    def __iter__(self) -> Iterator[Any]:
        return self.iterator


KEEPER = Keeper()
Hidden = tuple[int, ...]
Setter = Callable[[ast.expr], None]


def _can_wait(node: ast.AST) -> bool:
    return any(isinstance(each, ast.Call | ast.Await | ast.Yield | ast.YieldFrom) for each in ast.walk(node))


def _call(method: str, at: ast.AST, *arguments: object) -> ast.expr:
    keeper = ast.Attribute(ast.Name(KEEPER_NAME, ast.Load()), method, ast.Load())
    call = ast.Call(keeper, [each if isinstance(each, ast.expr) else ast.Constant(each) for each in arguments], [])  # type: ignore[arg-type]
    return ast.copy_location(call, at)


def _statement(method: str, at: ast.AST, *arguments: object) -> ast.stmt:
    return ast.copy_location(ast.Expr(_call(method, at, *arguments)), at)


def _then(body: list[ast.stmt], finalbody: list[ast.stmt]) -> list[ast.stmt]:
    return [ast.copy_location(ast.Try(body, [], [], finalbody), body[0])]


def _field(node: ast.AST, name: str) -> list[tuple[ast.expr, Setter]]:
    value = getattr(node, name)
    if isinstance(value, list):
        return [(each, partial(value.__setitem__, index)) for index, each in enumerate(value) if each]
    return [(value, lambda new: setattr(node, name, new))] if value else []


OPERANDS: dict[type, tuple[str, ...]] = {
    ast.BinOp: ("left", "right"), ast.Compare: ("left", "comparators"), ast.List: ("elts",), ast.Tuple: ("elts",),
    ast.Set: ("elts",), ast.Subscript: ("value", "slice"),
}  # fmt: skip
NO_OPERANDS: dict[type, tuple[str, ...]] = {
    ast.Attribute: ("value",), ast.BoolOp: ("values",), ast.IfExp: ("test", "body", "orelse"),
    ast.Starred: ("value",), ast.UnaryOp: ("operand",), ast.AnnAssign: ("value",), ast.Assert: ("test", "msg"),
    ast.Assign: ("value",), ast.Expr: ("value",), ast.If: ("test",), ast.Match: ("subject",), ast.Raise: ("exc",),
    ast.Return: ("value",), ast.While: ("test",), ast.NamedExpr: ("value",),
}  # fmt: skip


class _Rewriter(ast.NodeTransformer):
    """An expression that it does not descend into has no site, and a frame that waits there is not comparable."""

    def __init__(self) -> None:
        self.sites: Sites = {}
        self._slots = 0
        self._has_finally = False
        self._collected: dict[ast.AST, int] = {}  # each comprehension's slot

    def slot(self) -> int:
        self._slots += 1
        return self._slots

    def function(self, node: ast.FunctionDef | ast.AsyncFunctionDef | ast.Lambda) -> None:
        if isinstance(node, ast.Lambda):
            self.expression(node.body, ())
        else:
            self._has_finally = any(
                isinstance(each, ast.With | ast.AsyncWith) or getattr(each, "finalbody", None)
                for each in ast.walk(node)
            )
            node.body = self.block(node.body, ())

    def block(self, statements: list[ast.stmt], hidden: Hidden) -> list[ast.stmt]:
        return [new for statement in statements for new in self.statement(statement, hidden)]

    def statement(self, node: ast.stmt, hidden: Hidden) -> list[ast.stmt]:
        for name in NO_OPERANDS.get(type(node), ()):
            for child, _ in _field(node, name):
                self.expression(child, hidden)
        match node:
            case ast.For() | ast.AsyncFor():
                return self._loop(node, hidden)
            case ast.With() | ast.AsyncWith():
                return self._with(node, 0, hidden)
            case ast.Try() | ast.TryStar():
                return self._try(node, hidden)
            case ast.If() | ast.While():
                node.body, node.orelse = self.block(node.body, hidden), self.block(node.orelse, hidden)
            case ast.Match():
                for case in node.cases:
                    case.body = self.block(case.body, hidden)
            case ast.AugAssign() if _can_wait(node.value) and not _can_wait(node.target):
                slot = self.slot()
                self.expression(node.value, (*hidden, slot))
                before = ast.parse(ast.unparse(node.target), mode="eval").body
                for each in ast.walk(before):
                    ast.copy_location(each, node.target)
                operands = [before, getattr(before, "value", ast.Constant(None))]
                if isinstance(before, ast.Subscript) and not isinstance(before.slice, ast.Slice):
                    operands.append(before.slice)
                kept = _call("keep", node.target, slot, ast.Tuple(operands, ast.Load()))
                node.value = _call("second", node.value, kept, node.value)
            case ast.Return(value=ast.expr() as value) if self._has_finally:
                node.value = _call("jump", value, "Return", value)
            case ast.Return() | ast.Break() | ast.Continue() if self._has_finally:
                return [_statement("jump", node, type(node).__name__), node]
        return [node]

    def _loop(self, node: ast.For | ast.AsyncFor, hidden: Hidden) -> list[ast.stmt]:
        slot = self.slot()
        self.expression(node.iter, hidden)
        node.iter = _call("iterate" if isinstance(node, ast.For) else "keep", node.iter, slot, node.iter)
        node.body, node.orelse = self.block(node.body, (*hidden, slot)), self.block(node.orelse, hidden)
        # Let go as the loop would, since an abandoned generator runs its `finally` then.
        return _then([node], [_statement("keep", node, slot)])

    def _with(self, node: ast.With | ast.AsyncWith, index: int, hidden: Hidden) -> list[ast.stmt]:
        """One statement for each item. Python gives entering and leaving no position of their own, so it is noted."""
        item, manager, outcome = node.items[index], self.slot(), self.slot()
        entering, leaving = ("Enter", node.lineno, index), ("Exit", node.lineno, index)
        self.expression(item.context_expr, hidden)
        hidden += (manager,)
        is_plain = isinstance(item.optional_vars, ast.Name | None)  # any other target can run code
        self.sites |= {
            entering: Site(hidden, manager) if is_plain else None,
            leaving: Site((*hidden, outcome), manager),
        }
        item.context_expr = _call("enter", item.context_expr, manager, entering, item.context_expr)
        inside = self._with(node, index + 1, hidden) if node.items[index + 1 :] else self.block(node.body, hidden)
        start = [_statement("keep", node, THRESHOLD), _statement("keep", node, JUMP)]
        end = [_statement("pending", node, outcome), _statement("keep", node, THRESHOLD, leaving)]
        body = _then([*start, *inside, _statement("keep", node, JUMP)], end)
        return _then([ast.copy_location(type(node)([item], body), node)], [_statement("keep", node, THRESHOLD)])

    def _try(self, node: ast.Try | ast.TryStar, hidden: Hidden) -> list[ast.stmt]:
        node.body, node.orelse = self.block(node.body, hidden), self.block(node.orelse, hidden)
        for handler in node.handlers:
            slot = self.slot()
            # What `except*` has yet to hand to its other clauses cannot be seen.
            body = self.block(handler.body, (*hidden, slot)) if isinstance(node, ast.Try) else handler.body
            handler.body = [_statement("handling", handler, slot), *body]
        if not node.finalbody:
            return [node]
        slot = self.slot()
        for completing in (node.orelse or node.body, *(each.body for each in node.handlers)):
            completing.append(_statement("keep", node, JUMP))
        node.finalbody = [
            _statement("pending", node, slot),
            *self.block(node.finalbody, (*hidden, slot)),
            _statement("resume", node, slot),
        ]
        return [_statement("keep", node, JUMP), node]

    def expression(self, node: ast.expr, hidden: Hidden) -> None:
        match node:
            case ast.Call():
                subject = self.slot()
                self.expression(node.func, hidden)
                keywords = [each for keyword in node.keywords for each in _field(keyword, "value")]
                mappings = {id(each.value) for each in node.keywords if each.arg is None}
                self._operands([*_field(node, "args"), *keywords], (*hidden, subject), mappings)
                node.func = _call("keep", node.func, subject, node.func)
                self._site("Call", node, Site(hidden, subject))
            case ast.Await() | ast.Yield() | ast.YieldFrom():
                subject = self.slot()
                if node.value:
                    self.expression(node.value, hidden)
                node.value = _call("keep", node, subject, node.value)
                self._site("Await" if isinstance(node, ast.Await) else "Yield", node, Site(hidden, subject))
            case ast.Dict():
                keys, ordered = iter(_field(node, "keys")), []
                for key, value in zip(node.keys, _field(node, "values"), strict=True):
                    ordered += [next(keys), value] if key else [value]
                mappings = {id(value) for key, value in zip(node.keys, node.values, strict=True) if not key}
                self._operands(ordered, hidden, mappings)
            case ast.ListComp() | ast.SetComp() | ast.DictComp():
                self._comprehension(node, hidden)
            case _:
                self._operands([each for name in OPERANDS.get(type(node), ()) for each in _field(node, name)], hidden)
                for name in NO_OPERANDS.get(type(node), ()):
                    for child, _ in _field(node, name):
                        self.expression(child, hidden)

    def _operands(
        self, operands: list[tuple[ast.expr, Setter]], hidden: Hidden, mappings: set[int] | None = None
    ) -> None:
        """Each is kept if a later one can wait."""
        last = max((index for index, (each, _) in enumerate(operands) if _can_wait(each)), default=-1)
        for index, (operand, replace) in enumerate(operands[: last + 1]):
            if isinstance(operand, ast.Slice):
                return
            self.expression(operand, hidden)
            if index < last and not isinstance(operand, ast.Constant):
                hidden += (self.slot(),)
                if isinstance(operand, ast.Starred):
                    operand.value = _call("unpack", operand, hidden[-1], operand.value, False)
                elif mappings and id(operand) in mappings:
                    replace(_call("unpack", operand, hidden[-1], operand, True))
                else:
                    replace(_call("keep", operand, hidden[-1], operand))

    def _comprehension(self, node: ast.ListComp | ast.SetComp | ast.DictComp, hidden: Hidden) -> None:
        if not _can_wait(node):
            return
        built = self._collected[node] = self.slot()
        for index, clause in enumerate(node.generators):
            self.expression(clause.iter, hidden)
            source = clause.iter if index else _call("start", clause.iter, built, clause.iter)
            hidden += (self.slot(),) if index else (built, self.slot())
            clause.iter = _call("keep" if clause.is_async else "iterate", clause.iter, hidden[-1], source)
            for condition in clause.ifs:
                self.expression(condition, hidden)
        for name in ("key", "value") if isinstance(node, ast.DictComp) else ("elt",):
            self.expression(part := getattr(node, name), hidden)
            setattr(node, name, _call("collect", part, built, part))

    def _finish(self, node: ast.expr) -> ast.AST:
        """Once built, its items are let go, or they would look shared."""
        self.generic_visit(node)
        return _call("finish", node, self._collected[node], node) if node in self._collected else node

    visit_ListComp = visit_SetComp = visit_DictComp = _finish

    def _site(self, kind: str, node: ast.expr, site: Site) -> None:
        key = kind, node.end_lineno or 0, node.end_col_offset or 0
        self.sites[key] = None if key in self.sites else site


def compile_with_spills(source: bytes, path: str) -> tuple[CodeType, Sites]:
    tree, rewriter = ast.parse(source, path), _Rewriter()
    kinds = ast.FunctionDef, ast.AsyncFunctionDef, ast.Lambda
    for node in [each for each in ast.walk(tree) if isinstance(each, kinds)]:
        rewriter.function(node)
    try:
        return compile(ast.fix_missing_locations(rewriter.visit(tree)), path, "exec", dont_inherit=True), rewriter.sites
    except SyntaxError:  # the added blocks are more than Python can nest, so this file's frames are not comparable
        return compile(source, path, "exec", dont_inherit=True), {}

"""Rewrites code as it runs where a patch is true, with the patch's deprecation in the place of the call, or nothing."""

from collections.abc import Collection, Iterator
from itertools import takewhile

import libcst as cst

from structure.fixing import trees
from structure.fixing.trees import Statements

Instead = dict[cst.Call, cst.BaseExpression]
LAZY = (cst.Lambda, cst.BaseComp, cst.Comparison, cst.Assert)


def _unawaited(node: cst.CSTNode | None) -> cst.CSTNode | None:
    return node.expression if isinstance(node, cst.Await) else node


def _evaluated(node: cst.CSTNode) -> Iterator[cst.CSTNode]:
    """The calls and awaits in the order that they run in. Code that may not run, or may run again, is given whole."""
    match node:
        case cst.If(test=first) | cst.IfExp(test=first) | cst.BooleanOperation(left=first):
            yield from _evaluated(first)
        case cst.Assign(value=first) | cst.AnnAssign(value=cst.CSTNode() as first):
            yield from _evaluated(first)
        case cst.For(iter=first):
            yield from _evaluated(first)
        case _ if not isinstance(node, (*LAZY, cst.BaseCompoundStatement)):
            yield from (each for part in trees.parts(node) for each in _evaluated(part))
            if not isinstance(node, cst.Call | cst.Await | cst.Yield):
                return
    yield node


class Folding(cst.CSTTransformer):
    def __init__(self, calls: Collection[cst.Call], instead: Instead | None = None) -> None:
        """Afterwards, `unplaced` has the calls whose deprecation cannot be a statement at the same point of a run."""
        self.unplaced, self._retires = dict(instead or {}), instead is not None
        self._calls, self._answers = calls, set[cst.CSTNode]()
        self._true, self._false = cst.Name("True"), cst.Name("False")

    def _truth(self, node: cst.CSTNode | None) -> bool | None:
        return True if node is self._true else False if node is self._false else None

    def visit_FunctionDef(self, node: cst.FunctionDef) -> None:
        """A variable that holds nothing but the answer goes too."""
        assignments = (each for each in trees.walk(node.body, stops=trees.SCOPES) if isinstance(each, cst.Assign))
        for each in (each for each in assignments if _unawaited(each.value) in self._calls):
            name = trees.dotted(each.targets[0].target)
            scopes = (one for one in trees.walk(node) if isinstance(one, cst.FunctionDef | cst.Lambda))
            bindings = [trees.dotted(one) for scope in scopes for one in trees.targets(scope.params, scope.body)]
            if not (each.targets[1:] or name[1:]) and bindings.count(name) == 1 and name[0] in trees.locals_of(node):
                uses = {one for one in trees.mentions(node.body) if trees.dotted(one) == name}
                self._answers |= {each, *uses} - {each.targets[0].target}

    def leave_Name(self, original_node: cst.Name, updated_node: cst.Name) -> cst.Name:
        return self._true if original_node in self._answers else updated_node

    def leave_Call(self, original_node: cst.Call, updated_node: cst.Call) -> cst.BaseExpression:
        return self._true if original_node in self._calls else updated_node

    def leave_Await(self, original_node: cst.Await, updated_node: cst.Await) -> cst.BaseExpression:
        return self._true if original_node.expression in self._calls else updated_node

    def leave_UnaryOperation(
        self, original_node: cst.UnaryOperation, updated_node: cst.UnaryOperation
    ) -> cst.BaseExpression:
        truth = self._truth(updated_node.expression) if isinstance(updated_node.operator, cst.Not) else None
        return updated_node if truth is None else self._false if truth else self._true

    def leave_BooleanOperation(
        self, original_node: cst.BooleanOperation, updated_node: cst.BooleanOperation
    ) -> cst.BaseExpression:
        if (truth := self._truth(updated_node.left)) is None:
            return updated_node
        goes_on = truth == isinstance(updated_node.operator, cst.And)
        return self._in_place_of(updated_node, updated_node.right if goes_on else updated_node.left)

    def leave_IfExp(self, original_node: cst.IfExp, updated_node: cst.IfExp) -> cst.BaseExpression:
        if (truth := self._truth(updated_node.test)) is None:
            return updated_node
        return self._in_place_of(updated_node, updated_node.body if truth else updated_node.orelse)

    def _in_place_of(self, whole: cst.BaseExpression, part: cst.BaseExpression) -> cst.BaseExpression:
        if isinstance(part, cst.Name):
            return part
        return part.with_changes(lpar=[*whole.lpar, *part.lpar], rpar=[*part.rpar, *whole.rpar])

    def _deprecations(self, code: cst.CSTNode) -> list[cst.BaseStatement]:
        """Those of the calls that the code makes before it does anything else."""
        first = takewhile(lambda each: _unawaited(each) in self._calls, _evaluated(code))
        calls = [each for each in first if isinstance(each, cst.Call) and each in self.unplaced]
        return [cst.SimpleStatementLine([cst.Expr(self.unplaced.pop(each))]) for each in calls]

    def _of_an_if(self, original: cst.If, node: cst.If) -> Statements:
        before, test = self._deprecations(original), node.test
        if isinstance(original.orelse, cst.If) and isinstance(node.orelse, cst.If):
            rest = self._of_an_if(original.orelse, node.orelse)
            is_an_elif = len(rest) == 1 and isinstance(rest[0], cst.If)
            node = node.with_changes(orelse=rest[0] if is_an_elif else cst.Else(cst.IndentedBlock(rest)))
        if isinstance(node.orelse, cst.Else) and not node.orelse.body.body:
            node = node.with_changes(orelse=None)
        if (truth := self._truth(test)) is not None:
            taken = node.body if truth else node.orelse.body if isinstance(node.orelse, cst.Else) else node.orelse
            return [*before, *([taken] if isinstance(taken, cst.If) else trees.statements(taken) if taken else [])]
        match original.test, test:
            case cst.BooleanOperation(right=ask), cst.BooleanOperation(operator=cst.And()) as both:
                if both.right is self._true:
                    body = trees.holding(node.body, [*self._deprecations(ask), *trees.statements(node.body)])
                    node = node.with_changes(test=self._in_place_of(both, both.left), body=body)
        return [*before, node]

    def _of_a_statement(self, original: cst.BaseStatement, node: cst.BaseStatement) -> Statements:
        if isinstance(original, cst.If) and isinstance(node, cst.If):
            return self._of_an_if(original, node)
        before = self._deprecations(original)
        if isinstance(original, cst.SimpleStatementLine) and isinstance(node, cst.SimpleStatementLine):
            pairs = zip(original.body, node.body, strict=True)
            kept = [now for was, now in pairs if was not in self._answers and not self._is_only_the_answer(now)]
            return [*before, node.with_changes(body=kept)] if kept else before
        return [*before, node]

    def _is_only_the_answer(self, statement: cst.BaseSmallStatement) -> bool:
        return isinstance(statement, cst.Expr) and statement.value is self._true

    def leave_IndentedBlock(self, original_node: cst.BaseSuite, updated_node: cst.BaseSuite) -> cst.BaseSuite:
        body, lines = list[cst.BaseStatement](), list[cst.EmptyLine]()
        for original, node in zip(trees.statements(original_node), trees.statements(updated_node), strict=True):
            lines += getattr(node, "leading_lines", ())
            found = self._of_a_statement(original, node.with_changes(leading_lines=()))
            if found:  # the comments above a statement that is gone go to the next
                body += [
                    found[0].with_changes(leading_lines=[*lines, *getattr(found[0], "leading_lines", ())]),
                    *found[1:],
                ]
                lines = []
            if self._retires and isinstance(node, cst.If) and found and trees.is_one_of(found[-1], *trees.JUMPS):
                break
        block = trees.holding(updated_node, body)
        if isinstance(updated_node, cst.SimpleStatementSuite) and trees.shape(block) == trees.shape(updated_node):
            return updated_node
        return block.with_changes(footer=[*(each for each in lines if each.comment), *block.footer])

    leave_SimpleStatementSuite = leave_IndentedBlock

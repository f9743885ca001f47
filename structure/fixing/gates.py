"""Puts hunks behind a patch, in one module."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from itertools import takewhile

import libcst as cst

from structure.engines.table import EngineTable
from structure.fixing import trees
from structure.fixing.hunks import Function, Hunk, Path
from structure.fixing.sources import ByHand
from structure.fixing.trees import Block, Statements

Splice = tuple[int, int, cst.BaseStatement]  # where it goes in a block, and how many statements it replaces


def _joined(hunks: list[Hunk]) -> list[Hunk]:
    """Neighbours share a gate."""
    found: list[Hunk] = []
    for each in hunks:
        last = found[-1] if found else None
        if last and each.path[-1] == (last.path[-1][0], last.path[-1][1] + len(last.new)):
            found[-1] = replace(last, old=[*last.old, *each.old], new=[*last.new, *each.new])
        else:
            found.append(each)
    return found


def _above(gates: list[Hunk]) -> Path:
    """The last place that every run passes on its way to any of the gates."""
    levels = zip(*(each.path for each in gates), strict=False)
    shared = takewhile(lambda level: len({block for block, _ in level}) == 1, levels)
    return tuple((level[0][0], min(index for _, index in level)) for level in shared)


def _gate(hunk: Hunk, answer: cst.BaseExpression) -> cst.If:
    old = cst.IndentedBlock([*(trees.split_off_blank_lines(each)[1] for each in hunk.old[:1]), *hunk.old[1:]])
    if not hunk.new:
        return cst.If(cst.UnaryOperation(cst.Not(), answer), old)
    blank, first = trees.split_off_blank_lines(hunk.new[0])
    return cst.If(answer, cst.IndentedBlock([first, *hunk.new[1:]]), cst.Else(old) if hunk.old else None, blank)


def _require_the_same_scopes(function: Function, gates: list[Hunk]) -> None:
    """One branch must not decide what a name means in the other, nor make a generator of the function."""
    old = [each for gate in gates for each in gate.old]
    was, now = trees.locals_of(function.old), trees.locals_of(function.new)
    parameters = set(trees.parameters_of(function.new))
    hidden = (trees.bound_in(*old) & was - now) & trees.names_in(function.new.body)
    hidden |= (trees.names_in(*old) - was) & (now - parameters)
    if hidden:
        raise ByHand(f"{min(hidden)} is a local of {function.body.name} in only one of the builds")
    if bool(function.old.asynchronous) != bool(function.new.asynchronous):
        raise ByHand(f"{function.body.name} is async in only one of the builds")
    yields = (trees.walk(each.body, stops=trees.SCOPES) for each in (function.old, function.new))
    if len({any(isinstance(node, cst.Yield) for node in each) for each in yields}) > 1:
        raise ByHand(f"{function.body.name} is a generator in only one of the builds")


class Gating(cst.CSTTransformer):
    def __init__(self, hunks: list[Hunk], table: EngineTable, engine: str, patch: str, *, asks_first: bool) -> None:
        """`engine` is the module's name for what has the call. `asks_first` asks at the start of each function."""
        self._splices: dict[cst.CSTNode, list[Splice]] = defaultdict(list)
        self.asked_outside_a_loop = False
        for function in dict.fromkeys(each.function for each in hunks):
            gates = _joined([each for each in hunks if each.function is function])
            _require_the_same_scopes(function, gates)
            call = f'{table.patch_spelling(is_async=bool(function.new.asynchronous), owner=engine)}("{patch}")'
            # An engine that answers each call anew would let a run take one gate's old branch and the next one's new.
            if asks_first or (gates[1:] and not table.remembers_patches):
                body = function.new.body
                path = ((body, trees.preamble(trees.statements(body))),) if asks_first else _above(gates)
                variable = patch.replace("-", "_")
                self._add(path, 0, cst.parse_statement(f"{variable} = {call}"))
                ways = (trees.statements(block)[at] for each in gates for block, at in each.path[len(path) - 1 : -1])
                self.asked_outside_a_loop |= any(isinstance(each, cst.For | cst.While) for each in ways)
                call = variable
            for each in gates:
                self._add(each.path, len(each.new), _gate(each, cst.parse_expression(call)))

    def _add(self, path: Path, replaced: int, statement: cst.BaseStatement) -> None:
        block, index = path[-1]
        self._splices[block].append((index, replaced, statement))

    def _spliced(self, block: Block, body: Statements) -> Sequence[cst.BaseStatement]:
        found = list(body)
        for index, replaced, statement in sorted(self._splices[block], key=lambda each: each[0])[::-1]:
            found[index : index + replaced] = [statement]
        return found

    def leave_IndentedBlock(self, original_node: cst.BaseSuite, updated_node: cst.BaseSuite) -> cst.BaseSuite:
        if original_node not in self._splices:
            return updated_node
        return trees.holding(updated_node, self._spliced(original_node, trees.statements(updated_node)))

    leave_SimpleStatementSuite = leave_IndentedBlock

    def leave_If(self, original_node: cst.If, updated_node: cst.If) -> cst.If:
        if original_node not in self._splices:
            return updated_node
        return updated_node.with_changes(orelse=cst.Else(cst.IndentedBlock(self._spliced(original_node, []))))

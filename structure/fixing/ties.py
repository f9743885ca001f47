"""Which hunks a run must take from the same build, although no replay would show it if they were mixed.

A value that one branch of a gate sets may be missing, or of another type, where the other branch ran.
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable
from functools import cache

import libcst as cst

from structure.common.graphs import closure
from structure.fixing import trees
from structure.fixing.hunks import Function, Hunk, Issued
from structure.fixing.trees import Statements

# A local goes by its outermost function and its name. An attribute, or a function's result, goes by its name alone.
Variable = tuple[str, str]


def _variables(function: Function, nodes: Iterable[cst.CSTNode]) -> set[Variable]:
    outermost, own = function.body.id.partition(".<locals>")[0], function.locals
    paths = [trees.dotted(each) for each in nodes]
    found = {(outermost, each[0]) for each in paths if len(each) == 1 and each[0] in own}
    return found | {("", each[-1]) for each in paths if len(each) > 1 or each[0] not in own}


def _mentioned(function: Function, code: Iterable[cst.CSTNode]) -> set[Variable]:
    return _variables(function, trees.mentions(*code))


def _set_by(function: Function, code: Statements) -> set[Variable]:
    """With the run's own objects that it may alter or tests before it leaves, and with the function's result."""
    nodes, bound = list(trees.walk(*code, stops=trees.SCOPES)), list(trees.targets(*code))
    calls = (each.value for each in nodes if isinstance(each, cst.Expr))
    methods = (each.func for each in calls if isinstance(each, cst.Call))
    touched: list[cst.CSTNode] = [
        each.value for each in (*methods, *bound) if isinstance(each, cst.Attribute | cst.Subscript)
    ]
    if any(isinstance(each, trees.JUMPS) for each in nodes):
        touched += trees.mentions(*(each.test for each in nodes if isinstance(each, cst.If)))
    own = [each for each in touched if trees.dotted(each)[0] in {"self", *function.locals}]
    gives = any(isinstance(each, cst.Return | cst.Yield) and each.value for each in nodes)
    return _variables(function, [*bound, *own, *[function.new.name] * gives]) - {("", ""), ("", "self")}


class Ties:
    def __init__(self, hunks: list[Hunk], functions: list[Function]) -> None:
        self._hunks, self._flows = hunks, defaultdict[Variable, set[Variable]](set)
        for function in functions:
            for each in trees.walk(function.new.body):
                if isinstance(each, cst.Assign | cst.AugAssign | cst.AnnAssign | cst.Return | cst.Expr):
                    self._flow(function, each.value, _set_by(function, [cst.SimpleStatementLine([each])]))
                elif isinstance(each, cst.For):
                    self._flow(function, each.iter, _variables(function, trees.mentions(each.target)))
        self.needed_by = cache(self._needed_by)

    def _flow(self, function: Function, value: cst.CSTNode | None, into: set[Variable]) -> None:
        for each in _mentioned(function, filter(None, [value])):
            self._flows[each] |= into

    def _needed_by(self, gated: Hunk) -> list[Hunk]:
        sets = _set_by(gated.function, [*gated.old, *gated.new])
        affected, old_uses = closure(sets, self._flows.__getitem__), _mentioned(gated.function, gated.old)

        def is_needed(other: Hunk) -> bool:
            function, stored = other.function, set(trees.targets(*other.new))
            reads = _variables(function, (each for each in trees.mentions(*other.new) if each not in stored))
            was_set, is_set = _set_by(function, other.old), _set_by(function, other.new)
            return bool(reads & affected or (was_set | is_set) & old_uses or was_set & sets)

        return [each for each in self._hunks if not each.is_patched and is_needed(each)]

    def with_all_they_need(self, hunks: Iterable[Hunk]) -> list[Hunk]:
        found = closure(hunks, self.needed_by)
        return [each for each in self._hunks if each in found]

    def cross(self, gated: list[Hunk], asker: Callable[[Hunk], Hashable]) -> bool:
        """Whether a value or a command passes between hunks for which a run gets separate answers.

        A run that stood between the two would issue a moved command twice, or not at all.
        """
        gains = defaultdict[Hashable, Counter[Issued]](Counter)
        for each in (each for each in self._hunks if each in gated or each.is_patched):
            gains[asker(each) if each in gated else each].update(each.now)
            gains[asker(each) if each in gated else each].subtract(each.was)
        gained, lost = ([+each for each in gains.values()], [-each for each in gains.values()])
        is_moved = any(one & other for one in gained for other in lost)
        return is_moved or any(asker(each) != asker(other) for each in gated for other in self.needed_by(each))

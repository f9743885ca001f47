"""Whether an edit lies wholly behind new patches: where those answer False, the body is what it was."""

from collections.abc import Iterator
from functools import lru_cache

from structure import ir
from structure.comparison.pairing import Change, Comparison
from structure.comparison.statements import routines_by_place
from structure.engines import TABLES
from structure.manifest import Body, Workflow
from structure.outline import Outline, Routine, read_outline

PATCH_CALLS = ("patched", "patch", "patch_async")
NEVER_REACHES = "its new branch will never reach a run that has already"


def patch_ids(workflow: Workflow, *bodies: Body | None, deprecated: bool = False) -> set[str]:
    prefix, steps = TABLES[workflow.engine].patch_prefix, (step for each in bodies if each for step in each.steps)
    return {
        each.key.removeprefix(prefix)
        for each in steps
        if each.kind == "patch" and each.key and each.deprecates == deprecated
    }


def new_patch_ids(old: Workflow, new: Workflow, body: Body | None) -> set[str]:
    """A patch that the baseline has does not count, since open runs may have taken its new branch already."""
    return patch_ids(new, body).difference(*(patch_ids(old, *old.bodies, deprecated=each) for each in (False, True)))


def patches_that_miss_runs(old: Workflow, new: Workflow) -> Iterator[str]:
    """Where the engine gives a run its first answer for good, a run that comes back to a patch keeps the old code."""
    table = TABLES[new.engine]
    asks = [(body, each) for body, each in new.sites if each.kind == "patch" and table.remembers_patches]
    starts = [call.body for body in new.bodies for call in body.calls if call.in_loop] if asks else []
    looped = new.below(starts)
    for body, ask in asks:
        is_looped = ask.in_loop or body.id in looped
        if ask.key in new_patch_ids(old, new, body) and (is_looped or body.role == "handler"):
            where, who = ("a loop", "been round it") if is_looped else ("a handler", "been through it")
            yield f"{body.file}:{ask.line} patch {ask.key} is in {where}, and {NEVER_REACHES} {who}."


def is_behind_a_patch(change: Change) -> bool:
    (before, after), comparison = (change.old, change.new), change.comparison
    ids = new_patch_ids(comparison.old, comparison.new, after)
    if not (ids and before and after) or change.reads:
        return False
    old, new = _outlines(change.comparison)
    was, now = (
        routines_by_place(old).get((before.file, before.line)),
        routines_by_place(new).get((after.file, after.line)),
    )
    if not (was and now and old.is_whole and new.is_whole):
        return False
    return _Unpatched(old, set()).routine(was) == _Unpatched(new, ids).routine(now)


@lru_cache(maxsize=1)
def _outlines(comparison: Comparison) -> list[Outline]:
    return [read_outline(each.outline) or Outline() for each in (comparison.old, comparison.new)]


class _Unpatched:
    """Gives code as plain data, without positions, as it runs where some patches answer False."""

    def __init__(self, outline: Outline, ids: set[str]) -> None:
        self._outline, self._ids = outline, ids
        self._varying, self._inner, self._answers = set[str](), set[str](), dict[ir.Node, bool]()

    def routine(self, routine: Routine) -> object:
        self._varying |= {*routine.varying, *routine.shared}
        parameters = tuple((each.name, each.star, each.default, each.type) for each in routine.parameters)
        return self._of((routine.declared, routine.is_async, parameters, tuple(routine.decorators), routine.body))

    def _of(self, part: object) -> object:
        match part:
            case tuple():
                return [found for each in part for found in self._spliced(each)]
            case ir.Choice(test, yes, no) if (truth := self._truth(test)) is not None:
                return self._of(yes if truth else no)
            case ir.Local(_, name):
                return ir.Local, name
            case ir.Global(name):
                return ir.Global, self._outline.globals[name].digest
            case ir.Function(name) if self._outline.routines[name].is_nested and name not in self._inner:
                self._inner.add(name)
                return self.routine(self._outline.routines[name])
            case ir.Node():
                return type(part), list(map(self._of, ir.parts(part)))
        return part

    def _spliced(self, part: object) -> Iterator[object]:
        """A statement, or those that take its place."""
        match part:
            case ir.If(line, (first, *others), orelse):
                rest = (ir.If(line, tuple(others), orelse),) if others else orelse
                if (truth := self._truth(first.test)) is None:
                    yield self._of((first, rest))
                else:
                    yield from (found for each in (first.body if truth else rest) for found in self._spliced(each))
            case ir.Assign(_, (ir.Local() as name,), value) if (
                name.name not in self._varying and (truth := self._truth(value)) is not None
            ):
                self._answers[name] = truth
            case ir.Declare() | ir.Log(_, ()):
                pass
            case _:
                yield self._of(part)

    def _truth(self, test: ir.Node) -> bool | None:
        """None if the patches do not decide it."""
        match test:
            case ir.Call(_, ir.Library(name), (ir.Argument(_, ir.Step(_, given)),)):
                return False if given in self._ids and name.rpartition(".")[2] in PATCH_CALLS else None
            case ir.Await(value):
                return self._truth(value)
            case ir.Not(value):
                return None if (truth := self._truth(value)) is None else not truth
            case ir.Either(word, left, right):
                only_reads = not any(isinstance(each, ir.Call | ir.Await | ir.Compound) for each in ir.walk([left]))
                deciding = self._truth(left), self._truth(right) if only_reads else None
                return word == "or" if (word == "or") in deciding else None
        return self._answers.get(test)

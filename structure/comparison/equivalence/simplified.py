"""A second graph of a build, once the first has shown how its edited code can be put more plainly."""

from dataclasses import replace
from functools import partial
from operator import is_

from structure import ir
from structure.comparison.equivalence.observed import Code
from structure.comparison.equivalence.only_logging import OnlyLogging
from structure.comparison.equivalence.plain_forms import PlainForms
from structure.comparison.equivalence.side import Side
from structure.outline import Outline


def _shape(part: object) -> object:
    """Less the positions."""
    if isinstance(part, ir.Node):
        return type(part), *map(_shape, ir.parts(part))
    return tuple(map(_shape, part)) if isinstance(part, tuple) else part


def with_every_branch(code: Code, other: Outline) -> Side:
    """What holds of the values in that graph need not hold for another caller, so `code` stays as it is."""
    first, outline = Side(code, code.outline.entries, {}, None), code.outline
    logging, forms = OnlyLogging(first), PlainForms(first)
    may_fail_to_show = any(
        each.on_sight != other.classes.get(name, each).on_sight for name, each in outline.classes.items()
    )

    def plainer(node: ir.Node, *, is_edited: bool) -> ir.Node | None:
        found = (None if may_fail_to_show else logging.without(node)) or (forms.of(node) if is_edited else None)
        return found and ir.rewritten(found, partial(plainer, is_edited=is_edited))

    routines = dict(outline.routines)
    for name in first.graph.inlined:
        routine = routines[name]
        is_edited = name not in other.routines or _shape(other.routines[name].body) != _shape(routine.body)
        body = forms.choices.with_defaults_in_an_arm(routine.body) if is_edited else routine.body
        body = tuple(ir.rewritten(each, partial(plainer, is_edited=is_edited)) for each in body)
        routines[name] = routine if all(map(is_, body, routine.body)) else routine.with_body(body)
    if all(routines[name] is each for name, each in outline.routines.items()):
        return first
    plain = replace(code, outline=outline.model_copy(update={"routines": routines}))
    second = Side(replace(plain, left_out=frozenset(first.graph.inlined)), outline.entries, {}, None)
    second.code = replace(plain, left_out=frozenset(first.graph.inlined - second.graph.inlined))
    return second

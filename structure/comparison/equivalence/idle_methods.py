"""The properties and validators that a manifest counts with their classes, and that nothing can run for a run."""

from structure.analysis.cfg import Compute, Given, Node, Peek, Store
from structure.analysis.classes_met import asks_for_a_class
from structure.analysis.declared import ATOMS
from structure.common.graphs import closure
from structure.comparison.equivalence.beside import class_of
from structure.comparison.equivalence.on_sight import Sightings
from structure.comparison.equivalence.side import Side
from structure.outline import Outline

TEMPLATES = ("format", "format_map")  # which may name any attribute


def idle_bodies(side: Side, other: Outline) -> set[str]:
    """The ids of those, and of all that only they call."""
    validators = {name for each in never_validated(side) for name in side.outline.classes[each].validators}
    return _only_behind(side, validators | _unread_properties(side, other, validators))


def never_validated(side: Side) -> set[str]:
    """The models that only come in a run's input, and are unpickled from it, which checks nothing."""
    nodes, classes, met = side.graph.nodes, side.outline.classes, side.classes_met
    is_checked = any(each.validation for each in side.outline.routines.values()) or not side.table.objects_travel
    if is_checked or not side.private.is_closed or side.beside.run_from_outside or any(map(asks_for_a_class, nodes)):
        return set()
    made, by_id = [*side.classes_made], side.workflow.by_id
    named = {by_id[call.body].name for each in side.beside.not_inlined for call in by_id[each].calls}
    made += (name for name, each in classes.items() if each.name in named or each.hooks or each.makers)
    validated = met.with_their_fields([*made, *Sightings(side).in_modules]) | side.classes_shown_by(side.slice.kept)
    validated |= met.within(each for each in nodes if each.payload is not None and not isinstance(each.op, Given))
    bases = {base for each in validated for base in classes[each].bases}
    stores = (each for each in nodes if isinstance(each.op, Store) and not side.fields.is_filling(each))
    assigned = {each.part for each in stores}  # which a model may validate too
    return {
        name
        for name, each in classes.items()
        if each.outside_bases == ["pydantic.BaseModel"]
        and not (name in validated or each.name in bases or assigned.intersection(each.fields))
    }


def _unread_properties(side: Side, other: Outline, validators: set[str]) -> set[str]:
    nodes, classes, sightings = side.graph.nodes, side.outline.classes, Sightings(side)
    if side.beside.lookups or any(each.op == Peek("builtins.hasattr") for each in nodes):
        return set()
    asked = {each.part for each in nodes}
    asked.update(name for each in classes.values() if "typing.Protocol" in each.bases for name in each.attributes)
    unread = {name for each in classes.values() for name in each.properties if name.rpartition(".")[2] not in asked}
    live = {*side.beside.not_inlined} - _only_behind(side, unread | validators) - side.code.only_for_start_up
    beside = {class_of(side.workflow.by_id[each]) for each in live}
    of_both = {name for each in other.classes.values() for name in each.properties}
    found = set[str]()
    # A template that names a new property failed under the baseline.
    for names, calls in ((unread - of_both, []), (unread & of_both, _templates(side))):
        calls = [*calls, *sightings.calls_of_libraries]
        held = beside | sightings.in_modules if calls else beside
        kept = sightings.kept_from(calls, side.classes_met.with_their_fields(held & classes.keys())) if names else ()
        plain = (each for each in classes.values() if (each.file, each.name) in kept)
        found.update(
            name for each in plain if not (calls and each.form == "enum") for name in each.properties if name in names
        )
    return found


def properties_in_templates(side: Side) -> set[str]:
    """Those that a template may read, besides the code that names them."""
    if not (templates := _templates(side)):
        return set()
    classes, met = side.outline.classes, side.classes_met
    given = met.within(one for each in templates for one in each.operands)
    given |= met.with_their_fields(Sightings(side).in_modules)
    return {name for key, each in classes.items() if key in given or each.form == "enum" for name in each.properties}


def _templates(side: Side) -> list[Node]:
    """The calls that fill one in with more than texts and numbers."""
    calls = (each for each in side.graph.nodes if isinstance(each.op, Compute) and each.op.name in TEMPLATES)
    return [each for each in calls if not all(side.types.is_among(one, ATOMS) for one in each.operands[1:])]


def _only_behind(side: Side, methods: set[str]) -> set[str]:
    """Code that names one of them still leads there. Only the way from its class is cut."""
    by_id, not_inlined = side.workflow.by_id, {*side.beside.not_inlined}
    cut = {each for each in not_inlined if by_id[each].name in methods}
    behind = side.workflow.below(cut).keys() & not_inlined

    def called(caller: str) -> list[str]:
        return [each.body for each in by_id[caller].calls if by_id[caller].role != "type" or each.body not in cut]

    return behind - closure(by_id.keys() - behind, called)

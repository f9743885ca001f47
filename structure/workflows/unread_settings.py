"""The fields of a settings class that one workflow cannot feel: it only reads others, each by its name."""

from collections import Counter, defaultdict
from collections.abc import Iterator

from structure.digests.normal_form import NormalForm, Opaque, Use
from structure.digests.reader import Place, Reader
from structure.names.classes import instance_held_by
from structure.names.scopes import Class, Function, Value
from structure.syntax.node_types import Node
from structure.syntax.nodes import callee, decorators, last_name, walk
from structure.workflows.call_graph import CallGraph

READS_EVERY_FIELD = {"__dict__", "dict", "json", "copy", "model_dump", "model_dump_json", "model_copy", "model_fields"}
Holders = dict[Value | Function, Node]  # each with the call that makes its instance


def unread_settings(reach: CallGraph) -> dict[Class | Value, list[Node]]:
    """The statements of each settings class, and the arguments of each instance, for the fields that it never reads."""
    holders = defaultdict[Class, Holders](dict)
    for each in () if reach.is_wide else (*reach.data, *reach.edges):
        if isinstance(each, Value | Function) and (held := instance_held_by(reach.registry, each)):
            holders[held[0]][each] = held[1]
    kept = (of for of, each in holders.items() if _is_a_record(reach, of) and _is_read_by_field(reach, of, each))
    found = defaultdict[Class | Value, list[Node]](list)
    for unit, part in (each for of in kept for each in _unread(reach, of, holders[of])):
        found[unit].append(part)
    return dict(found)


def _fields(of: Class) -> dict[str, Node]:
    declared = (each for each in of.statements if each["kind"] == "AnnAssign" and "id" in each["target"])
    return {
        each["target"]["id"]: each for each in declared if not each["target"]["id"].startswith(("_", "model_config"))
    }


def _is_a_record(reach: CallGraph, of: Class) -> bool:
    names = reach.registry.names
    bases, marks = names.outside_bases(of), [last_name(callee(each)) for each in decorators(of.node)]
    is_a_model = bases and not marks and all(each.startswith("pydantic") for each in bases)
    return len(names.ancestors(of)) == 1 and bool(is_a_model or (marks == ["dataclass"] and not bases))


def _is_read_by_field(reach: CallGraph, of: Class, holders: Holders) -> bool:
    """What start-up writes to a holder is in the holder's own form, and counts there."""
    definitions, units = reach.definitions, {of, *holders}
    own = list(map(definitions.of, units))
    makers = [each for each in of.methods if any(call is node for call in holders.values() for node in each.nodes)]
    methods = [definitions.body(each) for each in of.methods if each in reach.edges and each not in makers]
    behind = (unit for each in reach.edges if isinstance(each, Opaque) for unit in (reach.behind(each) or {}).values())
    arguments = (each for call in holders.values() for each in call.get("args", []))
    others = (each for each in reach.forms_read.values() if all(each is not one for one in own))
    return not (
        of in reach.receivers.arriving
        or any("keyword" not in each and each.get("star") != "**" for each in arguments)
        or any(each.passes_self or each.attributes & READS_EVERY_FIELD for each in methods)
        or any(each in units for each in behind)
        or any(_uses_whole(each, of, units) for each in others)
    )


def _uses_whole(normal: NormalForm, of: Class, units: set[Class | Value | Function]) -> bool:
    used = Counter(each.target for each in normal.uses if each.target in units)
    by_field = Counter(each for each, name in normal.read_off if each in units and name in _fields(of))
    held = ((each.target, _read_off_a_variable(each)) for each in normal.uses if each.target in units)
    by_field.update(each for each, names in held if names and names <= _fields(of).keys())
    return bool(used) and (used != by_field or normal.sees_all_variables)


def _read_off_a_variable(use: Use) -> set[str]:
    """The attributes, for `settings = get_settings()` in a function that does no more with that variable."""
    scope = use.scope
    if not (use.call and isinstance(use.target, Function) and isinstance(scope, Function)):
        return set()
    bound = (name for name, each in scope.bindings.items() if len(each) == 1 and each[0].plain_value(name) is use.call)
    if len(names := list(bound)) != 1:
        return set()
    nodes = walk(scope.statements)
    read = [each["attr"] for each in nodes if "attr" in each and each["value"].get("id") == names[0]]
    (statement,) = (each.node for each in scope.bindings[names[0]])
    is_lone = statement["kind"] != "NamedExpr" and not statement.get("targets", [])[1:]
    return {*read} if is_lone and sum(each.get("id") == names[0] for each in nodes) == len(read) + 1 else set()


def _unread(reach: CallGraph, of: Class, holders: Holders) -> Iterator[tuple[Class | Value, Node]]:
    """A field that names other code or values is never left out, since the manifest goes on to follow those."""
    arguments = [(holder, each) for holder, call in holders.items() for each in call.get("args", [])]
    forms = reach.forms_read.values()
    for name, statement in _fields(of).items():
        given = [(holder, each) for holder, each in arguments if each.get("keyword") == name]
        of_values = [(holder, each) for holder, each in given if isinstance(holder, Value)]
        is_named = given != of_values or any(name in each.attributes or name in each.strings for each in forms)
        reader = Reader(reach.definitions)
        reader.statements([statement], Place(of, of.line))
        for holder, each in of_values:
            reader.expression(each, Place(holder.scope, holder.line))
        if not (is_named or reader.normal.uses):
            yield of, statement
            yield from of_values

"""The source of a module's record, field by field, so that an edit of one setting casts no doubt on the others."""

from collections.abc import Callable, Iterator

from structure.common.hashing import digest
from structure.names.classes import cached_getter, instance_held_by
from structure.names.rebinding import owner_of
from structure.names.scopes import Class, Function, Scope, Value
from structure.syntax.node_types import Node
from structure.syntax.nodes import dotted, walk, without_positions
from structure.workflows.call_graph import CallGraph
from structure.workflows.linking.classes import Classes


def source_by_field(
    reach: CallGraph, classes: Classes, holder: Value | Function, is_constant: Callable[[Node, Scope], bool]
) -> tuple[dict[str, str], list[str]]:
    """With the fields that are constants. Empty unless nothing runs that could make one field from another."""
    if not (held := instance_held_by(reach.registry, holder)):
        return {}, []
    (of, call), names = held, reach.registry.names
    holder = cached_getter(reach.registry, holder) or holder
    value = holder if isinstance(holder, Value) else None
    maker = names.meaning(value.expression["func"], value.scope) if value and value.expression else holder
    info, scope = classes.info(of), maker if isinstance(maker, Function) else owner_of(holder)
    members = dict.fromkeys(each for unit in (value, of) if unit for each in reach.closures.of(unit).members)
    given = {each["keyword"]: each for each in call.get("args", []) if each.get("keyword") in info.fields}
    parts, receiver = walk(call.get("args", [])), (isinstance(maker, Function) and maker.receiver) or ""
    defaults_read = [each for each in parts if each.get("attr") in info.fields and each["value"].get("id") == receiver]
    opening = maker.statements[:-1] if isinstance(maker, Function) else []
    uses_the_class = isinstance(maker, Function) and (
        not all(map(_is_an_alias, opening))
        or sum(each.get("id") == receiver for each in (*parts, *walk(opening))) > len(defaults_read)
    )
    if (
        info.form != "record"
        or info.makers
        or info.has_validators
        or uses_the_class
        or call.get("args", [])[len(given) :]
    ):
        return {}, []
    own = names.ancestors(of)
    rest = (
        [
            info.name,
            info.all_rules,
            info.bases,
            {name: each for name, each in info.declared.items() if name not in info.fields},
        ],
        [classes.digest_with_code(each) for each in members if isinstance(each, Class) and each not in own],
        *((without_positions(each), classes.digest(each["value"], scope)) for each in opening),
        *(_passed_to(maker, value, classes) if value and isinstance(maker, Function) and not receiver else ()),
    )
    found = {name: digest(info.declared.get(name)) for name in info.fields}
    for name, each in given.items():  # a default then counts only if the argument reads it
        read = [info.declared.get(one.get("attr", "")) for one in walk(each)]
        found[name] = digest(
            repr(info.fields[name].type), read, without_positions(each), classes.digest(each["value"], scope)
        )
    sources = {name: (given[name]["value"], scope) if name in given else _default_of(reach, of, name) for name in found}
    constants = [name for name, (made, where) in sources.items() if made and is_constant(made, where)]
    return {"": digest(rest), **found}, [] if info.outside_bases else constants


def _passed_to(factory: Function, value: Value, classes: Classes) -> Iterator[object]:
    for each in factory.parameters:
        yield each["parameter"], each.get("star"), "default" in each and classes.digest(each["default"], factory.parent)
    yield from (classes.digest(each, value.scope) for each in (value.expression or {}).get("args", []))


def _is_an_alias(statement: Node) -> bool:
    """As `env = os.environ` is."""
    is_of_variables = statement["kind"] == "Assign" and all("id" in each for each in statement["targets"])
    return is_of_variables and bool(dotted(statement["value"]))


def _default_of(reach: CallGraph, of: Class, name: str) -> tuple[Node | None, Scope]:
    found = reach.registry.names.attribute(of, name)
    return (found.expression, found.scope) if isinstance(found, Value) else (None, of)

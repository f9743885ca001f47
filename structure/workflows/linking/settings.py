"""The source of a module's record, field by field, so that an edit of one setting casts no doubt on the others."""

from structure.common.hashing import digest
from structure.names.classes import instance_held_by
from structure.names.scopes import Class, Function, Value
from structure.syntax.nodes import walk, without_positions
from structure.workflows.call_graph import CallGraph
from structure.workflows.linking.classes import Classes


def source_by_field(reach: CallGraph, classes: Classes, value: Value) -> dict[str, str]:
    """Empty unless it is such a record, and nothing runs that could make one field from another."""
    if not (value.expression and (held := instance_held_by(reach.registry, value))):
        return {}
    (of, call), members = held, reach.closures.of(value).members
    info, maker = classes.info(of), reach.registry.names.meaning(value.expression["func"], value.scope)
    scope = maker if isinstance(maker, Function) else value.scope
    given = {each["keyword"]: each for each in call.get("args", []) if each.get("keyword") in info.fields}
    uses_the_class = isinstance(maker, Function) and (
        maker.statements[1:] or any(each.get("id") == maker.receiver for each in walk(call.get("args", [])))
    )
    if (
        info.form != "record"
        or info.makers
        or info.has_validators
        or uses_the_class
        or call.get("args", [])[len(given) :]
    ):
        return {}
    own = reach.registry.names.ancestors(of)
    rest = (
        [
            info.name,
            info.rules,
            info.bases,
            {name: each for name, each in info.declared.items() if name not in info.fields},
        ],
        [classes.digest_with_code(each) for each in members if isinstance(each, Class) and each not in own],
    )
    found = {name: digest(info.declared.get(name)) for name in info.fields}
    for name, each in given.items():  # its default then does not count
        found[name] = digest(
            repr(info.fields[name].type), without_positions(each), classes.digest(each["value"], scope)
        )
    return {"": digest(rest), **found}

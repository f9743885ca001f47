"""Writes a workflow's outline, from which its compatibility with another build's is worked out."""

from collections.abc import Callable

from pydantic import ValidationError
from pydantic_core import PydanticSerializationError

from structure.digests.normal_form import Interface
from structure.names.scopes import Function
from structure.outline import Outline
from structure.workflows.call_graph import MOST_BODIES, CallGraph
from structure.workflows.edges import Code
from structure.workflows.outline.code import RoutineWriter
from structure.workflows.outline.references import References


def outline_of(reach: CallGraph, digest_of: Callable[[Code], str]) -> str:
    """As JSON, or empty for a workflow that reaches too much."""
    if reach.is_wide or len(reach.edges) > MOST_BODIES:
        return ""
    outline, entries = Outline(), reach.entries
    references = References(reach, outline, digest_of)
    starts: dict[str, Function | None] = {"root": entries.root, "constructor": entries.constructor, **entries.handlers}
    given = {name: each for name, each in starts.items() if each}
    outline.entries = {name: references.routine(each) for name, each in given.items()}
    outline.interfaces = dict(references.interface(each.of) for each in reach.data if isinstance(each, Interface))
    outline.arriving = [references.kinds.add(each) for each in reach.receivers.arriving]
    for each in (*filter(None, [entries.owner]), *reach.receivers.classes):
        references.kinds.add(each)
    for function, name in references.pending:
        outline.routines[name] = RoutineWriter(references, function).routine()
        if function in given.values() or function.name in references.set_as_handlers:
            for parameter, node in zip(outline.routines[name].parameters, function.parameters, strict=True):
                parameter.type = references.kinds.type_of(node.get("annotation"), function.parent)
    try:
        Outline.model_validate_json(text := outline.model_dump_json(exclude_defaults=True))
    except (PydanticSerializationError, ValidationError):  # it is nested too deeply to write, or to read again
        return ""
    return text

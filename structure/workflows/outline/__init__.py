"""Writes a workflow's outline, from which its compatibility with another build's is worked out."""

from collections.abc import Callable

from pydantic import ValidationError
from pydantic_core import PydanticSerializationError

from structure.names.scopes import Function
from structure.outline import Outline
from structure.workflows.call_graph import CallGraph
from structure.workflows.edges import Code
from structure.workflows.outline.code import RoutineWriter
from structure.workflows.outline.references import References

MOST_BODIES = 1500


def outline_of(reach: CallGraph, digest_of: Callable[[Code], str]) -> str:
    """As JSON, or empty for a workflow that reaches too much."""
    if len(reach.edges) > MOST_BODIES:
        return ""
    outline, entries = Outline(), reach.entries
    references = References(reach, outline, digest_of)
    starts: dict[str, Function | None] = {"root": entries.root, "constructor": entries.constructor, **entries.handlers}
    replayed = {name: each for name, each in starts.items() if each and not name.startswith("validator ")}
    outline.entries = {name: references.routine(each) for name, each in replayed.items()}
    outline.arriving = [references.kinds.add(each) for each in reach.receivers.arriving]
    for each in reach.receivers.classes:
        references.kinds.add(each)
    for function, name in references.pending:
        outline.routines[name] = RoutineWriter(references, function).routine()
        if function in replayed.values() or function.name in references.set_as_handlers:
            for parameter, node in zip(outline.routines[name].parameters, function.parameters, strict=True):
                parameter.type = references.kinds.type_of(node.get("annotation"), function.parent)
    try:
        Outline.model_validate_json(text := outline.model_dump_json(exclude_defaults=True))
    except (PydanticSerializationError, ValidationError):  # it is nested too deeply to write, or to read again
        return ""
    return text

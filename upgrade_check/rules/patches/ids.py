"""Where a workflow's source calls patches, and which ids of a history may be shown."""

import re
from collections.abc import Iterable, Iterator

from structure.engines import TABLES
from structure.manifest import Command, Workflow

_SLUG = re.compile(r"[\w.:/#-]{1,100}")


def patch_calls(workflows: Iterable[Workflow]) -> Iterator[tuple[str, Command]]:
    """Each with its file."""
    for body in (body for each in workflows for body in each.bodies):
        yield from ((body.file, step) for step in body.steps if step.kind == "patch")


def patch_keys(workflows: Iterable[Workflow]) -> set[str | None]:
    """As histories name them. None for an id that is computed at run time."""
    return {step.key for _, step in patch_calls(workflows)}


def id_of(key: str, engine: str | None = None) -> str:
    """What the code calls the patch that a history names `key`."""
    prefixes = [table.patch_prefix for name, table in TABLES.items() if engine in (None, name)]
    return min((key.removeprefix(each) for each in prefixes), key=len)


def may_be_data(key: str, in_source: set[str | None], computed: set[str]) -> bool:
    """An id that no source spells is taken for an earlier build's, unless something suggests that it was computed."""
    return key not in in_source and (key in computed or None in in_source or not _SLUG.fullmatch(key))

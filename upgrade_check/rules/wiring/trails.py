"""The words for the way by which a walk came to a value."""

from typing import NamedTuple

from upgrade_check.model.wiring import NAMED, Code


class Trail(NamedTuple):
    """How a value was reached, in names that come from code."""

    path: str
    reader: Code | None = None
    is_named: bool = False  # as a part of an agent, which then stands for all that is inside it


def along(trail: Trail, edge: str) -> Trail:
    if edge.startswith(NAMED):
        return Trail(edge[1:].partition("|")[0], trail.reader, is_named=True)
    return trail if trail.is_named else trail._replace(path=_extended(trail.path, edge))


def _extended(path: str, edge: str) -> str:
    """A container's keys may be secrets, so they are left out."""
    name = edge.lstrip(".:!&").rstrip("^")
    if edge in ("#metadata", "#reflected"):
        return f"{path}'s"
    if path.endswith("'s"):
        return f"{path} {name}".rstrip()
    if edge == "#content":
        return path if path.endswith("[...]") else f"{path}[...]"
    return f"{path}.{name}" if name.isidentifier() and path.count(".") < 8 else path

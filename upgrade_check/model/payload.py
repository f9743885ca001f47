"""A recorded payload as plain data, for the shapes gate."""

from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

OPAQUE = object()  # encrypted, offloaded, or in a format that only the application can read


@dataclass
class Instance:
    """An object of a named class. Its fields' names come from code, unlike a dict's keys."""

    class_name: str
    fields: dict[str, Any]
    value: Any = None  # of an enum member


class Recording(NamedTuple):
    command: str  # empty for the workflow itself
    part: Literal["input", "result", "error"]
    value: Any

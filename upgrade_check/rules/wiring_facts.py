"""What a comparison of two wirings finds."""

from collections.abc import Hashable
from dataclasses import dataclass, field

from upgrade_check.model.kinds import Kind
from upgrade_check.model.wiring import Code, Global

ALWAYS = ("always",)


@dataclass(frozen=True)
class Difference:
    kind: Kind
    summary: str
    particulars: str = ""
    file: str | None = None
    line: int | None = None
    files: tuple[str, ...] = ()
    is_of_a_value: bool = False  # which a second import might give otherwise too
    is_told: bool = False  # the manifests report it too, though not this way to it
    # A run has it ahead if it has one of these: ALWAYS, or ("name", file, name), ("class", file, name),
    # ("command", name) or ("child", name).
    reached_by: frozenset[Hashable] = frozenset([ALWAYS])


@dataclass
class Reached:
    """What the candidate's walk met, for the rules about start-up code and dependencies."""

    granted: set[str] = field(default_factory=set)
    globals: dict[Global, str] = field(default_factory=dict)  # each with its spelling
    undescribed: dict[Global, tuple[str, Code]] = field(default_factory=dict)  # read by code that the manifest lacks
    classes_with_data: dict[tuple[str, str], None] = field(default_factory=dict)
    libraries: set[str] = field(default_factory=set)
    libraries_with_settings: set[str] = field(default_factory=set)
    opaque: dict[str, str] = field(default_factory=dict)  # by path

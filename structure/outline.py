"""A workflow's code as a manifest keeps it: names resolved, sugar removed, and each literal replaced by its digest.

Statements and expressions are lists whose first item says what they are. A statement's second is its line.
"""

from typing import Any, Literal

from pydantic import BaseModel

from structure.common.hashing import digest

OUTLINE_VERSION = 1  # raised when the forms change. Outlines of another version are never read.

Form = list[Any]
# Any of these: ["any"], ["literal", digest], ["class", id], or ["library", name, [a Type for each argument]].
Type = list[Form]
ANY: Type = [["any"]]


def literal(value: object) -> Form:
    """With its truth, and whether it is a string."""
    return ["const", digest(value), bool(value), isinstance(value, str)]


class Parameter(BaseModel):
    name: str
    star: str = ""  # "/" by position only, "=" by keyword only, "*" or "**"
    default: Form | None = None
    type: Type = ANY  # only where the engine calls the function


class Routine(BaseModel):
    file: str
    line: int
    first_line: int = 0  # with its decorators
    parameters: list[Parameter] = []
    body: Form = []
    decorators: list[Form] = []
    binds: Literal["self", "cls", "nothing", "property"] = "nothing"
    is_nested: bool = False
    is_async: bool = False
    is_generator: bool = False
    varying: list[str] = []  # its variables that are bound more than once
    shared: list[str] = []  # those that an inner function binds too
    passed_on: list[str] = []  # star parameters that it only ever spreads into calls
    validation: str = ""  # a digest of the options by which the engine checks its arguments
    declared: str = ""  # a digest of the engine's decorators on it, and of the files that it reads


class Field(BaseModel):
    type: Type
    default: str | None = None  # a digest
    is_on_class: bool = False  # so an instance that was made without it has it too
    is_plain: bool = False  # its default is a literal or an empty container, so making it does nothing else
    line: int


class Kind(BaseModel):
    """A class."""

    name: str
    module: str
    file: str
    line: int
    form: Literal["record", "enum", "plain"]
    bases: list[str] = []
    fields: dict[str, Field] = {}  # an enum's members, with their values as defaults
    attributes: list[str] = []  # all else that an instance has
    makers: list[str] = []  # the routines that run when one is made
    hooks: list[str] = []  # those that operators and statements call
    rules: str = ""  # a digest of its options and validators
    is_strict: bool = False  # it refuses a field that it does not have
    has_validators: bool = False
    declared: dict[str, str] = {}  # a digest of each statement of its body that is no plain method, by what it binds
    outside_bases: list[str] = []


class Interface(BaseModel):
    """A step, or another workflow's handler, as its callers see it."""

    options: str  # a digest, which covers its result's type and whether a worker lists it
    parameters: list[Parameter] = []  # where a default is only a digest
    result: Type = ANY


class Global(BaseModel):
    """A module's or a class's value that is no plain constant."""

    digest: str
    code: list[Form] = []  # what it holds, or was computed by
    is_rebound: bool = False
    set_by: Literal["source", "environment", "start-up"] = "source"
    is_unseen: bool = False  # it can lead to code, or to commands, that source does not show


class Outline(BaseModel):
    version: int = OUTLINE_VERSION
    routines: dict[str, Routine] = {}
    kinds: dict[str, Kind] = {}
    globals: dict[str, Global] = {}
    entries: dict[str, str] = {}  # the routine of each of the manifest's entries that is the workflow's own code
    arriving: list[str] = []  # the kinds that a payload can be, where no annotation decides
    interfaces: dict[str, Interface] = {}
    is_whole: bool = True  # False if it leaves out something that the code does, and that no replay rests on

    @property
    def replayed(self) -> dict[str, str]:
        return {name: each for name, each in self.entries.items() if not name.startswith("validator ")}

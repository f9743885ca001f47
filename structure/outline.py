"""A workflow's code as a manifest keeps it: the IR of each function, with the classes and values that it names."""

from collections import Counter
from typing import Literal

from pydantic import BaseModel, ConfigDict

from structure.ir import (
    ANY,
    Block,
    Const,
    Declare,
    Expr,
    Local,
    Log,
    Type,
    targets_in,
    variables_bound_repeatedly,
)

IN_ORDER = "#"  # before the place of a list's row


class _Model(BaseModel):
    model_config = ConfigDict(defer_build=True)  # the IR's schema is slow to build, and a warm run seldom needs it


class Parameter(_Model):
    name: str
    star: str = ""  # "/" by position only, "=" by keyword only, "*" or "**"
    default: Expr | None = None
    type: Type = ANY  # only where the engine calls the function


class Routine(_Model):
    file: str
    line: int
    first_line: int = 0  # with its decorators
    parameters: list[Parameter] = []
    body: Block = ()
    decorators: list[Expr] = []
    dispatch: list[tuple[Type, str]] = []  # under `singledispatch`: the routine that stands in for it on each type
    binds: Literal["self", "cls", "nothing", "property"] = "nothing"
    is_given_no_keyword: bool = False  # only the engine starts it, and by position
    is_nested: bool = False
    is_async: bool = False
    is_generator: bool = False
    varying: list[str] = []  # its variables that are bound more than once
    shared: list[str] = []  # those that an inner function binds too
    passed_on: list[str] = []  # star parameters that it only ever spreads into calls
    validation: str = ""  # a digest of the options by which the engine checks its arguments
    declared: str = ""  # a digest of the engine's decorators on it, and of the files that it reads

    @property
    def keeps_state(self) -> bool:
        """Whether something of it is made at import, as a cache or a default is."""
        return bool(self.decorators) or any(not isinstance(each.default, Const | None) for each in self.parameters)

    def with_body(self, body: Block) -> "Routine":
        """A variable that two statements bound may be bound once now."""
        before, after = (
            Counter(one.name for one in targets_in(each) if type(one) is Local) for each in (self.body, body)
        )
        repeated = {*variables_bound_repeatedly(body), *(each.name for each in self.parameters)}
        varying = [each for each in self.varying if not before[each] > after[each] == 1 or each in repeated]
        return self.model_copy(update={"body": body, "varying": varying})


class Field(_Model):
    type: Type
    default: str | None = None  # a digest
    is_on_class: bool = False  # so an instance that was made without it has it too
    is_plain: bool = False  # its default is a literal or an empty container, so making it does nothing else
    line: int


class ClassInfo(_Model):
    name: str
    module: str
    file: str
    line: int
    form: Literal["record", "enum", "plain"]
    bases: list[str] = []
    fields: dict[str, Field] = {}  # an enum's members, with their values as defaults
    attributes: list[str] = []  # all else that an instance has
    set_at_first: list[str] = []  # those that its constructor is sure to set
    makers: list[str] = []  # the routines that run when one is made
    hooks: list[str] = []  # those that operators and statements call
    rules: str = ""  # a digest of its options and validators
    rules_once_made: str = ""  # likewise, less the `validators`
    validators: list[str] = []  # the methods that run only as data is made into an instance
    properties: list[str] = []  # those that no library's decorator has made
    values: dict[str, Const] = {}  # of an enum's members, if it only lists literals
    # Each `__repr__` or `__str__` that only puts its fields in a text, with a digest. `rules` leaves them out.
    showing: dict[str, str] = {}
    on_sight: dict[str, str] = {}  # likewise the others that run only where an instance is shown or put in order
    may_refuse_to_show: bool = False  # putting an instance in a text runs code that may raise
    picks_what_it_shows: bool = False  # its `__str__` reads fields by name, and hands the instance to no one
    methods: list[str] = []
    is_frozen: bool = False
    is_own: bool = False  # no code but the workflow's names it, so no payload holds one unless the workflow sent it
    is_strict: bool = False  # it refuses a field that it does not have
    has_no_options: bool = False  # no decorator, keyword or configuration
    has_validators: bool = False
    declared: dict[str, str] = {}  # a digest of each statement of its body that is no plain method, by what it binds
    outside_bases: list[str] = []

    @property
    def all_rules(self) -> tuple[str, dict[str, str]]:
        return self.rules, self.on_sight

    @property
    def kind(self) -> str | None:
        """Its name, unless JSON has a form for it: as a record, or as the text or number that an enum's member is."""
        is_a_scalar = any(each.endswith(("str", "int", "StrEnum", "IntEnum", "IntFlag")) for each in self.outside_bases)
        return None if self.form == "record" or is_a_scalar else self.name

    @property
    def has_aliases(self) -> bool:
        """Of an enum: whether two of its names have one value."""
        return len({each.default for each in self.fields.values()}) < len(self.fields)


class Interface(_Model):
    """A step, or another workflow's handler, as its callers see it."""

    options: str  # a digest, which covers its result's type and whether a worker lists it
    parameters: list[Parameter] = []  # where a default is only a digest
    result: Type = ANY

    @property
    def types(self) -> Type:
        """All that the engine decodes for it."""
        return sum((each.type for each in self.parameters), self.result)

    @property
    def inputs(self) -> list[Parameter]:
        """Without the instance that the worker binds to a method."""
        is_a_method = self.parameters and self.parameters[0].name == "self"
        return self.parameters[1:] if is_a_method else self.parameters


class Contents(_Model):
    """The fields of a module's value at any depth, where "[" stands for the items."""

    atoms: list[str]  # those that only hold texts or numbers
    others: list[str]
    has_code: bool


class ModuleValue(_Model):
    """A module's or a class's value that is no plain constant."""

    file: str = ""
    digest: str
    type: str  # as `effects` names it
    declared: Type = ANY
    code: list[Expr] = []  # what it holds, or was computed by
    is_rebound: bool = False
    is_written: bool = False  # some code stores into it
    set_by: Literal["source", "environment", "start-up"] = "source"
    variables: list[str] | None = None  # of the environment, if it is made from nothing else outside the source
    # If it is a record whose fields are made apart: a digest of the source of each, and under no name, of all else.
    fields: dict[str, str] = {}
    constants: list[str] = []  # those fields that are
    # If it is a dict that nothing alters: a digest of each row's source, by its literal's digest or as `Enum.MEMBER`.
    keys: dict[str, str] = {}
    # If it is a dict or a list of functions that nothing alters: each by its key as above, or by its place.
    rows: dict[str, str] = {}
    kinds: list[str] = []  # of the values in it that JSON may have no form for
    contents: Contents | None = None  # if the started applications hold only plain objects and functions in it
    is_a_plain_record: bool = False  # so only code that stores into it or hands it on can alter it
    is_a_tally: bool = False  # it counts from zero under any key, and no code hands it on
    is_unseen: bool = False  # it can lead to code, or to commands, that source does not show


class Outline(_Model):
    routines: dict[str, Routine] = {}
    classes: dict[str, ClassInfo] = {}
    globals: dict[str, ModuleValue] = {}
    getters: dict[str, ModuleValue] = {}  # by its routine: what a cached getter keeps, once something has called it
    entries: dict[str, str] = {}  # the routine of each of the manifest's entries that is the workflow's own code
    arriving: list[str] = []  # the classes that a payload can be, where no annotation decides
    interfaces: dict[str, Interface] = {}
    results: dict[str, Type] = {}  # what each step and child is declared to give, where no annotation decodes that
    # For each text that settles every test of a prefix in the code, and passes some: the prefixes that it has.
    prefixes: dict[str, list[str]] = {}
    demanding: list[str] = []  # the texts that, as templates, ask more of a value than to be shown
    # By the digests of their source: the options that a command may refuse, each with a reason, a file and a line.
    refused: dict[str, tuple[str, str, int]] = {}
    is_whole: bool = True  # False if it leaves out something that the code does, and that no replay rests on

    @property
    def replayed(self) -> dict[str, str]:
        return {name: each for name, each in self.entries.items() if not name.startswith("validator ")}

    def only_logs(self, entry: str) -> bool:
        """Whether it is a signal's handler that does nothing else, so that a run acts alike without it."""
        routine = self.routines.get(self.entries.get(entry, "")) if entry.startswith("signal ") else None
        is_idle = routine and all(isinstance(each, Declare) or each == Log(each.line, ()) for each in routine.body)
        return bool(routine and is_idle and not routine.decorators)


def read_outline(text: str) -> Outline | None:
    """None if there is none, or it is damaged or nested too deeply to read."""
    try:
        return Outline.model_validate_json(text)
    except ValueError:
        return None

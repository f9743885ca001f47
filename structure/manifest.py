"""The manifest file: what each workflow of one build can reach."""

import sys
from collections.abc import Collection, Iterable
from functools import cached_property
from typing import Annotated, Literal, Self

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, model_validator

from structure.common.graphs import reachable

# Raised when most source would get other digests. Manifests of two versions are never compared.
MODEL_VERSION = 3
WRITE_AGAIN = "Write it again: harvest-verify --ref TAG --emit-structure FILE"

Flag = Annotated[bool, BeforeValidator(bool)]  # which 0.1.0 wrote as a digest, or as null
Role = Literal["root", "constructor", "handler", "worker", "helper", "type", "child", "boundary"]


class Call(BaseModel):
    body: str
    slot: str  # the same in two bodies of equal digest, so callees pair up whatever they are called
    line: int
    in_loop: bool = False
    caught: bool = False  # the caller may catch what it raises
    at_import: bool = False  # it computed a value that the caller reads
    feeds: bool = True  # it is part of what the caller hands on


class Command(BaseModel):
    """A site that emits a command. No key means that its name is not known."""

    kind: str
    key: str | None = None
    in_loop: bool = False
    line: int
    topic: str | None = None
    listings: int | None = None  # how many of the source's activity lists hold it, if the source defines it
    defined_in: str = ""  # the file of its step, if the source has one
    parameters: list[str] | None = None  # those that take arguments by position
    queue: str | None = None  # that it goes to, if that is known: "" for the run's own
    attributes: list[str] = []  # the search attributes that it may set
    deprecates: bool = False  # for a patch: the call is `deprecate_patch`
    # How much the code does with a message, or with a part of one, that no annotation describes.
    uses_message: Literal["declared", "attributes", "items", "whole"] = "declared"
    brings: list[str] | None = None  # where objects travel: the classes that its result can be, if that is known


class Read(BaseModel):
    name: str
    digest: str
    file: str
    line: int
    last_line: int
    is_fixed: bool = False  # no code is seen to change it, or to hand it on


class Hazard(BaseModel):
    kind: str
    what: str
    file: str
    line: int


class Body(BaseModel):
    id: str
    role: Role
    file: str
    line: int
    last_line: int
    digest: str
    hands_on: str
    hands_on_if_caught: str
    calls: list[Call] = []
    steps: list[Command] = []
    reads: list[Read] = []
    files: list[str] = []  # the data files that are in its digest
    set_at: list[tuple[str, int]] = []  # and the definitions, since they are registered in what it reads
    hazards: list[Hazard] = []
    packages: list[str] = []
    # The globals and imports that it and its inner functions spell, in order, as `name` or `name=digest of the value`.
    names: list[str] = []
    looked_up: list[str] = []  # those of the names whose functions it finds, and that its callers never call
    facets: dict[str, str] = {}  # digests of what the agents that it makes or reads send to their models
    leaves_out: list[str] = []  # for a settings class: the fields that the workflow never reads
    starts: str | None = None  # for a child: the workflow's name

    @property
    def name(self) -> str:
        return self.id.rpartition(":")[2].partition("#")[0]


class Boundary(BaseModel):
    kind: str
    body: str
    file: str
    line: int


class BarredPatch(BaseModel):
    """A patch at a place where it cannot work."""

    reason: str
    fix: str
    file: str
    line: int
    is_sure: bool = True
    only_before: list[str] = []  # if there are any, it fails only where a command of these kinds comes next


class Touches(BaseModel):
    """By name: what some code can change outside itself, or what a workflow would feel the change of."""

    binds: list[str] = []  # to another value
    writes: list[str] = []  # in place
    libraries: list[str] = []  # whose state it sets
    uses: list[str] = []  # it calls them, or hands them on
    decorators: list[str] = []  # those of `uses` that only a definition's decorators put there
    methods: list[str] = []  # the dotted names of those that it calls, and that may alter their objects
    by_methods: list[str] = []  # those of `writes` that only these calls put there
    lends: list[str] = []  # each is a callee that may alter its arguments, then a space and an argument


class Workflow(BaseModel):
    name: str
    engine: str
    file: str
    root: str
    entries: dict[str, str]  # what the engine can start, by a name that is the same in every build
    arriving: list[str] = []  # the types that a payload can bring
    signals: list[str] = []  # `*` where any name may find a handler
    signatures: dict[str, str] = {}  # unevaluated annotations of each `(parameter)` and step result
    boundaries: list[Boundary]
    bodies: list[Body]
    sources: list[str]
    dependencies: dict[str, str] = {}
    outline: str = ""  # JSON. Empty if it reaches too much.
    locks: list[str] = []  # the lock and requirements files that speak for it, nearest first
    exposed: Touches = Touches()
    barred_patches: list[BarredPatch] = []
    reflects: bool = False  # it reads docstrings or annotations, so its digests hold them as they are spelled

    @property
    def is_a_librarys(self) -> bool:
        return not self.file

    @cached_property
    def by_id(self) -> dict[str, Body]:
        return {body.id: body for body in self.bodies}

    def below(self, ids: Iterable[str]) -> dict[str, Body]:
        """Those bodies and all that they call, by id, nearest first."""
        found = reachable(ids, lambda name: (call.body for call in self.by_id[name].calls))
        return {name: self.by_id[name] for name in found}

    def run_at_import(self) -> dict[str, Body]:
        """The bodies that can run to compute a module's value."""
        return self.below(call.body for body in self.bodies for call in body.calls if call.at_import)

    @property
    def root_body(self) -> Body:
        return self.by_id[self.root]

    @cached_property
    def sites(self) -> list[tuple[Body, Command]]:
        return [(body, step) for body in self.bodies for step in body.steps]

    @cached_property
    def commands(self) -> list[Command]:
        return [step for _, step in self.sites]

    def brought_by(self, keys: Collection[str | None]) -> set[str]:
        """The ids of the classes that can come with the results of those commands, where no annotation decodes them."""
        sites = [each.brings for each in self.commands if each.key in keys]
        if None in sites or not {each.key for each in self.commands}.issuperset(keys):
            return set(self.arriving)
        return {name for each in sites for name in each or ()}

    @model_validator(mode="after")
    def _names_only_its_own_bodies(self) -> Self:
        named = {
            self.root,
            *self.entries.values(),
            *self.arriving,
            *(each.body for each in self.boundaries),
            *(call.body for body in self.bodies for call in body.calls),
        }
        if named - {body.id for body in self.bodies} or self.entries.get("root") != self.root:
            raise ValueError("it names a body that it does not hold")
        return self


class Source(BaseModel):
    module: str
    digest: str


class File(BaseModel):
    """An entry of the inventory. All but the hash is for Python, and is missing where that was not read."""

    model_config = ConfigDict(serialize_by_alias=True, extra="allow")  # an earlier model had more fields

    hash: str
    functions: dict[str, str] | None = None  # by qualified name, with all that is nested in them
    bindings: dict[str, str] = {}  # top-level names, by the statements that only bind them
    effects: str = ""  # of the top-level statements that may change anything else
    metadata: dict[str, str] = Field(default={}, alias="faces")  # each definition's docstring and annotations
    members: dict[str, str] = {}  # each class's plain methods and fields, and under its own name all the rest
    imports: list[str] = []  # in order, as dotted names
    wrapped: list[str] = []  # the imports that an engine's sandbox is told to pass through
    touches: dict[str, Touches] = {}  # by function, by binding (`=name`), and for the top level

    @property
    def registered(self) -> set[str]:
        """The workflows and steps, which only the engine starts."""
        return (self.functions or {}).keys() - self.touches.keys()


class Lock(BaseModel):
    hash: str
    packages: dict[str, str] | None = None  # each one's identity. None: the file cannot be read.
    requires: dict[str, list[str]] = {}
    engines: dict[str, str] = {}  # their versions, which only a replay can judge


class Worker(BaseModel):
    """A place where the source says which queues are served."""

    model_config = ConfigDict(extra="allow")

    engine: str
    role: Literal["worker", "declared", "stored", "launch"]  # the last serves what the others say
    file: str
    line: int
    queues: list[str] = []
    unread: Flag = False  # it may have other queues, which are not constants
    takes_any: bool = False
    workflows: list[str] | None = None  # None where an engine's workers run all that they import
    unlisted: Flag = False  # code computes a part of that list
    steps: list[str] = []
    lists_all_steps: bool = True


class Setting(BaseModel):
    """Of a worker or its client. A replay needs it too."""

    name: str
    classes: list[str] = []  # that its value is made of, as far as source shows
    file: str
    line: int


class Unresolved(BaseModel):
    """A registration whose workflow the source does not show."""

    file: str
    line: int


class Manifest(BaseModel):
    format: Literal["harvest-structure/1"] = "harvest-structure/1"
    model_version: int = MODEL_VERSION
    python: str = f"{sys.version_info.major}.{sys.version_info.minor}"
    workflows: list[Workflow]
    sources: dict[str, Source]
    unresolved: list[Unresolved] = []
    locks: dict[str, Lock] = {}
    workers: list[Worker] = []
    settings: list[Setting] = []
    upgrades_runs: bool = False  # its settings have the engine move runs to the newest build
    harmless_log_hooks: list[str] | None = None  # as `file:name`. None if the digests leave no log call out.
    files: dict[str, File] | None = None  # the inventory, which is filled in when the manifest is written

    @model_validator(mode="after")
    def _lists_every_source(self) -> Self:
        if {file for each in self.workflows for file in (each.file, *each.sources)} - self.sources.keys():
            raise ValueError("a workflow names a source file that is not listed")
        return self

    def add_library_workflow(self, name: str, engine: str) -> None:
        """Adds an entry with no code, for one that only the started application shows."""
        body = Body(
            id=f":{name}", role="root", file="", line=0, last_line=0, digest="", hands_on="", hands_on_if_caught=""
        )
        entry = Workflow(
            name=name,
            engine=engine,
            file="",
            root=body.id,
            entries={"root": body.id},
            boundaries=[],
            bodies=[body],
            sources=[],
            locks=list(self.locks),
        )
        self.workflows.append(entry)

    @cached_property
    def things_read(self) -> set[tuple[str, str]]:
        """The steps, values and classes of all its workflows, each by its file and name."""
        return {(one.file, one.name) for each in self.workflows for body in each.bodies for one in body.reads}

    def named(self, name: str) -> list[Workflow]:
        return [each for each in self.workflows if each.name == name]

    def launchers(self, engine: str) -> set[str]:
        """The files that start a worker."""
        starting = (each for each in self.workers if each.engine == engine and each.role in ("worker", "launch"))
        return {each.file for each in starting} - {""}

    def locked(self, workflow: Workflow) -> dict[str, str]:
        """Each package's identity, in the nearest lock that has it."""
        locks = (self.locks[path].packages for path in reversed(workflow.locks) if path in self.locks)
        return {name: identity for each in locks for name, identity in (each or {}).items()}

    def outdated(self, whose: str) -> str | None:
        """An earlier analyser's digests leave out what this one counts, so they support no verdict."""
        is_outdated = self.model_version < MODEL_VERSION or self.files is None
        return f"{whose} manifest is from an earlier release" if is_outdated else None

    @property
    def toolchain(self) -> str:
        return f"analyser model {self.model_version} on Python {self.python}"

"""How a replay worker finds the application, and what it is asked to do."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, Literal

from upgrade_check.model.confinement import Confinement

ANY = "*"  # as the name of a queue, a workflow or an activity


@dataclass(frozen=True)
class Command:
    """That starts a worker in production."""

    text: str = field(repr=False)  # which may hold a credential
    label: str  # which does not
    kind: Literal["script", "module", "code", "program"]
    target: str
    arguments: tuple[str, ...] = field(default=(), repr=False)
    environment: tuple[tuple[str, str], ...] = field(default=(), repr=False)
    python: str | None = None  # if it names one by its path
    python_flags: tuple[str, ...] = ()


@dataclass(frozen=True)
class App:
    module: str | None = None
    attribute: str | None = None
    script: str | None = None  # the file, where the check is defined in `__main__` or borrowed from the candidate
    pickled: bytes | None = None  # a check that no module holds
    commands: tuple[Command, ...] = ()  # in place of all those
    is_from_pyproject: bool = False  # so a baseline may have other commands of its own

    @property
    def has_settings(self) -> bool:
        return bool(self.attribute or self.pickled or self.commands)


@dataclass(frozen=True)
class Imported:
    """An override that names an object, as `module:attribute`."""

    name: str


@dataclass
class Settings:
    """What the team's worker is built with."""

    engine: str
    options: dict[str, Any]
    start_up: Callable[[], object] | None = None


@dataclass(frozen=True)
class Watched:
    """A module value that workflow code may change as it runs."""

    module: str
    qualname: str


@dataclass
class WorkerSetup:
    app: App
    root: str
    search_path: list[str]
    key: bytes  # of this check's fingerprints
    sources: dict[str, tuple[str, str]] = field(default_factory=dict)  # file -> module and digest, from the manifest
    watched: dict[str, list[Watched]] = field(default_factory=dict)  # by workflow name, if its frontier is wanted
    build_id: str | None = None
    overrides: dict[str, Any] = field(default_factory=dict)
    top: str = ""  # of the build, where that is above the root
    changed: frozenset[str] = frozenset()  # the files that differ between the builds
    harmless_log_hooks: frozenset[str] = frozenset()  # as in the manifest
    foreign: tuple[str, str] | None = None  # for a baseline: the candidate's root and top, which it must not import
    confinement: Confinement = field(default_factory=Confinement)
    is_the_only_command: bool = True  # a process runs one, and the others may serve the same queues
    start_up_seconds: float = 0  # that a command may take


@dataclass
class Served:
    """What one real worker takes from one queue."""

    queue: str
    workflows: list[str]
    activities: list[str]


@dataclass
class DeclaredQueue:
    is_stored: bool  # the engine keeps it when the code no longer declares it
    is_partitioned: bool
    concurrency: float  # the most runs that it lets go on at once
    options: dict[str, str]  # a fingerprint of each other one that may matter


@dataclass
class Loaded:
    """A worker's answer once it has imported the application."""

    engine: str
    workflows: list[str]
    activities: list[str] | None  # None unless the team listed them
    namespace: str | None = None  # or schema: where its own settings say that its runs are
    ran_start_up: bool = False
    settings: dict[str, list[str]] = field(default_factory=dict)  # those given, with the classes in each that is a list
    of_libraries: list[str] = field(default_factory=list)  # the workflows that no first-party code defines
    queues: list[str] | None = None  # that its settings serve, with "*" for any. None if they do not say.
    workers: list[Served] | None = None  # None unless a command started them
    declared: dict[str, DeclaredQueue] = field(default_factory=dict)
    # By a kind of command: the setting that the engine needs for it, where the check has not seen that it is on.
    needs: dict[str, str] = field(default_factory=dict)


@dataclass
class Refusal:
    """The worker cannot go on. The message is safe to print."""

    message: str
    lacks_a_module: bool = False
    is_of_start_up: bool = False  # so something that it was refused may be the cause

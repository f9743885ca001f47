"""All that the rest of the product knows of an engine.

`--help` and replay workers import each engine's description, so it loads its other modules only when asked.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import ExitStack
from typing import TYPE_CHECKING, Any, Literal, NamedTuple, Protocol

if TYPE_CHECKING:
    from upgrade_check.engines.options import StoreOptions
    from upgrade_check.model.app import Settings
    from upgrade_check.model.confinement import Address
    from upgrade_check.model.payload import Recording
    from upgrade_check.model.plan import Plan
    from upgrade_check.model.run import Run, Store
    from upgrade_check.replay.session import Replayer, Session

EngineName = Literal["dbos", "temporal"]


class Flag(NamedTuple):
    name: str
    metavar: str
    help: str
    multiple: bool = False
    type: type = str
    locates: bool = False  # it says where the runs are, and so which engine they are on
    is_exclusive: bool = False  # giving it for another engine's runs is an error
    is_filter: bool = False

    @property
    def option(self) -> str:
        return self.name.removeprefix("--").replace("-", "_")


class HistoryFormat(Protocol):
    """A run's history in a bundle."""

    def dump(self, run: Run, *, redacted: bool) -> Any: ...

    def load(self, history: Any, where: str, shard: str, execution_id: str | None) -> Run: ...

    def recordings(self, run: Run) -> Iterator[Recording]: ...


class Engine(Protocol):
    name: EngineName
    title: str
    package: str
    oldest: tuple[int, int]  # of that package, that a replay supports
    flags: tuple[Flag, ...]
    saves_histories: bool  # its own tools write a run to a file, which a bundle may then hold

    def is_implied(self, options: StoreOptions) -> bool:
        """Whether the environment or a flag points at it, where nothing names an engine."""

    def open_stores(self, options: StoreOptions, scope: str | None) -> list[Store]:
        """`scope` is the namespace or schema that the application's own settings give."""

    def withheld(self, options: StoreOptions) -> dict[str, str]:
        """The variables that hold its credentials, each with what application code sees instead."""

    def addresses(self, options: StoreOptions) -> list[Address]:
        """Where the options and the environment say that it listens."""

    def history_format(self) -> HistoryFormat: ...

    def cut(self, run: Run, event_index: int | None) -> Run:
        """A finished run as it was while open, just before it issued that command, or else before it ended."""

    def plan(self, plan: Plan) -> str: ...

    def demo_store(self, address: str | None, cleanup: ExitStack) -> tuple[list[str], list[str]]:
        """The arguments of the script that parks the demo's runs, and the flags that find them."""

    def disarm(self, session: Session) -> None:
        """In a replay worker, as its package is imported."""

    def discover(self, session: Session) -> Settings | None:
        """The workflows that the application has defined, if any."""

    def count_workers(self) -> int:
        """In a replay worker: how many the application has started so far."""

    def replayer(self, session: Session, options: dict[str, Any], start_up: Callable[[], None]) -> Replayer: ...

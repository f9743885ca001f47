"""The check as a library. Replay workers import this too, so it loads nothing heavy."""

from __future__ import annotations

import os
import pickle
import sys
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

from upgrade_check.model.app import App, Settings
from upgrade_check.own_analyser import own_analyser

if TYPE_CHECKING:
    from upgrade_check.model.report import Report


class UpgradeCheck:
    """An application, with the settings that its worker runs under.

    `start_up` is a function, plain or async, that does what the worker does before it serves. It runs first.
    """

    def __init__(self, settings: Settings | None, home: dict[str, Any], commands: Sequence[str] = ()) -> None:
        self.settings, self._home, self._commands = settings, home, commands

    @classmethod
    def worker(cls, command: str, /, *commands: str) -> UpgradeCheck:
        """Takes the command that starts each kind of worker in production, as `--worker` does."""
        return cls(None, {}, (command, *commands))

    @classmethod
    def temporal(
        cls,
        *,
        workflows: Sequence[type],
        activities: Sequence[Any] | None = None,
        start_up: Callable[[], object] | None = None,
        **worker: Any,
    ) -> UpgradeCheck:
        """Takes the keywords of `Worker`, and the client's `data_converter`, `interceptors` and `plugins`."""
        options = {"workflows": list(workflows), "activities": activities, **worker}
        return cls(Settings("temporal", options, start_up), sys._getframe(1).f_globals)

    @classmethod
    def dbos(
        cls,
        *,
        modules: Sequence[str] = (),
        config: dict[str, Any] | None = None,
        start_up: Callable[[], object] | None = None,
    ) -> UpgradeCheck:
        """`modules` define the workflows. `config` is what `DBOS(config=...)` takes."""
        names = [modules] if isinstance(modules, str) else [getattr(each, "__name__", each) for each in modules]
        return cls(
            Settings("dbos", {"modules": names, "config": dict(config or {})}, start_up), sys._getframe(1).f_globals
        )

    @own_analyser()
    def run(self, **options: Any) -> Report:
        """Takes the command's flags as keywords, such as `baseline_ref=`. Raises InputError on bad input."""
        from upgrade_check.check import run_check
        from upgrade_check.options import Options

        report = run_check(self.app(), Options.of(options))
        report.runs = list(report.lines())
        return report.with_identities(None)

    @own_analyser()
    def app(self) -> App:
        """How another process can get this check. User code only ever runs in one."""
        from structure.common.errors import InputError
        from upgrade_check.builds.commands import app_started_by

        if self._commands:
            return app_started_by(self._commands)
        for home in (self._home, vars(sys.modules["__main__"])):
            attribute = next((name for name, each in home.items() if each is self), None)
            if attribute and os.path.isfile(home.get("__file__", "")):
                module = getattr(home.get("__spec__"), "name", "__main__")
                script = os.path.realpath(home["__file__"])
                return App(None, attribute, script) if module == "__main__" else App(module, attribute)
        try:
            return App(pickled=pickle.dumps(self.settings))
        except Exception:
            raise InputError(
                "A replay worker cannot find this check. Assign it to a name at the top level of a module."
            ) from None


@own_analyser()
def run_command(check: UpgradeCheck, arguments: Sequence[str] | None = None) -> int:
    """The `upgrade-check` command for this application, less `--worker` or `--app`. Returns the exit code."""
    from structure.common.console import run
    from upgrade_check.cli import upgrade_check

    return run(upgrade_check, os.path.basename(sys.argv[0]), arguments, obj=check)

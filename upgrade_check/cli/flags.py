"""The flags that several commands share, and the defaults that pyproject.toml gives them."""

from __future__ import annotations

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

import click
from click.core import ParameterSource

from structure.common.console import inert, write
from structure.common.errors import InputError
from structure.common.progress import stage
from upgrade_check.engines import ENGINES
from upgrade_check.reports import FORMATS, render

if TYPE_CHECKING:
    from upgrade_check.model.app import App
    from upgrade_check.model.report import Report
    from upgrade_check.options import Options

Command = TypeVar("Command", bound=Callable[..., Any])
option = click.option
MOST_REHEARSED = 10_000


def together(*decorators: Callable[[Any], Any]) -> Callable[[Command], Command]:
    def decorate(command: Command) -> Command:
        for each in reversed(decorators):
            command = each(command)
        return command

    return decorate


def _engines_own(*, filters: bool) -> list[Callable[[Any], Any]]:
    return [
        option(
            flag.name, multiple=flag.multiple, type=flag.type, metavar=flag.metavar, help=f"{engine.title}: {flag.help}"
        )
        for engine in ENGINES.values()
        for flag in engine.flags
        if flag.is_filter == filters
    ]


STORES = together(
    *_engines_own(filters=False),
    option("--store-timeout", type=float, metavar="SECONDS", help="For each request to an engine. Default: 60."),
)
FILTERS = together(
    option("--workflow-name", multiple=True, metavar="NAME", help="Only runs of these workflows."),
    option("--task-queue", multiple=True, metavar="NAME", help="Only runs on these queues."),
    *_engines_own(filters=True),
    option("--states", multiple=True, metavar="A,B", help="Only runs in these states. Default: those in flight."),
)
BUILDS = together(
    option("--bundle", type=Path, metavar="DIR", help="Read the runs from an exported bundle."),
    option(
        "--baseline-ref",
        multiple=True,
        metavar="GIT_REF",
        help="The baseline's source, as a git ref. With {build} in it, that of each build.",
    ),
    option("--baseline-source", multiple=True, type=Path, metavar="DIR", help="The baseline's source, as a folder."),
    option(
        "--baseline-build", multiple=True, metavar="ID", help="The version that the baseline's runs are assigned to."
    ),
    option("--baseline-python", multiple=True, metavar="EXECUTABLE", help="For a baseline with other dependencies."),
    option("--baseline-structure", multiple=True, type=Path, metavar="FILE", help="The baseline's manifest."),
    option("--candidate-ref", metavar="GIT_REF", help="Check this commit in place of the working tree."),
    option("--candidate-structure", type=Path, metavar="FILE", help="The candidate's manifest."),
)
REPLAY = together(
    option("--worker", multiple=True, metavar="COMMAND", help="What starts the worker. One for each kind of worker."),
    option("--app", metavar="MODULE[:CHECK]", help="Or the module that defines the workflows, or an UpgradeCheck."),
    option("--allow-connect", multiple=True, metavar="HOST:PORT", help="A server that start-up or a codec needs."),
    option("--python", metavar="EXECUTABLE", help="The Python of the application's environment. Default: this one."),
    option("--build-id", metavar="ID", help="The candidate's."),
    option("--jobs", type=int, metavar="N", help="Replay workers. Default: the cores available."),
    option("--timeout", type=float, metavar="SECONDS", help="For one run's replay. Default: 30."),
    option("--memory-limit", type=int, metavar="MIB", help="For one replay worker. Default: 4096."),
)
JUDGING = together(
    option("--limit", type=int, metavar="N", help="The most runs to check in each shard. Default: 10,000."),
    option("--partition", metavar="K/N", help="Check only the Kth of N parts of the fleet."),
    option(
        "--rehearse",
        type=click.IntRange(0, MOST_REHEARSED),
        metavar="N",
        help="Finished runs of each workflow to replay under both builds. 0 for none. Default: 100.",
    ),
    option("--accept", type=Path, metavar="FILE", help="Apply the acceptances in this file."),
    option(
        "--fail-on",
        type=click.Choice(["review", "breakage", "pin"]),
        help="What gives exit 1. Each includes those after it. Default: review.",
    ),
)
OUTPUT = together(
    option("--format", "--report", "format", type=click.Choice(FORMATS), default="text", help="Default: text."),
    option("--output", type=Path, metavar="FILE", help="Write the report here, whole or not at all."),
    option("--verbose", is_flag=True, help="List every run in the text report."),
)
# A flag on the command line overrides the defaults of the flags that it excludes or pairs with.
ALTERNATIVES = (
    ("bundle", *(flag.option for each in ENGINES.values() for flag in each.flags if flag.locates)),
    ("baseline_ref", "baseline_source"),
)
ONLY_TYPED = ("output", "reason", "run", "report", "path", "patched")


def defaults_for(command: click.Command, table: dict[str, Any], known: set[str]) -> dict[str, Any]:
    """Click's `default_map` for a command and those under it. `known` gains the keys that any of them takes."""
    found: dict[str, Any] = {}
    for parameter in () if isinstance(command, click.Group) or command.name == "init" else command.params:
        for key in table:
            if f"--{key.replace('_', '-')}" != parameter.opts[0] or key in ONLY_TYPED:
                continue
            known.add(key)
            values = table[key] if isinstance(table[key], list) else [table[key]]
            if len(values) != 1 and not parameter.multiple:
                raise InputError(f"[tool.upgrade-check] in pyproject.toml gives {key} several values. Give one.")
            is_flag = getattr(parameter, "is_flag", False)
            texts = [each if is_flag and isinstance(each, bool) else str(each) for each in values]
            found[str(parameter.name)] = texts if parameter.multiple else texts[0]
    return found | {name: defaults_for(each, table, known) for name, each in getattr(command, "commands", {}).items()}


def project_defaults(root: click.Command) -> dict[str, Any]:
    path = Path("pyproject.toml")
    if not path.is_file():
        return {}
    from structure.common.files import read_toml

    tools = read_toml(path).get("tool")
    table = tools.get("upgrade-check", {}) if isinstance(tools, dict) else {}
    table = table if isinstance(table, dict) else {"": table}
    known: set[str] = set()
    defaults = defaults_for(root, table, known)
    if unknown := table.keys() - known:
        raise InputError(
            f"[tool.upgrade-check] in pyproject.toml has the key '{min(unknown)}', which is no flag. "
            "Correct or remove it."
        )
    return defaults


def is_typed(name: str) -> bool:
    """On the command line, and not taken from pyproject.toml."""
    return click.get_current_context().get_parameter_source(name) == ParameterSource.COMMANDLINE


def app_of(flags: dict[str, Any]) -> App:
    """What is typed wins over a program's own check, and that over pyproject.toml, where `worker` wins over `app`."""
    from upgrade_check.builds.commands import app_started_by
    from upgrade_check.builds.launches import app_named

    context, name, commands = click.get_current_context(), flags.pop("app"), flags.pop("worker")
    typed = [each for each in ("app", "worker") if is_typed(each)]
    if len(typed) > 1:
        raise InputError("Give --worker or --app, not both.")
    if context.obj and not typed:
        app: App = context.obj.app()
        return app
    if commands and typed != ["app"]:
        return app_started_by(commands, is_from_pyproject=not typed)
    if not name:
        raise InputError(
            'Give the command that starts your worker, as in --worker "python worker.py", or name the application '
            "with --app. `upgrade-check init` finds the command."
        )
    return app_named(name)


def options_of(flags: dict[str, Any]) -> Options:
    from upgrade_check.options import Options

    typed = set(filter(is_typed, flags))
    overridden = {name for group in ALTERNATIVES if typed & set(group) for name in group} - typed
    return Options.of({name: each for name, each in flags.items() if name not in overridden})


class Output:
    def __init__(self, flags: dict[str, Any]) -> None:
        self._format, self._path, self._verbose = flags.pop("format"), flags.pop("output"), flags.pop("verbose")
        self.is_a_file = bool(self._path)

    def write(self, report: Report) -> None:
        from structure.common.files import write_whole
        from upgrade_check.reports.json import pieces

        with stage("Writing the report"):
            text = pieces(report) if self._format == "json" else [render(report, self._format, verbose=self._verbose)]
            if self._path:
                return write_whole(self._path, text)
        return write(text)

    def show(self, report: Report) -> int:
        self.write(report)
        for reason in report.incomplete[:5] if self._path or self._format != "text" else ():
            click.echo(f"incomplete: {inert(reason)}.", err=True)
        return report.exit_code

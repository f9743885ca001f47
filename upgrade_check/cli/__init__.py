"""`upgrade-check`. Commands import what they need when they run, so that `--help` is quick."""

import gc
from pathlib import Path
from typing import Any, get_args

import click

from structure.common.console import DefaultGroup, exit_with, write
from structure.common.errors import InputError
from upgrade_check.cli.flags import (
    BUILDS,
    FILTERS,
    JUDGING,
    OUTPUT,
    REPLAY,
    STORES,
    Output,
    app_of,
    is_typed,
    option,
    options_of,
    project_defaults,
)
from upgrade_check.cli.gates import replay_drift_gate, replay_verify, shapes
from upgrade_check.cli.history import history
from upgrade_check.cli.patches import patches
from upgrade_check.cli.watch import watch
from upgrade_check.engines import ENGINES
from upgrade_check.model.kinds import Review
from upgrade_check.reports import ACCEPTANCE_FILE


@click.group(
    cls=DefaultGroup,
    commands=[history, patches, replay_drift_gate, replay_verify, shapes, watch],
    subcommand_metavar="[COMMAND [ARGS]...]",
)
@click.version_option(package_name="upgrade-check")
@click.pass_context
def upgrade_check(context: click.Context) -> None:
    """Before a deploy, a verdict for each in-flight run: migrate, review or pin.

    \b
    upgrade-check --worker "python worker.py" --baseline-ref v1.4.0 --baseline-build v1.4.0

    Exit 0: every run migrates. 1: some run is review or pin. 2: incomplete, or bad input.
    """
    context.default_map = project_defaults(context.command)


@upgrade_check.command("default", hidden=True)
@REPLAY
@BUILDS
@STORES
@FILTERS
@JUDGING
@OUTPUT
def check(**flags: Any) -> int:
    from upgrade_check.check import run_check

    return Output(flags).show(run_check(app_of(flags), options_of(flags)))


@upgrade_check.command()
@option("--worker", metavar="FILE", help="Find only the command for the worker that this file starts.")
def init(worker: str | None) -> None:
    """Find your worker's command, and write it in pyproject.toml. Overwrites nothing."""
    from upgrade_check.cli.init import init

    write(init(worker and Path(worker).as_posix()))


@upgrade_check.command()
@click.argument("run_id")
@REPLAY
@BUILDS
@STORES
@FILTERS
def explain(run_id: str, **flags: Any) -> int:
    """Show one run's commands, its position and how each proof went.

    It takes the check's filters, and finds the run whatever they say.
    """
    from upgrade_check.cli.explain import explain

    text, exit_code = explain(app_of(flags), options_of(flags), run_id)
    write(text)
    return exit_code


@upgrade_check.command()
@click.argument("ids", nargs=-1, metavar="[ID]...")
@option("--path", "patterns", multiple=True, metavar="GLOB", help="A standing rule, for edits to these files.")
@option("--patched", is_flag=True, help="A standing rule, for edits that lie wholly behind a new patch.")
@option("--report", type=Path, metavar="FILE.json", help="The check's report. Only a cause's id needs it.")
@option("--reason", required=True, help="Why these runs are safe.")
@option(
    "--despite",
    multiple=True,
    type=click.Choice(get_args(Review)),
    metavar="KIND",
    help="Also accept findings of this kind, which say that a run may break.",
)
@option("--run", "runs", multiple=True, metavar="ID", help="Accept only these runs.")
@option(
    "--accept",
    "--file",
    "path",
    type=Path,
    default=ACCEPTANCE_FILE,
    metavar="FILE",
    help=f"Default: {ACCEPTANCE_FILE}.",
)
def accept(
    ids: list[str],
    patterns: list[str],
    patched: bool,
    report: Path | None,
    reason: str,
    despite: list[Review],
    runs: list[str],
    path: Path,
) -> None:
    """Record that the runs of some changes in review may go ahead.

    Give each change's ID, or write a standing rule. A rule never lapses, and covers only risk behaviour.
    """
    from structure.common.files import load
    from upgrade_check.changes.acceptance import accept, add_rules
    from upgrade_check.changes.conclusion import conclude
    from upgrade_check.model.report import Report

    if not (ids or patterns or patched):
        raise InputError(
            "Say what to accept: a change's id from the report, or a standing rule with --path or --patched."
        )
    if not (patterns or patched):
        accept(ids, conclude(load(Report, report)) if report else None, reason, despite, runs, path)
    elif ids:
        raise InputError("A standing rule takes no id. If the shell expanded a pattern, quote it: --path 'prompts/**'.")
    elif report or despite or runs:
        raise InputError(
            "A standing rule is for all runs, and only for risk behaviour. Drop --report, --despite and --run."
        )
    else:
        add_rules(patterns, reason, path, patched=patched)
    write(f"Recorded in {path}. Commit it, and check with --accept {path}.\n")


@upgrade_check.command()
@click.argument("file", type=Path)
@option("--build-id", metavar="ID", help="The new build, if the check was not told.")
@option("--deployment", metavar="NAME", help="Temporal: the Worker Deployment, if no run shows it.")
@option(
    "--ramp",
    type=click.FloatRange(0, 100, min_open=True),
    metavar="PERCENT",
    help="Temporal: give the new build only this share of the runs, and do not promote it yet.",
)
def plan(file: Path, build_id: str | None, deployment: str | None, ramp: float | None) -> None:
    """Print the steps that act on a JSON report. Executes nothing."""
    from structure.common.files import load
    from upgrade_check.model.report import Report
    from upgrade_check.plan import plan

    write(plan(load(Report, file), build_id, deployment, ramp))


@upgrade_check.command()
@click.argument("files", nargs=-1, required=True, type=Path)
@OUTPUT
def report(files: tuple[Path, ...], **flags: Any) -> int:
    """Render a saved JSON report, or merge the parts of one. Exits as the check did."""
    from structure.common.files import load
    from upgrade_check.check.merge import merge
    from upgrade_check.model.report import Report

    return Output(flags).show(merge([load(Report, each) for each in files]))


@upgrade_check.command()
@option("--engine", type=click.Choice(list(ENGINES)), default=next(iter(ENGINES)), show_default=True)
@option(
    "--temporal-address", "--address", "address", metavar="HOST:PORT", help="A dev server to use. Default: start one."
)
def demo(engine: str, address: str | None) -> None:
    """Park real runs of a small application, change it, and check them."""
    from upgrade_check.cli.demo import demo

    # The demo starts workflows, so it never takes the project's server from pyproject.toml.
    demo(engine, address if is_typed("address") else None)


def main() -> None:
    gc.set_threshold(50_000, 20, 20)  # manifests and results stay, and each full collection goes through them all
    exit_with(upgrade_check, "upgrade-check")

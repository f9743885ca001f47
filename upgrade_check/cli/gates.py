"""The commands that work on a folder of runs."""

import json
import re
from pathlib import Path
from typing import Any

import click

from structure.common.console import write
from structure.common.errors import InputError
from upgrade_check.cli.flags import OUTPUT, REPLAY, Output, app_of, option, options_of, together

ALLOW_UNREGISTERED = option(
    "--allow-unregistered", is_flag=True, help="Skip runs of workflows that the application lacks."
)
SHAPES = together(
    click.argument("folder", type=Path, metavar="DIR"),
    option(
        "--baseline",
        type=Path,
        default="upgrade-check.shapes.json",
        metavar="FILE",
        help="Default: upgrade-check.shapes.json.",
    ),
    option("--volatile-fields", multiple=True, metavar="PATH", help="An enumeration whose new values are expected."),
)


@click.command()
@click.argument("folder", type=Path, metavar="DIR")
@REPLAY
@ALLOW_UNREGISTERED
@option("--allow-empty-bundle", is_flag=True, help="Pass when there is nothing to verify.")
@option(
    "--require-complete-coverage",
    is_flag=True,
    help="Fail unless every shard was read and every workflow has a sample.",
)
@OUTPUT
def replay_drift_gate(
    folder: Path, allow_unregistered: bool, allow_empty_bundle: bool, require_complete_coverage: bool, **flags: Any
) -> int:
    """Replay a bundle of in-flight runs.

    Exit 0: clean. 1: a run diverged. 2: cannot judge. 3: nothing verified. 4: coverage is incomplete.
    """
    from upgrade_check.gates.replay import Gate

    output, gate = Output(flags), Gate(app_of(flags), options_of(flags), allow_unregistered)
    return output.show(
        gate.drift(folder, allow_empty_bundle=allow_empty_bundle, require_complete_coverage=require_complete_coverage)
    )


def _override(text: str) -> tuple[str, Any]:
    from upgrade_check.model.app import Imported

    name, _, value = text.partition("=")
    if not name.isidentifier() or not value:
        raise InputError("Write --set as NAME=VALUE, with a JSON value, a word, or module:attribute.")
    try:
        return name, json.loads(value)
    except ValueError:
        return name, Imported(value) if re.fullmatch(r"[\w.]+:[\w.]+", value) else value


@click.command()
@option("--fixtures-dir", required=True, type=Path, metavar="DIR", help="A folder of finished runs.")
@REPLAY
@ALLOW_UNREGISTERED
@option("--expect", multiple=True, metavar="NAME", help="A workflow or command that is meant to differ.")
@option(
    "--fail-on",
    default="any",
    metavar="any|rate=R",
    help="Fail on any unexpected divergence (the default), or if under R of the runs pass.",
)
@option("--set", "overrides", multiple=True, metavar="NAME=VALUE", help="Override a setting of the worker.")
@OUTPUT
def replay_verify(
    fixtures_dir: Path,
    allow_unregistered: bool,
    expect: tuple[str, ...],
    fail_on: str,
    overrides: tuple[str, ...],
    **flags: Any,
) -> int:
    """Replay finished runs strictly.

    Exit 0: as recorded, or as expected. 1: an unexpected divergence. 2: cannot judge, or no fixtures.
    """
    from upgrade_check.gates.replay import Gate

    rate = re.fullmatch(r"any|rate=(0?\.\d+|0|1(\.0*)?)", fail_on)
    if not rate:
        raise InputError("Write --fail-on as `any`, or as `rate=0.95` with a number from 0 to 1.")
    output = Output(flags)
    gate = Gate(app_of(flags), options_of(flags), allow_unregistered, dict(map(_override, overrides)))
    return output.show(gate.verify(fixtures_dir, expect=expect, minimum_rate=float(rate[1] or 1)))


@click.group()
def shapes() -> None:
    """Freeze the shapes of recorded payloads, and check later ones."""


@shapes.command()
@SHAPES
@option("--enum-fields", multiple=True, metavar="PATH", help="A field whose values are safe to keep, as a closed set.")
@option("--map-fields", multiple=True, metavar="PATH", help="An object whose keys are data.")
@option(
    "--min-samples",
    type=click.IntRange(1),
    default=3,
    metavar="N",
    help="Skip families with fewer recordings. Default: 3.",
)
def freeze(folder: Path, baseline: Path, **settings: Any) -> None:
    """Learn the shapes in a folder of runs."""
    from structure.common.files import to_json, write_whole
    from upgrade_check.gates import shapes

    frozen, summary = shapes.freeze(folder, shapes.ShapeSettings(**settings))
    write_whole(baseline, to_json(frozen))
    write(summary + "\n")


@shapes.command()
@SHAPES
@option("--handoff", type=Path, metavar="FILE", help="Also write the findings here, as JSON.")
@OUTPUT
def check(folder: Path, baseline: Path, volatile_fields: tuple[str, ...], handoff: Path | None, **flags: Any) -> int:
    """Compare a folder of runs with the frozen shapes. Exit 0, 1 for drift, 2 if there is nothing to compare."""
    from structure.common.files import load, write_whole
    from upgrade_check.gates import shapes
    from upgrade_check.reports import render

    if not baseline.exists():
        raise InputError(f"There is no baseline at {baseline}. Write one with `upgrade-check shapes freeze`.")
    report = shapes.check(folder, load(shapes.ShapeBaseline, baseline), list(volatile_fields))
    if handoff:
        write_whole(handoff, render(report, "json"))
    return Output(flags).show(report)

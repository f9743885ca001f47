"""`upgrade-check history`: runs into files."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from structure.common.console import inert, write
from structure.common.errors import InputError
from upgrade_check.cli.flags import FILTERS, MOST_REHEARSED, STORES, option, options_of, together
from upgrade_check.engines import ENGINES

if TYPE_CHECKING:
    from upgrade_check.bundles.format import Policy, SampleManifest
    from upgrade_check.fleet import Fleet

POLICY = option(
    "--payload-policy",
    type=click.Choice(["redacted", "full"]),
    default="redacted",
    help="Only `full` can be replayed. Default: redacted.",
)
BUNDLE = together(
    option("--output-dir", required=True, type=Path, metavar="DIR", help="A bundle that is there is replaced."),
    option(
        "--per-workflow",
        type=click.IntRange(1, 500),
        default=50,
        metavar="N",
        help="Runs of each workflow, over all shards. Default: 50.",
    ),
    option("--order", type=click.Choice(["oldest", "newest"]), default="oldest", help="Default: oldest."),
    option(
        "--shard-id", multiple=True, metavar="ID", help="Only these shards: 1 for the first database, or a namespace."
    ),
    option(
        "--max-bytes", type=click.IntRange(1), default=128 * 2**20, metavar="N", help="For one run. Default: 128 MiB."
    ),
    option(
        "--max-total-bytes",
        type=click.IntRange(1),
        default=2 * 2**30,
        metavar="N",
        help="For the bundle. Default: 2 GiB.",
    ),
    POLICY,
    STORES,
    FILTERS,
)


@click.group()
def history() -> None:
    """Export runs to files. Read-only, and needs no application code."""


def _surveyed(flags: dict[str, Any], shards: tuple[str, ...] = (), **selection: Any) -> Fleet:
    from upgrade_check.fleet import Fleet, engine_named_by, open_stores

    options, check = options_of(flags), click.get_current_context().obj
    implied = [name for name, each in ENGINES.items() if each.is_implied(options)]
    of_the_check = check and check.settings and check.settings.engine
    engine = engine_named_by(options) or of_the_check or next(iter(implied or ENGINES))
    stores = open_stores(options, engine)
    if {each.removeprefix("shard-") for each in shards} - {store.label.removeprefix("shard-") for store in stores}:
        raise InputError(f"There is no such shard. Choose from: {', '.join(store.label for store in stores)}.")
    chosen = [
        store for store in stores if not shards or {store.label, store.label.removeprefix("shard-")} & set(shards)
    ]
    fleet = click.get_current_context().with_resource(Fleet(chosen, options.selection(**selection)))
    fleet.survey()
    fleet.require_known_filters()
    return fleet


def _warn(policy: Policy) -> None:
    click.echo(
        "warning: payloads are redacted, so no gate can replay this. Use --payload-policy full for that."
        if policy == "redacted"
        else "warning: this is production data. Keep it as you keep the database.",
        err=True,
    )


def _show_coverage(manifest: SampleManifest) -> None:
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    table = Table("workflow", "sampled", "in the store")
    for each in manifest.per_workflow:
        table.add_row(Text(inert(each.workflow_name)), f"{each.sampled:,}", f"{each.in_flight_total:,}")
    Console().print(table)
    summary = f"{manifest.status}: exported {manifest.sampled_total:,} of {manifest.in_flight_total:,} runs."
    if manifest.unavailable_shards:
        summary += " That total is a lower bound, because some shards could not be read."
    if manifest.sampled_total < manifest.in_flight_total or manifest.narrowed:
        summary += " This is only a sample of the fleet."
    write(summary + "\n")


def _export(flags: dict[str, Any], *, finished: bool, rehearse: int = 0) -> int:
    from upgrade_check.bundles.export import Sampling, export, require_replaceable
    from upgrade_check.bundles.format import FINISHED

    folder, shards = flags.pop("output_dir"), flags.pop("shard_id")
    filters = ("workflow_name", "task_queue", "application", "query", "states")
    is_narrowed = bool(shards) or any(flags[name] for name in filters)
    names = ("per_workflow", "order", "payload_policy", "max_bytes", "max_total_bytes")
    sampling = Sampling(**{name: flags.pop(name) for name in names}, narrowed=is_narrowed)
    for each in (folder, *[folder / FINISHED] * bool(rehearse)):
        require_replaceable(each)
    fleet = _surveyed(flags, shards, finished=finished)
    to_rehearse = fleet.finished_runs(rehearse) if rehearse else None
    manifest = export(fleet, folder, sampling, to_rehearse)
    _warn(sampling.payload_policy)
    _show_coverage(manifest)
    if to_rehearse is not None:
        write(f"{len(to_rehearse):,} finished runs were chosen for rehearsals, and lie in {FINISHED}/.\n")
    dropped = [f"{each.execution_id} was dropped: {each.reason}" for each in manifest.export_failures[:10]]
    for reason in (*fleet.incomplete, *dropped):
        click.echo(f"incomplete: {inert(reason)}.", err=True)
    return 0 if manifest.status == "complete" else 2


@history.command()
@option(
    "--rehearse",
    type=click.IntRange(0, MOST_REHEARSED),
    default=0,
    metavar="N",
    help="Also export the latest N finished runs of each workflow, for the check to rehearse. Default: none.",
)
@BUNDLE
def export_sample(rehearse: int, **flags: Any) -> int:
    """Write a sample of the in-flight runs to a bundle."""
    return _export(flags, finished=False, rehearse=rehearse)


@history.command()
@option("--state-group", type=click.Choice(["terminal", "active"]), default="terminal", help="Default: terminal.")
@BUNDLE
def export_batch(state_group: str, **flags: Any) -> int:
    """Write finished runs to a bundle, for replay-verify and shapes."""
    return _export(flags, finished=state_group == "terminal")


@history.command()
@click.argument("run_id")
@option("--output", "--output-file", type=Path, metavar="FILE", help="Default: standard output.")
@POLICY
@STORES
def export(run_id: str, output: Path | None, payload_policy: Policy, **flags: Any) -> None:
    """Write one run, in whatever state."""
    from structure.common.files import write_whole
    from upgrade_check.bundles.export import run_file

    fleet = _surveyed(flags, id=run_id)
    run = next(fleet.runs(), None)
    if run is None:
        reason = next(iter(fleet.incomplete), "No run has that id. Check it, and the database or namespace")
        raise InputError(f"{reason}.")
    text = run_file(run, payload_policy)
    write_whole(output, text, private=payload_policy == "full") if output else write(text)
    _warn(payload_policy)

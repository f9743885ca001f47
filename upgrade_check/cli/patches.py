"""The command that says which patches can go."""

from pathlib import Path
from typing import Any

import click

from structure.common.console import inert, write
from structure.common.errors import InputError
from upgrade_check.cli.flags import FILTERS, REPLAY, STORES, app_of, is_typed, option, options_of


@click.command()
@REPLAY
@option("--bundle", type=Path, metavar="DIR", help="Read the runs from an exported bundle.")
@STORES
@FILTERS
@option("--limit", type=int, metavar="N", help="The most runs to read in each shard. Default: 10,000.")
@option("--partition", metavar="K/N", help="Read only the Kth of N parts of the fleet.")
@option(
    "--deployed-as",
    multiple=True,
    metavar="BUILD",
    help="A build whose workers all have this source's patches, or `unversioned`.",
)
@click.option("--fix", is_flag=True, help="Take each patch's next safe step in the source.")
@option("--format", "format_", default="text", metavar="[text|json]", help="Default: text.")
@option("--output", type=Path, metavar="FILE", help="Write the report here, whole or not at all.")
def patches(deployed_as: tuple[str, ...], fix: bool, format_: str, output: Path | None, **flags: Any) -> int:
    """For each patch, the next safe step: keep, deprecate or delete. Run it in the source that is deployed.

    Exit 0: every open run was read. 1: --fix left a step to be taken by hand. 2: the read was partial, so every step
    is keep and nothing is written, or bad input.
    """
    from structure.common.files import to_json, write_whole
    from upgrade_check.check.patches import survey_patches
    from upgrade_check.reports.patch_list import render

    # pyproject.toml may name one of the check's other formats, which is no mistake.
    if is_typed("format_") and format_ not in ("text", "json"):
        raise InputError("Give --format as text or json.")
    report = survey_patches(app_of(flags), options_of(flags), set(deployed_as), fix=fix)
    text = to_json(report) if format_ == "json" else render(report)
    write_whole(output, text) if output else write(text)
    for reason in report.partial[:5] if output or format_ == "json" else ():
        click.echo(f"partial: {inert(reason)}.", err=True)
    return report.exit_code

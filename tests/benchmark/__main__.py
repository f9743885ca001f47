"""python -m tests.benchmark [PART]... [--clone FOLDER]..."""

import os
import platform
import tempfile
from functools import partial
from importlib.metadata import version
from pathlib import Path

import click

from structure.common.cores import available_cores
from tests.benchmark import analyser, clones, on_dbos, on_temporal, rehearsal, tables, watch

PARTS = {
    "temporal-short": on_temporal.short_runs,
    "temporal-long": on_temporal.long_runs,
    "dbos-sync": on_dbos.sync_fleet,
    "dbos-million": on_dbos.million,
    "dbos-async": on_dbos.async_fleet,
    "dbos-verify": on_dbos.fixtures,
    "small": on_dbos.small_fleets,
    "rehearsal": rehearsal.costs,
    "watch-round": watch.unmoved,
    "watch-memory": watch.memory,
    "analyser": analyser.growth,
}
FOLDER = click.Path(exists=True, file_okay=False, resolve_path=True, path_type=Path)


@click.command()
@click.argument("parts", nargs=-1, type=click.Choice([*PARTS, "clones"]))
@click.option("--clone", "repositories", multiple=True, type=FOLDER, help="A git clone to time `harvest-verify` on.")
@click.option("--rounds", default=3, type=click.IntRange(1), help="That each median is taken over.")
def main(parts, repositories, rounds):
    engines = f"dbos {version('dbos')}, temporalio {version('temporalio')}"
    click.echo(f"{available_cores()} cores, Python {platform.python_version()}, {engines}\n")
    known, rows = PARTS | {"clones": partial(clones.real_source, repositories)}, []
    for name in parts or known:
        with tempfile.TemporaryDirectory() as folder:
            os.environ["HARVEST_VERIFY_CACHE"] = f"{folder}/cache"
            for row in known[name](Path(folder), rounds):
                click.echo(tables.line(row[1:]), err=True)
                rows.append(row)
    click.echo(tables.markdown(rows))


if __name__ == "__main__":
    main()

"""python -m tests.benchmark [PART]..."""

import os
import platform
import tempfile
from importlib.metadata import version
from pathlib import Path

import click

from structure.common.cores import available_cores
from tests.benchmark import analyser, on_dbos, on_temporal

PARTS = {
    "start": on_dbos.start_up,
    "dbos-sync": on_dbos.sync_fleet,
    "dbos-async": on_dbos.async_fleet,
    "dbos-verify": on_dbos.fixtures,
    "temporal-short": on_temporal.short_runs,
    "temporal-long": on_temporal.long_runs,
    "analyser": analyser.growth,
}


@click.command()
@click.argument("parts", nargs=-1, type=click.Choice(list(PARTS)))
def main(parts):
    engines = f"dbos {version('dbos')}, temporalio {version('temporalio')}"
    click.echo(f"{available_cores()} cores, Python {platform.python_version()}, {engines}")
    for name in parts or PARTS:
        with tempfile.TemporaryDirectory() as folder:
            os.environ["HARVEST_VERIFY_CACHE"] = f"{folder}/cache"
            for what, figure in PARTS[name](Path(folder)):
                click.echo(f"{name:16}{what:58}{figure}")


main()

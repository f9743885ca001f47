"""python -m tests.benchmark.clones FOLDER...: `harvest-verify` on real source, beside libcst alone."""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path
from statistics import median
from time import perf_counter

import click

BARE = """
import libcst, pathlib, sys, time
contents = [pathlib.Path(each).read_bytes() for each in sys.argv[1:]]
started = time.perf_counter()
for each in contents:
    libcst.parse_module(each)
print(time.perf_counter() - started)
"""


def _round(clone):
    """Timed together, because a shared machine's speed drifts."""
    with tempfile.TemporaryDirectory() as folder:
        manifest, seconds = Path(folder, "manifest.json"), []
        for _ in ("cold", "warm"):
            started = perf_counter()
            subprocess.run(
                [Path(sys.executable).with_name("harvest-verify"), "--emit-structure", manifest],
                cwd=clone,
                env=os.environ | {"HARVEST_VERIFY_CACHE": folder},
                stdout=subprocess.DEVNULL,
                check=True,
            )
            seconds.append(perf_counter() - started)
        reached = json.loads(manifest.read_text())["sources"]
    return *seconds, float(subprocess.check_output([sys.executable, "-P", "-c", BARE, *reached], cwd=clone))


@click.command()
@click.argument("clones", nargs=-1, required=True, type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option("--rounds", default=9, type=click.IntRange(1))
def main(clones, rounds):
    for clone in clones:
        cold, warm, bare = map(median, zip(*(_round(clone) for _ in range(rounds)), strict=True))
        click.echo(f"{clone.name:16} cold {cold:.2f} s, warm {warm:.2f} s, bare {bare:.2f} s")


main()

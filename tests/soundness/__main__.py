"""python -m tests.soundness dbos --pairs 20000"""

import itertools
import sys
import tempfile
from pathlib import Path

import click

from tests.soundness import ablations
from tests.soundness.applications import WIRES
from tests.soundness.on_dbos import OnDbos
from tests.soundness.on_temporal import OnTemporal
from tests.soundness.trial import Tally, Trial
from tests.support.postgres import postgres_server
from tests.support.temporal import temporal_server

# With the programs in a batch, and the edits to each.
ENGINES = {"dbos": (OnDbos, postgres_server, 40, 10), "temporal": (OnTemporal, temporal_server, 12, 6)}
WIRE_NAMED = {each.__name__.strip("_"): each for each in WIRES}


@click.command()
@click.argument("engine", type=click.Choice(list(ENGINES)))
@click.option("--pairs", default=1000, help="Go on until this many (edit, run) pairs have been tried.")
@click.option("--seed", default=1, help="Of the first batch.")
@click.option("--wired/--single-file", default=True, help="Whether each workflow has an application around it.")
@click.option("--wire", "names", multiple=True, type=click.Choice(list(WIRE_NAMED)), help="Wire them only in this way.")
@click.option("--programs", type=click.IntRange(1), help="In a batch.")
@click.option(
    "--ablate", is_flag=True, help="Switch off each step in turn, until a wrong verdict shows it. It is slow."
)
@click.option("--without", multiple=True, type=click.Choice(list(ablations.ALL)), help="The same, for these steps.")
@click.option("--only-claims", is_flag=True, help="Resume no run that is in review, unless its edit is `compatible`.")
def main(engine, pairs, seed, wired, names, programs, ablate, without, only_claims):
    (kind, serve, usual, edits), tally, seeds = ENGINES[engine], Tally(), itertools.count(seed)
    steps = (ablations.ALL if wired else ablations.OF_THE_FRONTIER) if ablate else without
    wires = [WIRE_NAMED[each] for each in names or WIRE_NAMED if wired]
    while tally.counts["pairs"] < pairs:
        with serve() as server, tempfile.TemporaryDirectory() as folder:
            Trial(kind(server), Path(folder), next(seeds), programs or usual, tally, wires).run(
                edits, ablate=steps, only_claims=only_claims
            )
        click.echo(f"{tally.counts['pairs']:,} pairs, {len(tally.faults)} faults", err=True)
    lines = [*tally.safe_pins, *tally.faults, *(f"{name}: {count:,}" for name, count in sorted(tally.counts.items()))]
    lines += [f"wrong migrate without {each}: {tally.caught_without[each]}" for each in steps]
    click.echo("\n".join([*lines, f"faults: {len(tally.faults)}"]))
    sys.exit(bool(tally.faults))


main()

"""python -m tests.soundness.rehearsals dbos: the rehearsal as a second net, and how true its likelihood is.

Each program also has finished runs, each of which met a world of its own.
"""

import itertools
import tempfile
from collections import Counter, defaultdict
from pathlib import Path
from statistics import fmean

import click

from tests.soundness import ablations
from tests.soundness.on_dbos import OnDbos
from tests.soundness.on_temporal import OnTemporal
from tests.soundness.trial import FUTURES, ONE_JOB, Tally, Trial, _together
from tests.support.postgres import postgres_server
from tests.support.project import BY_SOURCE, command, edited, write
from tests.support.temporal import temporal_server

ENGINES = {"dbos": (OnDbos, postgres_server), "temporal": (OnTemporal, temporal_server)}
STEPS = [each for each in ablations.ALL if each not in ablations.FROM_MANIFESTS]  # a rehearsal needs the source
BANDS = (0, 0.33, 0.66, 0.99, 1)
OWN_WORLD = "{number} {FUTURE}", "{number} {FUTURE or ''.join(re.findall('-w([0-9]+)-', run_id))}"


def _is_caught(run):
    return any(each["kind"] == "rehearsal-differs" for each in run["findings"])


class Rehearsals(Trial):
    def __init__(self, engine, folder, seed, programs, finished):
        super().__init__(engine, folder, seed, programs, Tally())
        for build in (self._project.old, self._project.new):
            write(build, {"world.py": edited((build / "world.py").read_text(), *OWN_WORLD)})
        # The id says that it has mail, which world it meets, and whether it is a rush. None parks so late.
        done = [f"{name}-fed-w{n + 10}-{98 + n % 2}" for name in self._sources for n in range(finished)]
        park = engine.park
        engine.park = lambda project, runs: park(project, [*runs, *(each for each in done if each not in runs)])

    def _check_without(self, step):
        arguments = [step, "--app=app", *self._project.where, *BY_SOURCE, ONE_JOB, "--format=json"]
        environment = {"PYTHONPATH": str(Path(__file__).parents[2])}
        return command(self._project.new, "tests.soundness.ablations", *arguments, env=environment).runs

    def rounds(self, edits, steps):
        """Yields the report, the verdicts without each step, and the runs that really did otherwise in each future."""
        project, runs, before = self._project, self._park(), {}
        project.emit_manifests()
        for future in FUTURES:
            self._engine.stage(project, runs, future)
            before[future] = self._resume("v1", future, runs, trace=False)
        for _ in range(edits):
            write(project.new, _together({name: self._edited(name) for name in self._sources}))
            project.emit_manifests()
            differing = []
            for future in FUTURES:
                self._engine.stage(project, runs, future)
                if not differing:
                    report = project.check(*BY_SOURCE, ONE_JOB)
                    weakened = {each: self._check_without(each) for each in steps}
                after = self._resume("v2", future, runs, trace=False)
                differing.append({each for each in runs if after[each] != before[future][each]})
            yield runs, report, weakened, differing


@click.command()
@click.argument("engine", type=click.Choice(list(ENGINES)))
@click.option("--seed", default=1)
@click.option("--programs", default=20)
@click.option("--finished", default=8, help="Runs of each program.")
@click.option("--edits", default=4)
@click.option("--ablate/--no-ablate", default=True, help="Switch off each step of the check in turn. It is slow.")
def main(engine, seed, programs, finished, edits, ablate):
    (kind, serve), counts, net, bands = ENGINES[engine], Counter(), defaultdict(Counter), defaultdict(list)
    with serve() as server, tempfile.TemporaryDirectory() as folder:
        trial = Rehearsals(kind(server), Path(folder), seed, programs, finished)
        for runs, report, weakened, differing in trial.rounds(edits, STEPS * ablate):
            judged, wrong = report.runs, set().union(*differing)
            shown = {each["workflow_name"] for each in report.json["rehearsals"] if each["differ"] + each["broken"]}
            counts.update(pairs=len(runs), needless=sum(_is_caught(judged[each]) for each in runs))
            counts["wrong migrate"] += sum(judged[each]["verdict"] == "migrate" for each in wrong)
            for step, run in ((step, own[each]) for step, own in weakened.items() for each in wrong):
                if _is_caught(run) or run["verdict"] == "migrate":
                    net[step] += Counter(wrong=1, shown=run["workflow_name"] in shown, caught=_is_caught(run))
            for run in runs:
                if (share := judged[run].get("likelihood", {}).get("share")) is not None:
                    band = next(each for each in BANDS if share <= each)
                    bands[band] += [(share, run in each) for each in differing]
            click.echo(dict(counts), err=True)
    click.echo(f"With every step on: {dict(counts)}\n\nWithout | wrong migrate | a finished run differs | caught")
    for step in STEPS * ablate:
        click.echo(" | ".join([step, *(str(net[step][each]) for each in ("wrong", "shown", "caught"))]))
    click.echo("\nLikelihood up to | resumptions | mean likelihood | really differed")
    for band, own in sorted(bands.items()):
        click.echo(f"{band:.0%} | {len(own)} | " + " | ".join(f"{fmean(each):.0%}" for each in zip(*own, strict=True)))
    pairs = list(itertools.chain(*bands.values()))
    click.echo(f"Brier score: {fmean((share - did) ** 2 for share, did in pairs):.3f}")


if __name__ == "__main__":
    main()

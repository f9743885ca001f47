"""python -m tests.soundness.fixes dbos --edits 200

Edits generated programs, has `--fix` mend them, resumes the old runs, and compares new runs with the author's.
"""

import ast
import json
import os
import shutil
import sys
import tempfile
from pathlib import Path
from unittest.mock import patch

import click

from tests.soundness import edits, on_dbos, on_temporal
from tests.soundness.programs import STEPS
from tests.soundness.syntax import nodes
from tests.soundness.trial import FUTURES, Tally, Trial
from tests.support.postgres import postgres_server
from tests.support.project import command, write
from tests.support.temporal import temporal_server

# A marker takes a step's number, which the generated world makes its results of.
WITHOUT_MARKERS = """
def number():
    rows = DBOS.list_workflow_steps(DBOS.workflow_id, load_output=False)
    return DBOS.step_id - sum("patch-" in each["function_name"] and each["function_id"] < DBOS.step_id for each in rows)
def answer(name, values):
    world.calls.append((DBOS.workflow_id, place := number(), name, repr(values)))
    result = world.result(DBOS.workflow_id, place)
    if name == "risky" and result % 2:
        raise world.Declined
    return result
"""


def replace_a_step(tree, random):
    random.choice([each for each in nodes(tree, ast.Name) if each.id in STEPS]).id = random.choice(STEPS)


OF_COMMANDS = [edits.insert_a_statement, edits.remove_a_statement, edits.swap_two_statements, replace_a_step]


class OnDbos(on_dbos.OnDbos):
    files = {"steps.py": on_dbos.OnDbos.files["steps.py"] + WITHOUT_MARKERS}

    def run_anew(self, project, build, runs):
        script, url = on_dbos.PARK.format(runs=runs) + on_dbos.RESUME, self._server.new_database()
        return json.loads(project.drive(script, build=build, system_database_url=url, log_level="CRITICAL"))[0]


class OnTemporal(on_temporal.OnTemporal):
    def run_anew(self, project, build, runs):
        """Their ids keep the signal that would race with them from being sent."""
        ids = [each.replace("-fed-", "-pending-") for each in runs]
        start = f"for each in {ids}: await start(each, each.partition('-')[0], {{'rush': 1}})"
        project.on_temporal(*self._server.new_namespace())
        output = project.drive(start + on_temporal.RESUME.format(runs=ids), build=build, seconds=900)
        did = json.loads(next(line for line in output.splitlines() if line.startswith("[{")))[0]
        return {run: did[each] for run, each in zip(runs, ids, strict=True)}


class FixTrial(Trial):
    def _edited(self, name):
        with patch.object(edits, "EDITS", OF_COMMANDS * 6 + edits.EDITS):
            return self._files_of(name, edits.edit(self._sources[name], self._random, refactors=False))

    def _diff_of(self, *flags):
        found = command(self._project.root, "structure", "diff", "v1", "v2", "--format=json", *flags).json
        return {each["name"]: each for each in found["workflows"]}

    def _mend(self):
        """The author's code goes to v3. Gives the workflows that were mended."""
        project, counts = self._project, self._tally.counts
        write(project.new, {file: text for name in self._sources for file, text in self._edited(name).items()})
        shutil.copytree(project.new, project.root / "v3", dirs_exist_ok=True)
        before, after = self._diff_of(), self._diff_of("--fix")
        mended = [name for name, each in after.items() if any("mends it" in note for note in each["notes"])]
        counts.update(f"edits called {each['compatibility']}" for each in before.values())
        counts.update(f"edits called {before[name]['compatibility']}, and mended" for name in mended)
        refusals = (note for each in after.values() for note in each["notes"] if note.startswith("No patch"))
        counts.update(each[:110] for each in refusals)
        return mended

    def run(self, rounds):
        project, engine, future = self._project, self._engine, FUTURES[0]
        parked = self._park()
        project.emit_manifests()
        engine.stage(project, parked, future)
        before = self._resume("v1", future, parked, trace=False)
        for _ in range(rounds):
            if not (mended := self._mend()):
                continue
            runs, fresh = (
                [each for each in parked if each.partition("-")[0] in mended],
                [f"{each}-fed-99" for each in mended],
            )
            engine.stage(project, runs, future)
            with patch.dict(os.environ, FUTURE=str(future)):
                after = engine.resume(project, "v2", runs)[0]
                fixed, authors = (engine.run_anew(project, build, fresh) for build in ("v2", "v3"))
            self._tally.counts.update({"old runs resumed": len(runs), "new runs compared": len(fresh)})
            for each in (each for each in fresh if fixed[each] != authors[each]):
                self._fault(f"{each} did {fixed[each]}, and under the author's code {authors[each]}", each)
            for each in (
                each for each in runs if engine.outcome(after[each])[0] and not engine.outcome(before[each])[0]
            ):
                if engine.outcome(authors[f"{each.partition('-')[0]}-fed-99"])[0]:
                    self._tally.counts["old runs that failed where the author's code fails a new run too"] += 1
                else:
                    self._fault(f"{each} did not resume: {after[each]}", each)

    def _fault(self, what, run):
        name = run.partition("-")[0]
        files = {name: {f"{name}.py": (self._project.new / f"{name}.py").read_text()}}
        self._tally.faults.append(f"{what}\n{self._diff(run, files)}")


ENGINES = {"dbos": (OnDbos, postgres_server, 20, 5), "temporal": (OnTemporal, temporal_server, 10, 4)}


@click.command()
@click.argument("engine", type=click.Choice(list(ENGINES)))
@click.option("--edits", "wanted", default=100, help="Go on until this many edits have been tried.")
@click.option("--seed", default=1, help="Of the first batch.")
def main(engine, wanted, seed):
    (kind, serve, programs, rounds), tally = ENGINES[engine], Tally()
    for number in range(seed, seed + -(-wanted // (programs * rounds))):
        with serve() as server, tempfile.TemporaryDirectory() as folder:
            FixTrial(kind(server), Path(folder), number, programs, tally, ()).run(rounds)
    counts = (f"{name}: {count:,}" for name, count in sorted(tally.counts.items()) if count)
    click.echo("\n".join([*tally.faults, *counts, f"faults: {len(tally.faults)}"]))
    sys.exit(bool(tally.faults))


if __name__ == "__main__":
    main()

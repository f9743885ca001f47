"""One batch of programs: park, edit, check, resume, compare."""

import ast
import difflib
import json
import os
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path
from random import Random
from unittest.mock import patch

from tests.soundness.ablations import FROM_MANIFESTS
from tests.soundness.applications import WIRES, Application
from tests.soundness.edits import edit, edit_a_file
from tests.soundness.programs import Writer
from tests.support.project import APPS, BY_MANIFESTS, BY_SOURCE, Project, command, write

MAX_COMMANDS, FUTURES = 12, (1, 4)
MODES = {"from manifests": BY_MANIFESTS, "from source": BY_SOURCE}
ONE_JOB = "--jobs=1"  # importing so many programs costs more than replaying them


@dataclass
class Tally:
    counts: Counter = field(default_factory=Counter)
    faults: list = field(default_factory=list)
    safe_pins: list = field(default_factory=list)
    caught_without: Counter = field(default_factory=Counter)  # wrong verdicts, by the step switched off


class Trial:
    def __init__(self, engine, folder, seed, programs, tally, wires=WIRES):
        self._engine, self._random, self._tally = engine, Random(seed), tally
        self._is_concurrent = {f"p{n}": engine.name == "temporal" or n % 3 == 0 for n in range(programs)}
        self._applications = {
            name: Application(f"w{name}", self._random, wires) for name in self._is_concurrent if wires
        }
        self._sources = {name: self._program(name) for name in self._is_concurrent}
        imported = [*self._sources, *(f"w{name}.main" for name in self._applications)]
        shared = {
            "world.py": (APPS / "generated_world.py").read_text(),
            "app.py": "".join(f"import {name}\n" for name in imported),
        }
        self._files = {name: self._files_of(name, source) for name, source in self._sources.items()}
        self._project = Project(folder, engine.name, engine.files | shared | _together(self._files))

    def _program(self, name):
        wired = self._applications[name].values if self._applications else ()
        writer = Writer(self._random, is_concurrent=self._is_concurrent[name], wired=wired)
        return ast.unparse(ast.parse(writer.program())) + "\n"

    def _files_of(self, name, source):
        application = self._applications.get(name)
        imports, files = (application.imports, application.files) if application else ("", {})
        module = self._engine.module(name, source, imports, is_concurrent=self._is_concurrent[name])
        return files | {f"{name}.py": module}

    def _edited(self, name):
        refactors = self._random.random() < 0.35
        if self._applications and not refactors and self._random.random() < 0.7:
            return self._files[name] | edit_a_file(self._applications[name].files, self._random)
        return self._files_of(name, edit(self._sources[name], self._random, refactors=refactors))

    def _park(self):
        """The runs that are in flight, one for each place."""
        runs = [f"{name}-fed-{number}" for name in self._sources for number in range(1, MAX_COMMANDS + 1)]
        receivers = [name for name, source in self._sources.items() if "receive()" in source]
        runs += [f"{name}-{mail}-99" for name in receivers for mail in ("hungry", "pending")]
        self._engine.park(self._project, runs)
        unchanged = self._project.check(*BY_SOURCE, ONE_JOB).runs
        self._tally.faults += [f"unchanged code: {each}" for each in unchanged.values() if each["findings"]]
        places = {(name.rpartition("-")[0], each["history_length"]): name for name, each in unchanged.items()}
        return sorted(places.values())

    def _resume(self, build, future, runs, *, trace):
        with patch.dict(os.environ, FUTURE=str(future), TRACE="1" * trace):
            did, executed = self._engine.resume(self._project, build, runs)
        manifest = json.loads((self._project.root / f"{build}.json").read_text())
        known = {
            (each["file"], body["file"], body["line"]) for each in manifest["workflows"] for body in each["bodies"]
        }
        self._tally.counts["functions traced"] += len(executed)
        self._tally.faults += [
            f"{file}:{line} ran, and is in no manifest" for file, line in executed if (file, file, line) not in known
        ]
        return did

    def _without(self, step):
        builds = BY_MANIFESTS if step in FROM_MANIFESTS else BY_SOURCE
        arguments = [step, "--app=app", *self._project.where, *builds, ONE_JOB, "--format=json"]
        env = {"PYTHONPATH": str(Path(__file__).parents[2])}
        return command(self._project.new, "tests.soundness.ablations", *arguments, env=env).verdicts

    def run(self, edits, *, ablate=(), only_claims=False):
        """With `only_claims`, a run is resumed only if its verdict or its workflow's compatibility could be wrong."""
        project, runs, before = self._project, self._park(), {}
        project.emit_manifests(project.old)
        for future in FUTURES:
            self._engine.stage(project, runs, future)
            before[future] = self._resume("v1", future, runs, trace=future == FUTURES[0])
        for _ in range(edits):
            files = {name: self._edited(name) for name in self._sources}
            write(project.new, _together(files))
            project.emit_manifests(project.new)
            differing, compatible, resumed = set(), self._compatible(), runs
            for future in FUTURES:
                alike = [each for each in resumed if each not in differing]
                self._engine.stage(project, alike, future)
                if future == FUTURES[0]:
                    verdicts = {mode: project.check(*flags, ONE_JOB).runs for mode, flags in MODES.items()}
                    unproven = [each for each in ablate if not self._tally.caught_without[each]]
                    weakened = {each: self._without(each) for each in unproven}
                    if only_claims and not ablate:
                        alike = resumed = _with_a_claim(runs, verdicts, compatible)
                after = self._resume("v2", future, alike, trace=False)
                differing |= {each for each in alike if after[each] != before[future][each]}
                for run in (each for each in alike if each.partition("-")[0] in compatible):
                    self._score_compatible(run, before[future][run], after[run], verdicts, files)
            self._tally.counts.update(pairs=len(runs), resumed=len(resumed), safe=len(resumed) - len(differing))
            for mode, judged in verdicts.items():
                self._score(mode, judged, resumed, differing, files)
            for step, given in weakened.items():
                self._tally.caught_without[step] += sum(given[each] == "migrate" for each in differing)

    def _compatible(self):
        found = command(self._project.root, "structure", "diff", "v1.json", "v2.json", "--format=json").json[
            "workflows"
        ]
        self._tally.counts.update(f"edits called {each['compatibility']}" for each in found)
        return {each["name"] for each in found if each["compatibility"] == "compatible"}

    def _score_compatible(self, run, before, after, verdicts, files):
        """With no patch, it must go on to the same commands too: a run that is parked later will have those."""
        (was_wedged, old), (is_wedged, new) = self._engine.outcome(before), self._engine.outcome(after)
        has_a_patch = any("('new')" in text for text in files[run.partition("-")[0]].values())
        departs = not has_a_patch and new[: len(old)] != old
        is_pinned = any(each[run]["verdict"] == "pin" for each in verdicts.values())
        self._tally.counts["resumptions under a compatible edit"] += 1
        if not was_wedged and (is_wedged or departs or is_pinned):
            self._tally.faults.append(f"wrong compatible for {run}: {before}, then {after}\n{self._diff(run, files)}")

    def _score(self, mode, judged, runs, differing, files):
        for run in runs:
            verdict = judged[run]["verdict"]
            self._tally.counts[f"migrate for the same behaviour, {mode}"] += (
                judged[run].get("cleared_by") == "same-behaviour"
            )
            if run not in differing:
                self._tally.counts[f"safe, {verdict} {mode}"] += 1
            if (verdict, run in differing) == ("migrate", True):
                self._tally.faults.append(f"wrong migrate for {run} {mode}\n{self._diff(run, files)}")
            elif (verdict, run in differing) == ("pin", False):
                why = [f"{each['kind']}: {each['detail']}" for each in judged[run]["findings"]]
                self._tally.safe_pins.append(f"pin of safe {run} {mode}: {why}\n{self._diff(run, files)}")

    def _diff(self, run, files):
        old, new = (each[run.partition("-")[0]] for each in (self._files, files))
        changed = (name for name in old if old[name] != new[name])
        lines = (
            difflib.unified_diff(old[name].split("\n"), new[name].split("\n"), name, name, n=99) for name in changed
        )
        return "\n".join(line for each in lines for line in each)


def _with_a_claim(runs, verdicts, compatible):
    is_claimed = {run: any(each[run]["verdict"] != "review" for each in verdicts.values()) for run in runs}
    return [run for run in runs if is_claimed[run] or run.partition("-")[0] in compatible]


def _together(files):
    return {name: text for each in files.values() for name, text in each.items()}

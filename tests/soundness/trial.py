"""One batch of programs: park, edit, check, resume, compare."""

import ast
import difflib
import json
import os
import subprocess
import sys
from collections import Counter
from dataclasses import dataclass, field
from random import Random
from unittest.mock import patch

from tests.soundness.edits import edit
from tests.soundness.programs import Writer
from tests.support.project import APPS, BY_MANIFESTS, BY_SOURCE, Project, Result, write
from upgrade_check.rules.frontier import CONDITIONS

MAX_COMMANDS, FUTURES = 12, (1, 4)
WITHOUT = """
from upgrade_check import cli
from upgrade_check.rules import frontier
frontier.CONDITIONS = [each for each in frontier.CONDITIONS if each != {}]
cli.main()
"""


@dataclass
class Tally:
    counts: Counter = field(default_factory=Counter)
    faults: list = field(default_factory=list)
    caught_without: Counter = field(default_factory=Counter)  # wrong verdicts, by the condition switched off


class Trial:
    def __init__(self, engine, folder, seed, programs, tally):
        self._engine, self._random, self._tally = engine, Random(seed), tally
        self._is_concurrent = {f"p{n}": engine.name == "temporal" or n % 3 == 0 for n in range(programs)}
        self._sources = {
            name: ast.unparse(ast.parse(Writer(self._random, is_concurrent=each).program())) + "\n"
            for name, each in self._is_concurrent.items()
        }
        shared = {
            "world.py": (APPS / "generated_world.py").read_text(),
            "app.py": "".join(f"import {name}\n" for name in self._sources),
        }
        self._project = Project(folder, engine.name, engine.files | shared | self._modules(self._sources))

    def _modules(self, sources):
        return {
            f"{name}.py": self._engine.module(name, source, is_concurrent=self._is_concurrent[name])
            for name, source in sources.items()
        }

    def _park(self):
        """The runs that are in flight, one for each place."""
        runs = [f"{name}-fed-{number}" for name in self._sources for number in range(1, MAX_COMMANDS + 1)]
        receivers = [name for name, source in self._sources.items() if "receive()" in source]
        runs += [f"{name}-{mail}-99" for name in receivers for mail in ("hungry", "pending")]
        self._engine.park(self._project, runs)
        unchanged = self._project.check(*BY_SOURCE).runs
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

    def _without(self, condition):
        arguments = ["--app=app", *self._project.where, *BY_SOURCE, "--format=json"]
        command = [sys.executable, "-c", WITHOUT.format(condition), *arguments]
        done = subprocess.run(command, cwd=self._project.new, capture_output=True, text=True)
        return Result(done.returncode, done.stdout, done.stderr).verdicts

    def run(self, edits, *, ablate):
        project, runs, before = self._project, self._park(), {}
        project.emit_manifests()
        for future in FUTURES:
            self._engine.stage(project, runs, future)
            before[future] = self._resume("v1", future, runs, trace=future == FUTURES[0])
        for _ in range(edits):
            sources = {name: edit(source, self._random) for name, source in self._sources.items()}
            write(project.new, self._modules(sources))
            project.emit_manifests()
            differing = set()
            for future in FUTURES:
                self._engine.stage(project, runs, future)
                if future == FUTURES[0]:
                    verdicts = {"proof 1": project.check(*BY_MANIFESTS), "both proofs": project.check(*BY_SOURCE)}
                    unproven = [each for each in CONDITIONS if ablate and not self._tally.caught_without[each]]
                    weakened = {each: self._without(each) for each in unproven}
                after = self._resume("v2", future, runs, trace=False)
                differing |= {each for each in runs if after[each] != before[future][each]}
            self._tally.counts.update(pairs=len(runs), safe=len(runs) - len(differing))
            for mode, result in verdicts.items():
                self._score(mode, result.verdicts, runs, differing, sources)
            for condition, given in weakened.items():
                self._tally.caught_without[condition] += sum(given[each] == "migrate" for each in differing)

    def _score(self, mode, verdicts, runs, differing, sources):
        for run in runs:
            if run not in differing:
                self._tally.counts[f"safe, {verdicts[run]} by {mode}"] += 1
            elif verdicts[run] == "migrate":
                name = run.partition("-")[0]
                diff = difflib.unified_diff(self._sources[name].split("\n"), sources[name].split("\n"), n=99)
                self._tally.faults.append("\n".join([f"wrong migrate for {run} by {mode}", *diff]))

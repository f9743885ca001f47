"""Random deploys, rollbacks, ramps, dead workers, killed plans and late reruns.

A build is two letters: the first command of each of its two workflows. It can replay a run only if that letter is the
one that the run recorded. The operator strands no run by hand, so a stranded run is a plan's doing.
"""

import os
import random
import subprocess
from collections import Counter

from tests.support.project import Project, write

WORKFLOWS = ("stays", "follows")


class Fleet:
    """What the engines share. Each engine adds how to launch, route, plan and finish."""

    def __init__(self, root, engine, builds):
        self.builds, self.workers, self.runs = dict(builds), {}, {}
        self.project = Project(root, engine, {})
        for build, letters in builds.items():
            write(root / build, {"kit.py": (self.project.old / "kit.py").read_text(), "app.py": self.source(letters)})

    def __enter__(self):
        self.launch("v1")
        self.send_new_runs_to("v1")
        return self

    def __exit__(self, *_):
        for each in list(self.workers):
            self.kill(each)

    def kill(self, build):
        if process := self.workers.pop(build, None):
            process.kill()
            process.wait()

    def write_plan(self, build, *flags):
        root = self.project.root
        baselines = [f"--baseline-{flag}" for each in self.workers for flag in (f"source=../{each}", f"build={each}")]
        self.project.check(*baselines, f"--build-id={build}", f"--output={root}/report.json", folder=root / build)
        (root / f"plan-{build}").write_text(script := self.project.cli("plan", root / "report.json", *flags).out)
        return script

    def run_script(self, *command, wait=20, kill_after=None, **environment):
        """None if it was killed."""
        environment = os.environ | environment | {"PLAN_WAIT_SECONDS": str(wait)}
        try:
            done = subprocess.run(
                command, cwd=self.project.root, env=environment, capture_output=True, text=True, timeout=kill_after
            )
        except subprocess.TimeoutExpired:
            return None
        assert "Traceback" not in done.stderr, done.stderr
        return done

    def can_replay(self, build, run):
        workflow, letter = self.runs[run]
        return self.builds[build][workflow] == letter

    def stranded(self):
        """Each run with a build that may be given its next task and cannot do it. None stands for the next new run."""
        return [
            (run, build)
            for run, builds in self.takers().items()
            for build in builds
            if build not in self.workers or (run and not self.can_replay(build, run))
        ]


class Operator:
    def __init__(self, fleet, choose):
        self.fleet, self.choose, self.planned, self.seen = fleet, choose, [], Counter()

    def start_runs(self):
        for workflow in range(len(WORKFLOWS)):
            self.fleet.start_run(f"run-{len(self.fleet.runs)}", workflow)

    def deploy(self):
        """A build that has been deployed before makes this a rollback by plan."""
        fleet = self.fleet
        build = self.choose.choice([each for each in fleet.builds if each != fleet.current])
        is_new = build not in fleet.workers
        if fleet.prepare(build):
            self.planned.append(build)
            if is_new and self.choose.random() < 0.3:
                fleet.kill(build)
            self._execute(build)

    def run_a_plan_late(self):
        if self.planned:
            self._execute(self.choose.choice(self.planned))

    def _execute(self, build):
        kill_after = self.choose.uniform(0.5, 3) if self.choose.random() < 0.25 else None
        done = self.fleet.execute(build, wait=20 if build in self.fleet.workers else 3, kill_after=kill_after)
        outcome = "were killed" if done is None else "stopped" if "Nothing was changed" in done.stderr else "acted"
        self.seen[f"plans that {outcome}"] += 1

    def _safe_for_runs_that_follow(self):
        fleet = self.fleet
        others = [each for each in fleet.workers if each != fleet.current]
        return [build for build in others if all(fleet.can_replay(build, run) for run in fleet.following())]

    def roll_back_by_hand(self):
        if builds := self._safe_for_runs_that_follow():
            self.fleet.send_new_runs_to(self.choose.choice(builds))
            self.retire_idle_workers()

    def ramp(self):
        fleet = self.fleet
        alike = [each for each in fleet.workers if fleet.builds[each][1] == fleet.builds[fleet.current][1]]
        fleet.ramp(self.choose.choice([None, *(each for each in self._safe_for_runs_that_follow() if each in alike)]))

    def retire_idle_workers(self):
        for build in sorted(self.fleet.workers.keys() - set().union(*self.fleet.takers().values())):
            self.fleet.kill(build)


EVENTS = ["deploy"] * 3 + ["run_a_plan_late", "start_runs"] * 2 + ["roll_back_by_hand", "ramp", "retire_idle_workers"]


def play(engine, root, server, seed, events):
    choose = random.Random(seed)
    builds = {f"v{number}": "".join(choose.choices("ab", k=2)) for number in range(1, 5)}
    with engine(root, server, builds) as fleet:
        operator, story = Operator(fleet, choose), ["start_runs", "deploy", *choose.choices(EVENTS, k=events - 2)]
        for number, event in enumerate(story):
            getattr(operator, event)()
            assert not fleet.stranded(), (seed, builds, story[: number + 1], fleet.stranded())
        assert fleet.finish() == dict.fromkeys(fleet.runs, "done")
    return operator.seen + Counter(runs=len(fleet.runs), events=events)

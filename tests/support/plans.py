"""A fleet with a run for each thing that a plan can do, and the plan's execution."""

import contextlib
import os
import subprocess

from tests.support.project import BY_SOURCE, Project
from tests.support.shop import HOSTILE

# Each workflow's first command and rate in the candidate. In the baseline they are `a` and 1.
CANDIDATE = {"steady": ("a", 1), "agreed": ("a", 2), "doubtful": ("a", 3), "broken": ("b", 1), "follows": ("a", 1)}
RUNS = {HOSTILE: "steady", "agreed": "agreed", "doubtful": "doubtful", f"{HOSTILE}-2": "broken", "follows": "follows"}
ENDS = {
    run: ["kept", *{"agreed": ["v2", 2], "steady": ["v2", 1], "follows": ["v2", 1]}.get(name, ["v1", 1])]
    for run, name in RUNS.items()
}


def fleet(root, engine, shared, flow):
    """`flow(name, first, rate)` gives a workflow's source."""

    def source(changes):
        return {"app.py": shared + "".join(flow(name, *each) for name, each in changes.items())}

    return Project(root, engine, source(dict.fromkeys(CANDIDATE, ("a", 1))), source(CANDIDATE))


def plan_after_accepting(project, *flags, also=None):
    (project.root / "first.json").write_text((first := project.check(*BY_SOURCE, *flags)).out)
    for cause in (each["id"] for each in first.json["causes"] if each["workflow_name"] in ("agreed", also)):
        assert project.cli("accept", cause, "--report=../first.json", "--reason=it is meant").code == 0
    project.check(*BY_SOURCE, *flags, "--accept=upgrade-check.accept.toml", "--output=../second.json")
    script = project.cli("plan", "../second.json").out
    assert "Keep workers of v1 running" in script and all(line.isprintable() for line in script.split("\n"))
    (project.root / "plan").write_text(script)


@contextlib.contextmanager
def worker(project, build, wait, **settings):
    process = project.driver(f"print(flush=True)\n{wait}", build=build, **settings)
    try:
        assert process.stdout.readline()
        yield
    finally:
        process.kill()
        process.wait()


def execute(project, *command, **environment):
    environment = os.environ | {"PLAN_WAIT_SECONDS": "20"} | environment
    done = subprocess.run(command, cwd=project.root, env=environment, capture_output=True, text=True)
    assert not list(project.root.rglob("pwned")) and "Traceback" not in done.stderr, done.stderr
    return done

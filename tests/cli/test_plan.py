"""The printed plan, executed against the real engine with both builds' workers up."""

import contextlib
import json
import os
import subprocess
import sys

from tests.support.project import BY_SOURCE, Project
from tests.support.shop import HOSTILE, export

DBOS_SHARED = """
import os
from dbos import DBOS
from kit import a, b
@DBOS.step()
def build():
    return os.path.basename(os.getcwd())
"""
DBOS_FLOW = """
@DBOS.workflow()
def {name}():
    {first}()
    DBOS.recv("go", 3600)
    return [DBOS.recv("note", 3600), build(), {rate}]
"""
TEMPORAL_SHARED = """
import os
from temporalio import activity, workflow
from temporalio.common import VersioningBehavior
with workflow.unsafe.imports_passed_through():
    from kit import T, a, b
@activity.defn
async def build() -> str:
    return os.path.basename(os.getcwd())
"""
TEMPORAL_FLOW = """
@workflow.defn(versioning_behavior=VersioningBehavior.{behaviour})
class {name}:
    mail = {{}}
    @workflow.run
    async def run(self):
        await {first}()
        await workflow.wait_condition(lambda: "go" in self.mail)
        return [self.mail["note"], await workflow.execute_activity(build, **T), {rate}]
    @workflow.signal
    def send(self, topic: str, message: str):
        self.mail = self.mail | {{topic: message}}
"""
# Each workflow's first command and rate in the candidate. In the baseline they are `a` and 1.
CANDIDATE = {"steady": ("a", 1), "agreed": ("a", 2), "doubtful": ("a", 3), "broken": ("b", 1), "follows": ("a", 1)}
RUNS = {HOSTILE: "steady", "agreed": "agreed", "doubtful": "doubtful", f"{HOSTILE}-2": "broken", "follows": "follows"}
ENDS = {
    run: ["kept", *{"agreed": ["v2", 2], "steady": ["v2", 1], "follows": ["v2", 1]}.get(name, ["v1", 1])]
    for run, name in RUNS.items()
}


def fleet(root, engine, shared, flow):
    def source(changes):
        flows = (
            flow.format(
                name=name,
                first=first,
                rate=rate,
                behaviour="AUTO_UPGRADE" if name in ("broken", "follows") else "PINNED",
            )
            for name, (first, rate) in changes.items()
        )
        return {"app.py": shared + "".join(flows)}

    return Project(root, engine, source(dict.fromkeys(CANDIDATE, ("a", 1))), source(CANDIDATE))


def plan_after_accepting(project):
    (project.new / "first.json").write_text((first := project.check(*BY_SOURCE)).out)
    [cause] = [each["id"] for each in first.json["causes"] if each["workflow_name"] == "agreed"]
    project.cli("accept", cause, "--report=first.json", "--reason=the new rate is meant")
    project.check(*BY_SOURCE, "--accept=upgrade-check.accept.toml", "--build-id=v2", "--output=second.json")
    script = project.cli("plan", "second.json").out
    assert "Keep workers of v1 running: it still holds 2 runs" in script and "After the cut-over" in script.replace(
        "\n#", ""
    )
    assert all(line.isprintable() for line in script.split("\n"))
    return script


@contextlib.contextmanager
def worker(project, build, wait, **settings):
    process = project.driver(f"print(flush=True)\n{wait}", build=build, **settings)
    try:
        assert process.stdout.readline()
        yield
    finally:
        process.kill()
        process.wait()


def execute(project, interpreter, script, **environment):
    (project.root / "plan").write_text(script)
    done = subprocess.run([interpreter, "plan"], cwd=project.root, env=os.environ | environment, capture_output=True)
    assert not list(project.root.rglob("pwned"))
    return done


def test_on_dbos(tmp_path, postgres):
    project = fleet(tmp_path, "dbos", DBOS_SHARED, DBOS_FLOW).on_dbos(postgres.new_database())
    project.drive(f"for run, name in {RUNS}.items(): start(run, getattr(app, name)); DBOS.send(run, 'kept', 'note')")
    script = plan_after_accepting(project)
    with worker(project, "v1", "sys.stdin.read()"), worker(project, "v2", "sys.stdin.read()"):
        done = execute(project, sys.executable, script, DBOS_SYSTEM_DATABASE_URL=project.url)
        assert done.returncode == 0, done.stderr
        finish = f"""
            for run in {RUNS}: DBOS.send(run, 1, "go")
            print(json.dumps({{run: DBOS.get_result(run) for run in {RUNS}}}))
        """
        assert json.loads(project.drive(finish, build="idle", seconds=60)) == ENDS
    assert execute(project, sys.executable, script, DBOS_SYSTEM_DATABASE_URL=project.url).stdout.count(b"moved on") == 3


def test_on_temporal(tmp_path, temporal):
    address, namespace = temporal.new_namespace()
    project = fleet(tmp_path, "temporal", TEMPORAL_SHARED, TEMPORAL_FLOW).on_temporal(address, namespace)
    cli = ["temporal", "--address", address, "--namespace", namespace, "worker", "deployment"]

    def until(*arguments):
        return f"""
import subprocess
while (await asyncio.to_thread(subprocess.run, {[*cli, *arguments]}, capture_output=True)).returncode:
    await asyncio.sleep(0.2)
"""

    promote = until("set-current-version", "--deployment-name=shop", "--build-id=v1", "--yes")
    start = f"for run, name in {RUNS}.items(): await start(run, name); await signal(run, 'send', 'note', 'kept')"
    project.drive(promote + start, deployment="shop")
    assert project.check("--baseline-source=../v1").json["review"] == 4  # their build must be named
    script, wait = plan_after_accepting(project), "await asyncio.Event().wait()"
    with worker(project, "v1", wait, deployment="shop"), worker(project, "v2", wait, deployment="shop"):
        for _ in range(20):  # until the server has seen the new worker poll
            if (done := execute(project, "bash", script, TEMPORAL_ADDRESS=address)).returncode == 0:
                break
        assert done.returncode == 0, done.stderr
        finish = f"""
            await asyncio.sleep(2)
            for run in {RUNS}: await signal(run, "send", "go", "")
            print(json.dumps({{run: await client.get_workflow_handle(run).result() for run in {RUNS}}}))
        """
        assert json.loads(project.drive(finish, deployment="shop", seconds=60)) == ENDS


def test_when_all_pass_the_builds_are_declared_compatible(shop, tmp_path):
    shop.check(*BY_SOURCE, "--output", tmp_path / "same.json", folder=shop.old)
    script = shop.cli("plan", tmp_path / "same.json").out
    assert "compatible" in script and all(line.startswith("#") for line in script.splitlines())


def test_a_sample_is_called_a_sample(dbos_shop, tmp_path):
    export(dbos_shop, tmp_path / "bundle", "--payload-policy=full", "--per-workflow=1")
    dbos_shop.cli(
        "--app=app", "--bundle", tmp_path / "bundle", *BY_SOURCE, "--format=json", "--output", tmp_path / "r.json"
    )
    assert "covers only a sample" in dbos_shop.cli("plan", tmp_path / "r.json").out


def test_runs_that_temporal_cannot_hold_stop_the_deploy(shop_on):
    shop = shop_on("temporal")
    assert "DO NOT DEPLOY" in shop.cli("plan", shop.report).out

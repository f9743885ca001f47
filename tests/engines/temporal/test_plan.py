"""The printed plan, carried out on the dev server with both builds' workers up."""

import json
import shutil
import subprocess
import time

from tests.deploys.model import play
from tests.deploys.on_temporal import OnTemporal
from tests.support.plans import ENDS, RUNS, execute, fleet, plan_after_accepting, worker
from tests.support.project import BY_SOURCE, edited, write

SHARED = """
import os
from temporalio import activity, workflow
from temporalio.common import VersioningBehavior
from temporalio.exceptions import ApplicationError
with workflow.unsafe.imports_passed_through():
    from kit import T, a, b
@activity.defn
async def build() -> str:
    return os.path.basename(os.getcwd())
@workflow.defn(versioning_behavior=VersioningBehavior.AUTO_UPGRADE)
class retried:
    @workflow.run
    async def run(self):
        raise ApplicationError("again")
@workflow.defn(versioning_behavior=VersioningBehavior.PINNED)
class failing:
    is_told = False
    @workflow.run
    async def run(self):
        await workflow.wait_condition(lambda: self.is_told)
        assert "mended" == "broken"
        return await workflow.execute_activity(build, **T)
    @workflow.signal
    def send(self):
        self.is_told = True
"""
FLOW = """
@workflow.defn(versioning_behavior=VersioningBehavior.{behaviour})
class {name}:
    mail = {{}}
    @workflow.run
    async def run(self):
        await {first}()
        await workflow.wait_condition(lambda: "go" in self.mail)
        if "again" in self.mail:
            workflow.continue_as_new()
        return [self.mail["note"], await workflow.execute_activity(build, **T), {rate}]
    @workflow.signal
    def send(self, topic: str, message: str):
        self.mail = self.mail | {{topic: message}}
"""
PARK = f"""
from temporalio.common import RetryPolicy
for run, name in {RUNS | {"continues": "broken"}}.items():
    await start(run, name); await signal(run, "send", "note", "kept")
hour = timedelta(hours=1)
await client.start_workflow("retried", id="retried", task_queue=QUEUE, retry_policy=RetryPolicy(hour, 1, hour))
await client.start_workflow("invoice", id="theirs", task_queue="billing")
failing = await client.start_workflow("failing", id="failing", task_queue=QUEUE)
await rest("failing"); await failing.signal("send")
while (await failing.describe()).raw_description.pending_workflow_task.attempt < 2: await asyncio.sleep(0.1)
"""
AFTER_THE_CHECK = """
for topic in ("again", "go"): await signal("continues", "send", topic, "")
while (run := (await client.get_workflow_handle("continues").describe()).raw_info).first_run_id == run.execution.run_id:
    await asyncio.sleep(0.1)
await start("late", "broken"); await rest("continues", "late")
for run in ("continues", "late"): await signal(run, "send", "note", "kept")
"""
FINISH = f"""
await asyncio.sleep(2)
runs = [*{RUNS}, "continues", "late", "idle"]
for run in runs: await signal(run, "send", "go", "")
print(json.dumps({{run: await client.get_workflow_handle(run).result() for run in [*runs, "failing"]}}))
"""
# The CLI, but the plan that calls it is killed once it has promoted.
KILLER = '#!/bin/sh\n{} "$@"\ncode=$?\ncase "$*" in *set-current-version*) kill -9 $PPID ;; esac\nexit $code\n'


def flow(name, first, rate):
    behaviour = "AUTO_UPGRADE" if name in ("broken", "follows") else "PINNED"
    return FLOW.format(name=name, first=first, rate=rate, behaviour=behaviour)


def test_every_run_ends_on_the_build_that_was_meant(tmp_path, quick_polls, monkeypatch):
    address, namespace = quick_polls.new_namespace()
    project = fleet(tmp_path, "temporal", SHARED, flow).on_temporal(address, namespace)
    write(project.new, {"app.py": edited((project.new / "app.py").read_text(), '"broken"\n', '"mended"\n')})
    cli, wait = ["temporal", "--address", address, "--namespace", namespace], "await asyncio.Event().wait()"

    def until(*words):
        while (done := subprocess.run([*cli, *words], capture_output=True, text=True)).returncode:
            time.sleep(0.2)
        return done.stdout

    def promote(build):
        until("worker", "deployment", "set-current-version", "--deployment-name=shop", f"--build-id={build}", "--yes")

    def as_client(script):
        return project.drive("", later=script, queue="unused", seconds=60)

    with worker(project, "v0", wait, deployment="shop"):  # the run's last task is on a build that then has no workers
        promote("v0")
        as_client("await start('idle', 'broken'); await signal('idle', 'send', 'note', 'kept'); await rest()")
    with worker(project, "v1", wait, deployment="shop"):
        promote("v1")
        time.sleep(2)
        as_client(PARK + "await rest()")
        ramp = "worker", "deployment", "set-ramping-version", "--deployment-name=shop", "--build-id=v0", "--yes"
        until(*ramp, "--percentage=1", "--ignore-missing-task-queues")
        ramped = project.check(*BY_SOURCE, "--workflow-name=follows").runs["follows"]
        assert ramped["verdict"] == "review" and "Add --baseline-build v0" in ramped["findings"][0]["detail"]
        until(*ramp[:4], "--delete", "--yes")
        plan_after_accepting(project, "--task-queue=orders", also="failing")
        runs = {each["execution_id"]: each for each in json.loads((tmp_path / "second.json").read_text())["runs"]}
        assert (runs["retried"]["is_pinned"], runs["idle"]["build"], runs["idle"]["next_build"]) == (False, "v0", "v1")
        as_client(AFTER_THE_CHECK)
        monkeypatch.setenv("TEMPORAL_ADDRESS", address)
        assert (
            "is polling. Start some, or check the build id. Nothing was"
            in execute(project, "bash", "plan", NEW_BUILD="v2").stderr
        )
        with worker(project, "v2", wait, deployment="shop"):
            until("worker", "deployment", "describe-version", "--deployment-name=shop", "--build-id=v2")
            (killer := tmp_path / "temporal").write_text(KILLER.format(shutil.which("temporal")))
            killer.chmod(0o755)
            with monkeypatch.context() as patch:
                patch.setenv("PATH", str(tmp_path), prepend=":")
                while "is polling" in (done := execute(project, "bash", "plan", NEW_BUILD="v2")).stderr:
                    time.sleep(0.5)
            assert done.returncode == -9 and done.stdout.count("held on 'v1'") == 4, done
            done = execute(project, "bash", "plan", NEW_BUILD="v2")
            assert done.returncode == 0 and done.stdout.count("moved: ") == 3, done
            as_client("await asyncio.sleep(2); await signal('agreed', 'send', 'other', ''); await rest('agreed')")
            assert "no longer needed: 'agreed'" in execute(project, "bash", "plan", NEW_BUILD="v2").stdout
            ends = json.loads(as_client(FINISH))
    assert ends == ENDS | {run: ["kept", "v1", 1] for run in ("continues", "late", "idle")} | {"failing": "v2"}


def test_each_precondition_stops_a_late_plan(tmp_path, quick_polls):
    def stops(words):
        current = fleet.current
        done = fleet.execute("v2", wait=2)
        assert words in done.stderr and "Nothing was changed" in done.stderr, done
        assert fleet.current == current

    with OnTemporal(tmp_path, quick_polls, {"v1": "aa", "v2": "aa", "v3": "aa"}) as fleet:
        fleet.write_plan("v2")  # with no run open
        assert "plan with --deployment" in fleet.project.cli("plan", tmp_path / "report.json").out.replace("\n#", "")
        fleet.launch("v2")
        fleet.kill("v2")
        stops("no worker of build 'v2' is polling")
        fleet.launch("v2")
        assert "promoted 'v2'" in fleet.execute("v2").stdout
        fleet.send_new_runs_to("v1")
        stops("has been rolled back to 'v1'")
        fleet.launch("v3")
        fleet.send_new_runs_to("v3")
        fleet.ramp("v1")
        stops(
            "the current version is 'v3', and the check was against ['v1']. Check again. Also, version 'v1' is ramping"
        )


def test_no_sequence_of_events_strands_a_run(tmp_path, quick_polls):
    assert play(OnTemporal, tmp_path, quick_polls, seed=3, events=5)["plans that acted"]

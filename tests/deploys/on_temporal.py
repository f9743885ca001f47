"""The model's fleet on a Worker Deployment. Runs of `stays` are pinned, and those of `follows` upgrade."""

import asyncio
import json
import subprocess
import time

from temporalio.client import Client

from tests.deploys.model import WORKFLOWS, Fleet

SHARED = """
from temporalio import workflow
from temporalio.common import VersioningBehavior
with workflow.unsafe.imports_passed_through():
    from kit import a, b
"""
FLOW = """
@workflow.defn(versioning_behavior=VersioningBehavior.{})
class {}:
    result = None
    @workflow.run
    async def run(self):
        await {}()
        await workflow.wait_condition(lambda: self.result)
        return self.result
    @workflow.signal
    def go(self, result: str):
        self.result = result
"""
IGNORING = "--deployment-name=shop", "--yes", "--ignore-missing-task-queues"


class OnTemporal(Fleet):
    def __init__(self, root, server, builds):
        super().__init__(root, "temporal", builds)
        self.address, self.namespace = server.new_namespace()
        self.project.on_temporal(self.address, self.namespace)

    def source(self, letters):
        return SHARED + "".join(map(FLOW.format, ("PINNED", "AUTO_UPGRADE"), WORKFLOWS, letters))

    def _cli(self, *words):
        """It tries again, since a new version takes a moment to be known."""
        command = ["temporal", *words, f"--address={self.address}", f"--namespace={self.namespace}", "--output=json"]
        deadline = time.monotonic() + 60
        while (done := subprocess.run(command, capture_output=True, text=True)).returncode:
            assert time.monotonic() < deadline, done.stderr
            time.sleep(0.2)
        return done.stdout

    def _client(self, work):
        async def connected():
            return await asyncio.wait_for(work(await Client.connect(self.address, namespace=self.namespace)), 90)

        return asyncio.run(connected())

    def launch(self, build):
        if build not in self.workers:
            script = "print(flush=True)\nawait asyncio.Event().wait()"
            self.workers[build] = self.project.driver(script, build=build, deployment="shop")
            assert self.workers[build].stdout.readline()
            version = "worker", "deployment", "describe-version", "--deployment-name=shop", f"--build-id={build}"
            while '"workflow"' not in self._cli(*version):
                time.sleep(0.2)

    def kill(self, build):
        super().kill(build)
        time.sleep(0.3)  # the server counts the end of a broken poll as a poll

    def routing(self):
        return json.loads(self._cli("worker", "deployment", "describe", "--name=shop"))["routingConfig"]

    @property
    def current(self):
        return self.routing()["currentVersionBuildID"]

    def send_new_runs_to(self, build):
        if self.routing()["rampingVersionBuildID"]:
            self.ramp(None)
        self._cli("worker", "deployment", "set-current-version", f"--build-id={build}", *IGNORING)

    def ramp(self, build):
        flags = [f"--build-id={build}", "--percentage=50"] if build else ["--delete"]
        self._cli("worker", "deployment", "set-ramping-version", *flags, *IGNORING)

    def start_run(self, run, workflow):
        async def parked(client):
            handle = await client.start_workflow(WORKFLOWS[workflow], id=run, task_queue="orders")
            while len(events := (await handle.fetch_history()).events) < 10:
                await asyncio.sleep(0.1)
            while (await client.count_workflows("TemporalWorkerDeployment = 'shop'")).count <= len(self.runs):
                await asyncio.sleep(0.1)
            return {"one": "a", "two": "b"}[events[4].activity_task_scheduled_event_attributes.activity_type.name]

        self.runs[run] = workflow, self._client(parked)

    def _pins(self):
        """The build that each run is bound to. None if it follows the deployment."""

        async def described(client):
            return {run: (await client.get_workflow_handle(run).describe()).raw_info for run in self.runs}

        return {
            run: each.versioning_info.versioning_override.pinned.version.build_id
            or (each.versioning_info.deployment_version.build_id if each.type.name == "stays" else None)
            for run, each in self._client(described).items()
        }

    def following(self):
        return [run for run, build in self._pins().items() if not build]

    def takers(self):
        routing = self.routing()
        routed = {routing["currentVersionBuildID"], routing["rampingVersionBuildID"]} - {""}
        return {None: routed} | {run: {build} if build else routed for run, build in self._pins().items()}

    def write_plan(self, build):
        return super().write_plan(build, "--deployment=shop")

    def prepare(self, build):
        self.write_plan(build)
        self.launch(build)
        return True

    def execute(self, build, **options):
        return self.run_script("bash", f"plan-{build}", TEMPORAL_ADDRESS=self.address, **options)

    def finish(self):
        async def results(client):
            for run in self.runs:
                await client.get_workflow_handle(run).signal("go", "done")
            return {run: await client.get_workflow_handle(run).result() for run in self.runs}

        return self._client(results)

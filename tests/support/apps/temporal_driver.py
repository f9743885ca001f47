"""A real Temporal worker. It runs a script, waits until the runs are at rest, stops, and runs a second script."""

import ast
import asyncio
import builtins
import gc
import json
import os
import sys
import time
from contextlib import suppress
from datetime import timedelta
from importlib import import_module
from pathlib import Path

from temporalio.client import Client
from temporalio.common import VersioningBehavior
from temporalio.service import RPCError
from temporalio.worker import Worker, WorkerDeploymentConfig, WorkerDeploymentVersion

QUEUE = "orders"


def _defined(marker):
    modules = [
        each for each in list(sys.modules.values()) if (getattr(each, "__file__", "") or "").startswith(os.getcwd())
    ]
    return list(
        {
            each: None
            for module in modules
            for each in vars(module).values()
            if callable(each) and marker in getattr(each, "__dict__", ())
        }
    )


class Driver:
    def __init__(self, client):
        self.client, self.started = client, []

    async def start(self, run_id, workflow, *arguments, **options):
        self.started.append(run_id)
        return await self.client.start_workflow(workflow, args=arguments, id=run_id, **{"task_queue": QUEUE} | options)

    async def signal(self, run_id, name, *arguments):
        await self.client.get_workflow_handle(run_id).signal(name, args=arguments)

    async def finish(self, run_id, activity_id, result):
        await self.client.get_async_activity_handle(workflow_id=run_id, run_id=None, activity_id=activity_id).complete(
            result
        )

    async def _is_at_rest(self, run_id):
        state = (await self.client.get_workflow_handle(run_id).describe()).raw_description
        run = state.workflow_execution_info
        # The server holds back the first task of a run that has just continued as new.
        is_held_back = run.history_length == 1 and run.first_run_id != run.execution.run_id
        is_busy = (
            is_held_back
            or state.HasField("pending_workflow_task")
            or any(
                each.activity_type.name != "elsewhere"
                and not (each.activity_type.name.startswith("parked") and each.HasField("last_started_time"))
                for each in state.pending_activities
            )
        )
        return not is_busy and all(
            [each.run_id and await self._is_at_rest(each.workflow_id) for each in state.pending_children]
        )

    async def rest(self, *runs):
        deadline = time.monotonic() + 60
        for run_id in runs or self.started:
            while not await self._is_at_rest(run_id):
                assert time.monotonic() < deadline, run_id
                await asyncio.sleep(0.05)

    async def until_listed(self):
        """The listing lags a little behind the runs."""
        before = None
        while before != (
            now := [(await self.client.count_workflows(each)).count for each in ("", "CloseTime IS NULL")]
        ):
            before = now
            await asyncio.sleep(0.4)

    async def execute(self, script, app):
        names = {name: getattr(self, name) for name in ("client", "start", "signal", "finish", "rest")}
        code = compile(script, "script", "exec", flags=ast.PyCF_ALLOW_TOP_LEVEL_AWAIT)
        if running := eval(code, globals() | names | {"app": app, "suppress": suppress, "RPCError": RPCError}):
            await running


async def main():
    settings = json.loads(Path(sys.argv[1]).read_text())
    builtins.is_parking = settings.get("parking", True)
    sys.path.insert(0, os.getcwd())
    app = import_module("app")
    client = await Client.connect(settings["address"], namespace=settings["namespace"], **getattr(app, "CLIENT", {}))
    options = {"build_id": settings["build"]}
    if settings.get("deployment"):
        version = WorkerDeploymentVersion(settings["deployment"], settings["build"])
        options = {"deployment_config": WorkerDeploymentConfig(version, True, VersioningBehavior.PINNED)}
    driver = Driver(client)
    async with Worker(
        client,
        task_queue=settings.get("queue", QUEUE),
        workflows=_defined("__temporal_workflow_definition"),
        activities=_defined("__temporal_activity_definition"),
        sticky_queue_schedule_to_start_timeout=timedelta(seconds=1),
        debug_mode=True,  # no deadlock detector, which a busy machine trips
        **options | getattr(app, "WORKER", {}),
    ):
        await driver.execute(settings["script"], app)
        await driver.rest()
    await driver.execute(settings.get("later", ""), app)
    await driver.until_listed()


if __name__ == "__main__":
    sys.stdout = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)  # the SDK's core logs there, at moments of its own
    gc.set_threshold(50_000, 20, 20)  # a sandbox is made for each run
    asyncio.run(main())
    sys.stdout.flush()
    os._exit(0)  # the SDK's threads can still call into Python while it shuts down, which crashes it

"""Replaces Temporal where it meets the world: a client never connects, and a worker is noted and never polls.

All that lies above the SDK's bridge to its Rust core still runs, so plugins apply and a bad worker fails as it would.
"""

import asyncio
import contextvars
import dataclasses
import operator
from collections.abc import Callable
from importlib import import_module
from typing import Any, NamedTuple

from upgrade_check.replay.confinement.guard import GUARD
from upgrade_check.replay.confinement.stand_in import wrap
from upgrade_check.replay.import_hook import after_import
from upgrade_check.replay.session import Session

# These change nothing for an open run, and start-up does not go another way if they give an empty answer.
HARMLESS_CALLS = {
    *(f"{verb}_schedule" for verb in ("create", "update", "patch", "delete")),
    *("register_namespace", "add_search_attributes", "start_workflow_execution", "check"),
}
TERMINATE_EXISTING, TERMINATE_IF_RUNNING = 3, 4  # the policies by which a start ends the run that has its id


class RealWorker(NamedTuple):
    config: dict[str, Any]  # as its plugins left it
    client: dict[str, Any]
    loop: asyncio.AbstractEventLoop
    context: contextvars.Context  # inside whatever its plugins wrap it in
    stopped: asyncio.Event


workers: list[RealWorker] = []


class _Nothing:
    """The core's side of a client or a worker."""

    def __getattr__(self, name: str) -> Callable[..., None]:
        return lambda *_, **__: None


def apply(session: Session) -> None:
    after_import("temporalio.bridge.client", lambda bridge: _disconnect(bridge.Client))
    after_import("temporalio.runtime", lambda runtime: wrap(runtime.Runtime, "__init__", _without_exporters))
    after_import("temporalio.client", _give_no_results)
    after_import("temporalio.worker", lambda worker: _never_poll(worker.Worker, session))


def _disconnect(client: Any) -> None:
    async def connect(runtime: Any, _config: Any) -> Any:
        GUARD.keep_from_workflows("a Temporal server")
        return client(runtime, _Nothing())

    async def call(_self: Any, *, rpc: str, req: Any, resp_type: Any, **_: Any) -> Any:
        GUARD.keep_from_workflows("a Temporal server")
        policies = (getattr(req, f"workflow_id_{each}_policy", 0) for each in ("conflict", "reuse"))
        if rpc not in HARMLESS_CALLS or any(map(operator.eq, policies, (TERMINATE_EXISTING, TERMINATE_IF_RUNNING))):
            GUARD.withhold("an answer from Temporal")
        response = resp_type()
        if rpc == "check":
            response.status = response.SERVING
        await asyncio.sleep(1 if rpc.startswith(("poll_", "get_")) else 0)  # a loop that polls must be seen to wait
        return response

    client.connect, client.call = staticmethod(connect), call


def _without_exporters(init: Callable[..., None], self: Any, *, telemetry: Any, **keywords: Any) -> None:
    """The core would open a port or a connection by itself."""
    is_buffered = type(telemetry.metrics).__name__ == "MetricBuffer"
    init(self, telemetry=telemetry if is_buffered else dataclasses.replace(telemetry, metrics=None), **keywords)


def _give_no_results(client: Any) -> None:
    """What only a running workflow could answer."""

    async def nothing(*_: Any, **__: Any) -> None:
        GUARD.withhold("a workflow's result")

    handle = client.WorkflowHandle
    handle.result = handle.query = handle.execute_update = client.WorkflowUpdateHandle.result = nothing


def _never_poll(worker: Any, session: Session) -> None:
    async def run(self: Any) -> None:
        self._started, session.start_up_context = True, contextvars.copy_context()
        config, loop = self._config, asyncio.get_running_loop()
        has_active_config = config["client"].config.__kwdefaults__
        client = config["client"].config(active_config=True) if has_active_config else config["client"].config()
        workers.append(RealWorker(config, client, loop, session.start_up_context, self._shutdown_complete_event))
        try:
            await self._shutdown_event.wait()
        finally:
            self._shutdown_complete_event.set()

    worker._run = run
    import_module("temporalio.bridge.worker").Worker.create = staticmethod(lambda *_: _Nothing())
    # The real one is slow.
    wrap(import_module("temporalio.worker._worker"), "load_default_build_id", lambda *_, **__: "candidate")

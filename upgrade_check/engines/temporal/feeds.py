"""The SDK's own Replayer, set up as one worker is, and kept open for histories as they come."""

import asyncio
import contextlib
import contextvars
import inspect
from collections.abc import AsyncIterator, Coroutine
from typing import Any, TypeVar

from temporalio.client import WorkflowHistory
from temporalio.runtime import Runtime
from temporalio.worker import Replayer as SdkReplayer

from upgrade_check.engines.temporal.probes import ProbingPlugin

Result = TypeVar("Result")
REPLAYER_KEYWORDS = inspect.signature(SdkReplayer).parameters.keys() - {
    "workflow_task_executor",
    "runtime",
    "debug_mode",
    "disable_safe_workflow_eviction",
}


class Feeds:
    def __init__(
        self,
        options: dict[str, Any],
        probe: ProbingPlugin,
        runtime: Runtime,
        loop: asyncio.AbstractEventLoop,
        context: contextvars.Context,
    ) -> None:
        """A real worker's `loop` still runs, on its own thread, and a codec may hold connections that belong to it."""
        self._loop, self._context = loop, context
        self._keywords: dict[str, Any] = {name: each for name, each in options.items() if name in REPLAYER_KEYWORDS} | {
            "plugins": [*options.get("plugins", ()), probe],
            "debug_mode": True,  # which turns off the deadlock detector: it counts wall time, and trips under load
            "runtime": runtime,
        }
        self._feeds: dict[str, tuple[list[WorkflowHistory], AsyncIterator[Any]]] = {}
        self._open = contextlib.AsyncExitStack()

    def run(self, coroutine: Coroutine[Any, Any, Result]) -> Result:
        if self._loop.is_running():
            return self._context.copy().run(asyncio.run_coroutine_threadsafe, coroutine, self._loop).result()
        return self._loop.run_until_complete(self._loop.create_task(coroutine, context=self._context.copy()))

    async def open(self, namespace: str) -> tuple[list[WorkflowHistory], AsyncIterator[Any]]:
        """There is one for each namespace. Opening it has the SDK import each workflow in its sandbox."""
        if namespace not in self._feeds:
            waiting: list[WorkflowHistory] = []

            async def histories() -> AsyncIterator[WorkflowHistory]:
                while True:
                    yield waiting.pop()

            self._keywords["namespace"] = namespace
            replayer = SdkReplayer(**self._keywords)
            results = await self._open.enter_async_context(replayer.workflow_replay_iterator(histories()))
            self._feeds[namespace] = waiting, results
        return self._feeds[namespace]

    async def replay(self, namespace: str, history: WorkflowHistory) -> Exception | None:
        waiting, results = await self.open(namespace)
        waiting.append(history)
        failure: Exception | None = (await anext(results)).replay_failure
        return failure

"""Reads runs from one Temporal namespace, within a request rate, since production workers share that budget."""

import asyncio
import sys
import time
from collections.abc import Awaitable, Callable, Coroutine, Hashable, Iterable, Iterator
from dataclasses import replace
from datetime import timedelta
from functools import partial
from itertools import islice
from typing import Any, TypeVar

from temporalio.api.common.v1 import WorkflowExecution
from temporalio.api.enums.v1 import WorkflowExecutionStatus
from temporalio.api.history.v1 import History
from temporalio.api.workflowservice import v1 as service
from temporalio.client import Client
from temporalio.converter import decode_search_attributes
from temporalio.envconfig import ClientConfig
from temporalio.runtime import Runtime, TelemetryConfig
from temporalio.service import RPCError, RPCStatusCode

from structure.common.errors import InputError
from upgrade_check.engines.deadline import within
from upgrade_check.engines.options import StoreOptions
from upgrade_check.engines.temporal.deployments import Deployments
from upgrade_check.engines.temporal.history import about_to_start, attributes, ends_inside_a_task, run_of
from upgrade_check.model.confinement import Address
from upgrade_check.model.run import CurrentBuild, Listed, Run, Selection, Store, StoreError

Result = TypeVar("Result")
IN_FLIGHT_REQUESTS, PAGE, PAGE_BYTES = 8, 64, 32 * 2**20
STATUSES = {number: name.partition("STATUS_")[2].lower() for name, number in WorkflowExecutionStatus.items() if number}
STATES = {each.replace("_", ""): each.title().replace("_", "") for each in STATUSES.values()}  # as a query spells them
OWN_ENDS = ("completed", "failed", "continued_as_new", "canceled")
VERSION_ATTRIBUTE = "TemporalWorkerDeploymentVersion"
FILTER_ATTRIBUTES = {"workflow name": "WorkflowType", "task queue": "TaskQueue"}
CAUSES = {
    RPCStatusCode.UNAUTHENTICATED: "the server refused the credentials. Check TEMPORAL_API_KEY or the TLS settings",
    RPCStatusCode.PERMISSION_DENIED: "the server refused the credentials. Check TEMPORAL_API_KEY or the TLS settings",
    RPCStatusCode.NOT_FOUND: "the namespace does not exist. Check --namespace",
    RPCStatusCode.INVALID_ARGUMENT: "the server refused the query. Check --query and --states",
    RPCStatusCode.RESOURCE_EXHAUSTED: "the server is limiting requests. Lower --requests-per-second",
}
UNREACHABLE = (
    "the server cannot be reached, or stopped answering. Check the address, TLS and credentials, "
    "or raise --store-timeout"
)


def connection_settings(address: str | None) -> dict[str, Any]:
    try:
        settings: dict[str, Any] = dict(ClientConfig.load_client_connect_config())
    except Exception as error:
        raise InputError(
            f"Temporal's environment settings cannot be read ({type(error).__name__}). "
            "Check TEMPORAL_PROFILE, TEMPORAL_CONFIG_FILE and the TLS files."
        ) from None
    return settings | {"target_host": address or settings.get("target_host") or "localhost:7233"}


def address_of(given: str | None) -> Address:
    host, _, port = connection_settings(given)["target_host"].rpartition("//")[2].rpartition(":")
    return Address(host.strip("[]"), int(port)) if port.isdigit() else Address(port, 443)


def _quoted(text: str) -> str:
    return "'" + text.replace("\\", "\\\\").replace("'", "\\'") + "'"


def _listed(run: Any) -> Listed:
    is_versioned = VERSION_ATTRIBUTE in run.search_attributes.indexed_fields
    version = decode_search_attributes(run.search_attributes)[VERSION_ATTRIBUTE] if is_versioned else []
    deployment, _, build = str(next(iter(version), "")).partition(":")
    return Listed(
        run.execution.workflow_id,
        sys.intern(run.type.name),
        STATUSES.get(run.status, "paused"),  # which an older SDK has no name for
        run.start_time.ToMilliseconds(),
        run.execution.run_id,
        sys.intern(build) or None,
        sys.intern(deployment) or None,
    )


async def _for_each(work: Callable[[Listed], Awaitable[Result]], listed: list[Listed]) -> list[Result]:
    """A few at a time. One failure ends the rest, which would each wait in their turn."""
    waiting, results = iter(enumerate(listed)), dict[int, Result]()

    async def take_turns() -> None:
        for index, each in waiting:
            results[index] = await work(each)

    try:
        async with asyncio.TaskGroup() as group:
            for _ in range(IN_FLIGHT_REQUESTS):
                group.create_task(take_turns())
    except ExceptionGroup as failures:
        raise failures.exceptions[0] from None
    return [results[index] for index in range(len(listed))]


class TemporalStore:
    engine = "temporal"

    def __init__(self, settings: dict[str, Any], namespace: str, *, timeout: float, requests_per_second: float) -> None:
        self.label, self.place, self.out_of_scope = namespace, settings["target_host"], 0
        self._settings: dict[str, Any] = settings | {"namespace": namespace}
        self._timeout, self._interval = timeout, 1 / requests_per_second
        self._loop = asyncio.new_event_loop()
        self._client: Client | None = None
        self._next_request = 0.0
        self._deployments = Deployments(self._call)
        self._by_close_time = True

    def _run(self, work: Coroutine[Any, Any, Result]) -> Result:
        async def connected() -> Result:
            if self._client is None:
                runtime = Runtime(telemetry=TelemetryConfig(logging=None))
                try:
                    self._client = await asyncio.wait_for(
                        Client.connect(**self._settings, runtime=runtime), self._timeout
                    )
                except (RuntimeError, ValueError) as error:
                    signs = ("Unauthenticated", "PermissionDenied", "authentication", "permission")
                    is_refused = any(sign in str(error) for sign in signs)
                    raise StoreError(CAUSES[RPCStatusCode.UNAUTHENTICATED] if is_refused else UNREACHABLE) from None
            return await work

        try:
            # On its own thread, since the caller may be inside an event loop.
            return within(None, lambda: self._loop.run_until_complete(connected()))
        except RPCError as error:
            raise StoreError(CAUSES.get(error.status, UNREACHABLE)) from None
        except TimeoutError:
            raise StoreError(UNREACHABLE) from None
        finally:
            work.close()

    async def _call(self, name: str, request: Any) -> Any:
        now = time.monotonic()
        self._next_request = max(self._next_request + self._interval, now)
        if self._next_request > now:
            await asyncio.sleep(self._next_request - now)
        assert self._client
        request.namespace = self.label
        method: Callable[..., Awaitable[Any]] = getattr(self._client.workflow_service, name)
        return await asyncio.wait_for(
            method(request, retry=True, timeout=timedelta(seconds=self._timeout)), self._timeout
        )

    def _query(self, selection: Selection, *, any_queue: bool = False) -> str:
        states = [STATES.get(each.lower().replace("_", "")) for each in selection.states]
        if None in states:
            raise InputError(f"Unknown state. Temporal has: {', '.join(STATES.values())}.")
        if states:
            parts = [f"ExecutionStatus IN ({', '.join(_quoted(str(each)) for each in states)})"]
        elif self._by_close_time:  # `ExecutionStatus = 'Running'` would leave out paused runs
            parts = [f"CloseTime IS {'NOT ' * selection.finished}NULL"]
        else:
            parts = [f"ExecutionStatus {'!=' if selection.finished else '='} 'Running'"]
        if selection.workflow_names:
            parts.append(f"WorkflowType IN ({', '.join(map(_quoted, selection.workflow_names))})")
        if selection.task_queues and not any_queue:
            parts.append(f"TaskQueue IN ({', '.join(map(_quoted, selection.task_queues))})")
        return " AND ".join([*parts, *([f"({selection.query})"] if selection.query else [])])

    async def _count(self, query: str) -> int:
        request = service.CountWorkflowExecutionsRequest(query=query)
        return int((await self._call("count_workflow_executions", request)).count)

    async def _has_any(self, query: str) -> bool:
        request = service.ListWorkflowExecutionsRequest(query=query, page_size=1)
        return bool((await self._call("list_workflow_executions", request)).executions)

    def listing(self, selection: Selection) -> list[Listed]:
        if selection.latest is not None:  # the server lists closed runs from the last to close
            return self._run(self._list(self._query(replace(selection, states=OWN_ENDS)), selection.latest))
        return self._run(self._listing(selection) if selection.id is None else self._latest(selection.id))

    async def _listing(self, selection: Selection) -> list[Listed]:
        self._deployments = Deployments(self._call)  # which may have been routed anew since the last listing
        if not selection.states and await self._has_any("ExecutionStatus = 'Running'"):
            # Up to 1.26, SQL visibility gives an open run a close time. Those servers have no paused runs.
            self._by_close_time = await self._has_any("CloseTime IS NULL")
        query = self._query(selection)
        for _ in range(3):
            before, listed = await self._count(query), await self._list(query)
            if len(listed) >= (counted := min(before, await self._count(query))):
                if selection.task_queues:
                    self.out_of_scope = max(await self._count(self._query(selection, any_queue=True)) - len(listed), 0)
                return listed
        raise StoreError(
            f"the server counts {counted} runs and lists {len(listed)}. "
            "Try again when its visibility store has caught up"
        )

    async def _latest(self, workflow_id: str) -> list[Listed]:
        """Not by a query, which cannot spell every id."""
        request = service.DescribeWorkflowExecutionRequest(execution=WorkflowExecution(workflow_id=workflow_id))
        found = await self._about_a_run("describe_workflow_execution", request)
        return [_listed(found.workflow_execution_info)] if found else []

    async def _about_a_run(self, name: str, request: Any) -> Any:
        """None if there is no such run, or it has been deleted since it was listed."""
        try:
            return await self._call(name, request)
        except RPCError as error:
            if error.status == RPCStatusCode.NOT_FOUND and not error.message.lower().startswith("namespace"):
                return None
            raise

    async def _list(self, query: str, most: int = sys.maxsize) -> list[Listed]:
        request = service.ListWorkflowExecutionsRequest(query=query, page_size=min(most, 1000))
        listed: dict[tuple[str, str | None], Listed] = {}
        while True:
            page = await self._call("list_workflow_executions", request)
            listed |= {(each.id, each.engine_run_id): each for each in map(_listed, page.executions)}
            if not page.next_page_token or len(listed) >= most:
                return list(listed.values())[:most]
            request.next_page_token = page.next_page_token

    def knows(self, filter_name: str, value: str) -> bool:
        return bool(self._run(self._count(f"{FILTER_ATTRIBUTES[filter_name]} = {_quoted(value)}")))

    def has_search_attribute(self, name: str) -> bool:
        """By a query, since a role that may only read cannot always list them."""

        async def ask() -> bool:
            try:
                await self._has_any(f"`{name.replace('`', '``')}` IS NOT NULL")
            except RPCError as error:
                if error.status != RPCStatusCode.INVALID_ARGUMENT:
                    raise
                return "search attribute" not in error.message
            return True

        return self._run(ask())

    def schedules(self, selection: Selection) -> Iterator[Run]:
        request = service.ListSchedulesRequest(maximum_page_size=1000)
        while True:
            page = self._run(self._call("list_schedules", request))
            for each in page.schedules:
                if not (name := each.info.workflow_type.name) or selection.takes(name):
                    asked = service.DescribeScheduleRequest(schedule_id=each.schedule_id)
                    if found := self._run(self._about_a_run("describe_schedule", asked)):
                        yield run_of(each.schedule_id, about_to_start(found.schedule.action.start_workflow), self.label)
            if not page.next_page_token:
                return
            request.next_page_token = page.next_page_token

    def current_builds(self) -> dict[str, CurrentBuild]:
        return self._run(self._deployments.current_builds())

    def next_builds(self, listed: Iterable[Listed], selection: Selection) -> list[str]:
        return self._run(self._deployments.next_builds(sorted({each.deployment for each in listed if each.deployment})))

    def live_builds(self, task_queue: str) -> set[str] | None:
        return self._run(self._deployments.live_builds(task_queue))

    def marks(self, listed: list[Listed]) -> list[Hashable]:
        """A listing does not show how far an open run has come, so this takes one request for each."""

        async def mark(one: Listed) -> Hashable:
            execution = WorkflowExecution(workflow_id=one.id, run_id=one.engine_run_id or "")
            request = service.DescribeWorkflowExecutionRequest(execution=execution)
            found = await self._about_a_run("describe_workflow_execution", request)
            return found and await self._mark(one, found.workflow_execution_info.history_length)

        return self._run(_for_each(mark, listed))

    async def _mark(self, listed: Listed, history_length: int) -> Hashable:
        routing = listed.deployment and await self._deployments.routing_of(listed.deployment)
        return history_length, listed.state, listed.build, routing and routing.SerializeToString()

    def read(self, listed: Iterable[Listed], selection: Selection) -> Iterator[Run]:
        remaining, size = iter(listed), IN_FLIGHT_REQUESTS
        while page := list(islice(remaining, size)):
            runs = list(filter(None, self._run(_for_each(partial(self._read_run, selection), page))))
            largest = max((len(run.record) for run in runs), default=1)
            size = max(2, min(PAGE, PAGE_BYTES // largest))
            yield from runs

    async def _read_run(self, selection: Selection, listed: Listed) -> Run | None:
        run_id, was_open = listed.engine_run_id, listed.state in ("running", "paused") and selection.id is None
        for attempt in range(20):
            history = await self._history(listed.id, run_id)
            if history is None:
                return None
            run = run_of(listed.id, history, self.label, run_id, listed)
            successor = getattr(attributes(history.events[-1]), "new_execution_run_id", "")
            if run.finished and was_open:
                if not successor:
                    return None
                run_id = successor  # it continued as new, or is being retried, since it was listed
            elif ends_inside_a_task(history) and attempt < 2:
                await asyncio.sleep(0.2)
            else:
                run.state = listed.state if listed.state == "paused" else run.state
                run.mark = None if run.finished else await self._mark(listed, len(history.events))
                if run.deployment and not (run.is_pinned or run.finished):
                    routing = await self._deployments.routing_of(run.deployment)
                    run.next_build = routing.current_deployment_version.build_id or None
                    if share := routing.ramping_version_percentage:
                        run.ramping_build = routing.ramping_deployment_version.build_id or "unversioned"
                        run.ramps_wholly = share >= 100
                return run
        raise StoreError("a run keeps continuing as new faster than it can be read. Try again")

    async def _history(self, workflow_id: str, run_id: str | None) -> History | None:
        request = service.GetWorkflowExecutionHistoryRequest(
            execution=WorkflowExecution(workflow_id=workflow_id, run_id=run_id or "")
        )
        history = History()
        while True:
            page = await self._about_a_run("get_workflow_execution_history", request)
            if page is None:
                return None
            history.events.extend(page.history.events)
            if not page.next_page_token:
                return history
            request.next_page_token = page.next_page_token

    def close(self) -> None:
        if not self._loop.is_running():
            self._loop.close()


def open_stores(options: StoreOptions, namespace: str | None) -> list[Store]:
    settings = connection_settings(options.temporal_address)
    return [
        TemporalStore(settings, each, timeout=options.store_timeout, requests_per_second=options.requests_per_second)
        for each in dict.fromkeys(options.namespace or [namespace or settings.get("namespace") or "default"])
    ]

"""Reads a namespace's Worker Deployments: which version takes which runs, and which has workers."""

import time
from collections.abc import Awaitable, Callable
from typing import Any

from temporalio.api.deployment.v1 import RoutingConfig
from temporalio.api.enums.v1 import TaskQueueType
from temporalio.api.taskqueue.v1 import TaskQueue
from temporalio.api.workflowservice import v1 as service
from temporalio.service import RPCError, RPCStatusCode

from upgrade_check.model.run import CurrentBuild

LIVE_FOR = 120  # seconds. An idle worker polls once a minute, and the server lists a dead one for five.
NOT_SHOWN = (RPCStatusCode.UNIMPLEMENTED, RPCStatusCode.PERMISSION_DENIED)  # by an older server, or to this role


class Deployments:
    def __init__(self, call: Callable[[str, Any], Awaitable[Any]]) -> None:
        self._call, self._routing = call, dict[str, RoutingConfig]()

    async def _ask(self, name: str, request: Any, unless: tuple[RPCStatusCode, ...]) -> Any:
        try:
            return await self._call(name, request)
        except RPCError as error:
            if error.status not in unless:
                raise
            return None

    async def routing_of(self, deployment: str) -> RoutingConfig:
        if deployment not in self._routing:
            request = service.DescribeWorkerDeploymentRequest(deployment_name=deployment)
            found = await self._ask("describe_worker_deployment", request, (RPCStatusCode.NOT_FOUND,))
            self._routing[deployment] = found.worker_deployment_info.routing_config if found else RoutingConfig()
        return self._routing[deployment]

    async def current_builds(self) -> dict[str, CurrentBuild]:
        request, found = service.ListWorkerDeploymentsRequest(), dict[str, RoutingConfig]()
        while page := await self._ask("list_worker_deployments", request, NOT_SHOWN):
            found |= {each.name: each.routing_config for each in page.worker_deployments}
            if not page.next_page_token:
                break
            request.next_page_token = page.next_page_token
        return {
            name: CurrentBuild(build, _second(each, "current_version"), _second(each, "ramping_version"))
            for name, each in (found | self._routing).items()
            if (build := each.current_deployment_version.build_id)
        }

    async def next_builds(self, deployments: list[str]) -> list[str]:
        routings = [await self.routing_of(each) for each in deployments]
        current = [each.current_deployment_version.build_id for each in routings]
        return list(filter(None, [*current, *(each.ramping_deployment_version.build_id for each in routings)]))

    async def live_builds(self, task_queue: str) -> set[str] | None:
        request = service.DescribeTaskQueueRequest(
            task_queue=TaskQueue(name=task_queue), task_queue_type=TaskQueueType.TASK_QUEUE_TYPE_WORKFLOW
        )
        if (found := await self._ask("describe_task_queue", request, NOT_SHOWN)) is None:
            return None
        recent = (each for each in found.pollers if time.time() - each.last_access_time.ToSeconds() < LIVE_FOR)
        return {each.deployment_options.build_id for each in recent}


def _second(routing: RoutingConfig, version: str) -> str:
    """At which that version last changed."""
    return str(getattr(routing, f"{version}_changed_time").ToJsonString()[:19])

"""Whether a worker would take a run up and let it go on, by the run's own record."""

import json
from collections.abc import Iterator
from typing import Any

from upgrade_check.engines.dbos import options, private_api
from upgrade_check.model.app import DeclaredQueue
from upgrade_check.model.observation import Problem


def _lacks(status: dict[str, Any], roles: list[str]) -> bool:
    return bool(roles) and set(roles).isdisjoint(json.loads(status.get("authenticated_roles") or "null") or ())


def barred(status: dict[str, Any], roles: dict[str, list[str]]) -> dict[str, str]:
    return {name: "required_roles" for name, each in roles.items() if _lacks(status, each)}


def problems(status: dict[str, Any], workflow: Any, queues: dict[str, DeclaredQueue]) -> Iterator[Problem]:
    name, executor = private_api.configured.get("name"), options.executor_id()
    if name and status.get("application_name") not in (None, name):
        yield Problem("queue-not-served", "the application's name is no longer the one that the run belongs to")
    if executor and status["status"] == "PENDING" and status.get("executor_id") not in (None, executor):
        yield Problem("queue-not-served", "the worker's executor_id is no longer the run's")
    if queue := queues.get(status.get("queue_name") or ""):
        subject = f"queue {status['queue_name']}"
        if queue.is_partitioned and status.get("queue_partition_key") is None:
            yield Problem("queue-not-served", f"{subject} is partitioned, and the run has no partition key")
        if queue.concurrency <= 0:
            yield Problem("queue-not-served", f"{subject} has a concurrency or a limiter of zero")
    # Taking the run up counts as one more attempt, and the first is no recovery.
    limit = private_api.options_of(workflow).get("max_recovery_attempts")
    if limit is not None and (status.get("recovery_attempts") or 0) > limit:
        yield Problem("replay-failed", "the run has used up max_recovery_attempts")
    if _lacks(status, private_api.required_roles(workflow)):
        yield Problem("replay-failed", "the run has none of the workflow's required_roles")

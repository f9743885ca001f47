"""Activities for the tests' applications. One that executes anywhere but in a real worker kills the process."""

import builtins
import os
from datetime import timedelta

from temporalio import activity, workflow
from temporalio.exceptions import ApplicationError

SECRET = "MARKER"
T = {"start_to_close_timeout": timedelta(hours=1)}
# A busy dev server now and then loses a task that it has marked as started. Only this timeout brings it back.
QUICK = {"start_to_close_timeout": timedelta(seconds=10)}


def _result(value):
    if not hasattr(builtins, "is_parking"):
        os._exit(3)
    return value


def park():
    """Leaves the activity open."""
    if _result(True) and builtins.is_parking:
        activity.raise_complete_async()


@activity.defn
async def one(*values) -> int:
    return _result(1)


@activity.defn
async def two(*values) -> int:
    return _result(2)


@activity.defn
async def three(*values) -> int:
    return _result(3)


@activity.defn
async def refuse() -> None:
    raise _result(ApplicationError(SECRET, non_retryable=True))


@activity.defn
async def parked(*values) -> int:
    park()
    return 0


async def a(*values):
    return await workflow.execute_activity(one, args=values, **QUICK)


async def b(*values):
    return await workflow.execute_activity(two, args=values, **QUICK)


async def c(*values):
    return await workflow.execute_activity(three, args=values, **QUICK)


async def fail():
    return await workflow.execute_activity(refuse, **QUICK)


async def stop(*values):
    return await workflow.execute_activity(parked, args=values, **T)

"""Steps for the tests' applications. One that executes anywhere but in a real worker kills the process."""

import asyncio
import os
import sys
import threading

from dbos import DBOS

SECRET = "MARKER"
stopped = set()


def _result(value):
    if not hasattr(sys, "is_real_worker"):
        os._exit(3)
    return value


@DBOS.step()
def a(*values):
    return _result(1)


@DBOS.step()
def b(*values):
    return _result(2)


@DBOS.step()
def c(*values):
    return _result(3)


@DBOS.step()
def echo(value):
    return _result(value)


@DBOS.step()
def fail():
    raise _result(KeyError(SECRET))


@DBOS.step()
def stop(*values):
    stopped.add(_result(DBOS.workflow_id))
    if sys.is_parking:
        threading.Event().wait()
    return 0


@DBOS.step()
async def a_async(*values):
    return _result(1)


@DBOS.step()
async def b_async(*values):
    return _result(2)


@DBOS.step()
async def c_async(*values):
    return _result(3)


@DBOS.step()
async def stop_async(*values):
    stopped.add(_result(DBOS.workflow_id))
    if sys.is_parking:
        await asyncio.Event().wait()
    return 0

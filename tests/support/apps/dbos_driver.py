"""A real DBOS worker. It runs a script, waits until the runs that it started are at rest, and dies."""

import asyncio
import gc
import itertools
import json
import os
import sys
import time
import traceback
from importlib import import_module
from pathlib import Path

from dbos import DBOS, SetWorkflowID

started = []


def start(run_id, workflow, *arguments, **keywords):
    started.append(run_id)
    with SetWorkflowID(run_id):
        return DBOS.start_workflow(workflow, *arguments, **keywords)


def _state(run_id):
    """None while the run is moving."""
    if DBOS.get_workflow_status(run_id).status != "PENDING":
        return "over"
    rows = DBOS.list_workflow_steps(run_id, load_output=False)
    children = [_state(each["child_workflow_id"]) for each in rows if each["child_workflow_id"]]
    is_waiting = rows and (rows[-1]["function_name"] == "DBOS.sleep" or set(children) - {"over"})
    if None in children or not (is_waiting or run_id in sys.modules["kit"].stopped):
        return None
    return len(rows), *children


def _states():
    """None if any run is moving. The newest is the likeliest, and asking about the rest would slow it down."""
    states = list(itertools.takewhile(bool, map(_state, reversed(started))))
    return states if len(states) == len(started) else None


def rest():
    before, deadline = None, time.monotonic() + 100
    while started and ((now := _states()) is None or now != before):
        assert time.monotonic() < deadline, [run for run in started if _state(run) is None]
        before = now
        time.sleep(0.3 if now else 0.1)


def main():
    settings = json.loads(Path(sys.argv[1]).read_text())
    script, build = settings.pop("script"), settings.pop("build")
    sys.is_real_worker, sys.is_parking = True, settings.pop("parking", True)
    sys.path.insert(0, os.getcwd())
    config = {"name": "shop", "application_version": build, "executor_id": build, "enable_patching": True}
    if serializer := settings.pop("serializer", None):
        config["serializer"] = getattr(import_module("codec"), serializer)()
    config["db_engine_kwargs"] = {"pool_pre_ping": False}
    gc.disable()  # it is about to die, and a collection goes through every parked thread's objects
    DBOS(config=config | {"log_level": "ERROR", "max_executor_threads": 20_000} | settings)
    import_module("kit")
    app = import_module("app")
    DBOS.launch()
    exec(script, globals() | {"app": app, "asyncio": asyncio, "settings": settings})
    rest()


if __name__ == "__main__":
    try:
        main()
    except BaseException:
        traceback.print_exc()
        os._exit(1)
    sys.stdout.flush()
    os._exit(0)

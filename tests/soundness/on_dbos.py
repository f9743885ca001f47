"""Parks generated runs on PostgreSQL once, and resumes copies of that database."""

import json

from dbos import DBOSClient

from tests.soundness.programs import STEPS
from tests.support.dialects import module_in
from tests.support.postgres import execute

STEP = """
@DBOS.step()
def {0}(*values):
    return threading.Event().wait() if is_parked() else answer({0!r}, values)
@DBOS.step()
async def {0}_async(*values):
    return await asyncio.Event().wait() if is_parked() else answer({0!r}, values)
"""
SHARED = """
import asyncio, threading
from dbos import DBOS
import kit, world
def is_parked():
    if parked := world.should_park(DBOS.workflow_id, DBOS.step_id):
        kit.stopped.add(DBOS.workflow_id)
    return parked
def answer(name, values):
    world.calls.append((DBOS.workflow_id, DBOS.step_id, name, repr(values)))
    result = world.result(DBOS.workflow_id, DBOS.step_id)
    if name == "risky" and result % 2:
        raise world.Declined
    return result
"""
PARK = """
for run_id in {runs}:
    start(run_id, getattr(app, run_id.partition("-")[0]).main, {{"rush": ord(run_id[-1]) % 2}})
    if "-fed-" in run_id:
        DBOS.send(run_id, 3, "note")
"""
RESUME = """
import world
calls, since = None, time.monotonic()
while DBOS.list_workflows(status=["PENDING", "ENQUEUED"], limit=1, load_input=False) and time.monotonic() < since + 30:
    if calls != (calls := len(world.calls)):
        since = time.monotonic()  # a run that is left when nothing moves any more is stuck
    time.sleep(0.2)
did = {each.workflow_id: [each.status, each.output, type(each.error).__name__] for each in DBOS.list_workflows()}
for run_id, *call in sorted(world.calls):
    did[run_id].append(call)
print(json.dumps([did, world.functions_executed()]))
"""


class OnDbos:
    name, files = "dbos", {"steps.py": SHARED + "".join(map(STEP.format, [*STEPS, "risky"]))}

    def __init__(self, server):
        self._server = server

    def module(self, name, source, own_imports, *, is_concurrent):
        suffix = "_async" * is_concurrent
        imports = ", ".join(f"{each}{suffix} as {each}" for each in [*STEPS, "risky"])
        source = source.replace("receive()", f"DBOS.recv{suffix}('note', 3600)")
        source = source.replace("patched()", f"DBOS.patch{suffix}('new')")
        source = f"from world import Declined\nfrom steps import {imports}\n{own_imports}{source}"
        module = module_in("async" if is_concurrent else "sync", name, source.replace("OWN.", "box."))
        return module.replace("def main():", "def main(order):")

    @staticmethod
    def outcome(did):
        """Whether the run was wedged, and the commands that it went on to."""
        return did[0] == "PENDING" or did[2] not in ("NoneType", "Declined"), [each[:2] for each in did[3:]]

    def _send(self, url, runs, message):
        client = DBOSClient(system_database_url=url)
        for each in runs:
            client.send(each, message, "note")
        client.destroy()

    def park(self, project, runs):
        self._parked, self._futures = self._server.new_database(), {}
        project.on_dbos(self._parked).drive(PARK.format(runs=runs))
        self._send(self._parked, [each for each in runs if "-pending-" in each], 2)

    def stage(self, project, runs, future):
        """The runs as they were parked, with what this future sends them."""
        if future not in self._futures:
            self._futures[future] = self._server.new_database(copy_of=self._parked)
            self._send(self._futures[future], runs, future)
        self._copy = self._server.new_database(copy_of=self._futures[future])
        project.on_dbos(self._parked)

    def resume(self, project, build, runs):
        wanted = ", ".join(map(repr, runs))
        execute(
            self._copy, f"UPDATE dbos.workflow_status SET status = 'CANCELLED' WHERE workflow_uuid NOT IN ({wanted})"
        )
        takes_over = {"system_database_url": self._copy, "application_version": "v1", "executor_id": "v1"}
        output = project.drive(RESUME, build=build, **takes_over, log_level="CRITICAL")
        execute(self._parked, f"DROP DATABASE {self._copy.rpartition('/')[2]} WITH (FORCE)")
        return json.loads(output)

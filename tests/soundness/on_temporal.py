"""A Temporal run cannot be copied, so the same runs are parked again, in a new namespace, for each resumption."""

import json
import re
import textwrap

from tests.soundness.programs import STEPS
from tests.support.dialects import module_in, with_direct_activities

NAMES = [*STEPS, "risky"]
STEP = """
@activity.defn(name="parked_{0}")
async def {0}(*values) -> int:
    return answer({0!r})
"""
SHARED = """
from temporalio import activity
from temporalio.exceptions import ApplicationError
import world
def answer(name):
    run_id, number = activity.info().workflow_id, int(activity.info().activity_id)
    if world.should_park(run_id, number):
        activity.raise_complete_async()
    if name == "risky" and world.result(run_id, number) % 2:
        raise ApplicationError("declined", non_retryable=True)
    return world.result(run_id, number)
"""
IMPORTS = f"""\
from temporalio.exceptions import ActivityError as Declined
with workflow.unsafe.imports_passed_through():
    from steps import {", ".join(NAMES)}
"""
MAILBOX = """
    def __init__(self):
        self.notes, self.level = [], {}
    @workflow.signal
    def raise_level(self, by: int):
        self.level += by * {}
    @workflow.signal
    def note(self, value: int):
        self.notes.append(value)
    async def receive(self):
        await workflow.wait_condition(lambda: self.notes)
        return self.notes.pop(0)
"""
PARK = """
import world
for run_id in {runs}:
    mail = {{"start_signal": "note", "start_signal_args": [3]}} if "-fed-" in run_id else {{}}
    await start(run_id, run_id.partition("-")[0], {{"rush": ord(run_id[-1]) % 2}}, **mail)
for run_id in {runs}:
    while True:
        await rest(run_id)
        waiting = (await client.get_workflow_handle(run_id).describe()).raw_description
        is_parked = all(world.should_park(run_id, int(each.activity_id)) for each in waiting.pending_activities)
        if is_parked and not waiting.HasField("pending_workflow_task"):
            break
"""
RESUME = """
import world
async def has_failed(handle):  # on a busy machine, a task is also tried again because it timed out
    events = (await handle.fetch_history()).events
    return any(each.HasField("workflow_task_failed_event_attributes") for each in events)
async def resume(run_id):
    handle = client.get_workflow_handle(run_id)
    with suppress(RPCError):  # the run may have ended already
        if "-pending-" not in run_id:  # such a run is already moving, and the signal would race with its end
            await signal(run_id, "raise_level", 2)
        if "-fed-" in run_id:
            for each in (await handle.describe()).raw_description.pending_activities:
                await finish(run_id, each.activity_id, world.result(run_id, int(each.activity_id)))
        await signal(run_id, "note", int(world.FUTURE))
    while (state := await handle.describe()).close_time is None:
        attempt = state.raw_description.pending_workflow_task.attempt
        if attempt > 3 or (attempt > 1 and await has_failed(handle)):
            await handle.terminate()
        await asyncio.sleep(0.1)
    events = (await handle.fetch_history()).events
    scheduled = [each.activity_task_scheduled_event_attributes for each in events]
    ending = events[-1].workflow_execution_completed_event_attributes.result
    calls = [(each.activity_type.name, str(each.input)) for each in scheduled if each.activity_id]
    return [state.status.name, str(ending), *calls]
runs, did = {runs}, {{}}
for at in range(0, len(runs), 10):
    did |= zip(runs[at : at + 10], await asyncio.gather(*map(resume, runs[at : at + 10])))
print(json.dumps([did, world.functions_executed()]))
"""


class OnTemporal:
    name, files = "temporal", {"steps.py": SHARED + "".join(map(STEP.format, NAMES))}

    def __init__(self, server):
        self._server, self._are_parked = server, False

    def module(self, name, source, own_imports, *, is_concurrent):
        imports = IMPORTS + textwrap.indent(own_imports, "    ")
        source = source.replace("await patched()", "workflow.patched('new')")
        module = module_in("temporal", name, imports + source.replace("receive()", "self.receive()"))
        module = module.replace("OWN.", "self.").replace("def run(self):", "def run(self, order):")
        numbers = re.search(r"HANDLER = \((\d+), (\d+)\)", source).groups()
        return with_direct_activities(module + MAILBOX.format(*numbers), {each: each for each in NAMES})

    @staticmethod
    def outcome(did):
        """Whether the run was wedged, and the commands that it issued."""
        return did[0] == "TERMINATED", [name for name, _ in did[2:]]

    def park(self, project, runs):
        pending = [each for each in runs if "-pending-" in each]
        later = f"for run_id in {pending}:\n with suppress(RPCError): await signal(run_id, 'note', 2)"
        project.on_temporal(*self._server.new_namespace()).drive(PARK.format(runs=runs), later=later, seconds=900)
        self._are_parked = True

    def stage(self, project, runs, future):
        if not self._are_parked:
            self.park(project, runs)

    def resume(self, project, build, runs):
        self._are_parked = False
        output = project.drive(RESUME.format(runs=runs), build=build, seconds=900)
        return json.loads(next(line for line in output.splitlines() if line.startswith("[{")))  # the SDK logs there too

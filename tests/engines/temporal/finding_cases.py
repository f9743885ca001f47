"""Changes to a parked Temporal run, and the verdict that each must get. The SDK's Replayer passes most of them."""

from tests.support.table import row

PRELUDE = """\
import asyncio, socket
from dataclasses import dataclass
from datetime import timedelta
from temporalio import activity, workflow
from temporalio.exceptions import ApplicationError
with workflow.unsafe.imports_passed_through():
    from kit import SECRET, T, a, b, c, one, park, stop
"""


def module_of(name, source):
    return PRELUDE + source.replace("@flow", f"@workflow.defn(name={name!r})").replace("NAME", name)


STEPS = """
HOLD = 105

def fee(amount):
    return amount * 2

@flow
class Flow:
    @workflow.run
    async def run(self):
        held = HOLD
        total = fee(await a(SECRET, held))
        await b()
        await workflow.wait_condition(lambda: False)
        return await c(held, total)
"""
WAIT = "await workflow.wait_condition(lambda: False)"
RESULT = """
@dataclass
class Quote:
    price: int

@activity.defn(name="parked_NAME")
async def quote(item: str) -> Quote:
    park()

@flow
class Flow:
    @workflow.run
    async def run(self):
        answer = await workflow.execute_activity(quote, SECRET, **T)
        await workflow.wait_condition(lambda: False)
        return answer.price
"""
ANSWER = "await finish(run, '1', {'price': 5})"
SIGNAL = """
@dataclass
class Note:
    text: str
    copies: int = 0

@flow
class Flow:
    def __init__(self):
        self.notes = []

    @workflow.run
    async def run(self):
        await workflow.wait_condition(lambda: len(self.notes) > 5)
        return await a(self.notes)

    @workflow.signal
    def note(self, note: Note):
        self.notes.append(note)

    @workflow.query
    def count(self) -> int:
        return len(self.notes)
"""
NOTE = "await signal(run, 'note', {'text': 'MARKER', 'copies': 3})"
INPUT = """
@dataclass
class Order:
    item: str
    gift: bool = False

@flow
class Flow:
    @workflow.run
    async def run(self, order: Order):
        await stop(order.item)
"""
ORDER = "{'item': 'MARKER', 'gift': True}"
UNSTARTED = f"await client.get_workflow_handle(run).terminate()\nawait start(run, run, {ORDER})"
PATCHED = """
@flow
class Flow:
    @workflow.run
    async def run(self):
        rate = 1
        await a()
        await workflow.wait_condition(lambda: False)
        return rate
"""
FAMILY = """
@workflow.defn(name="NAME_child")
class Child:
    @workflow.run
    async def run(self, size: int):
        await stop()
        return await c(1)

@flow
class Flow:
    @workflow.run
    async def run(self):
        return await workflow.execute_child_workflow(Child.run, 7, id="NAME-1")
"""
UPDATE = """
@flow
class Flow:
    def __init__(self):
        self.total = 0

    @workflow.run
    async def run(self):
        await workflow.wait_condition(lambda: self.total > 100)

    @workflow.update
    async def add(self, amount: int) -> int:
        self.total += await a(amount)
        return self.total

    @add.validator
    def small(self, amount: int):
        if amount > 50:
            raise ValueError
"""
ADD = "await client.get_workflow_handle(run).execute_update('add', 4)"
PIN, SCHEMA, FAILED, LOST = (
    "pin nondeterminism",
    "pin payload-schema-violation",
    "pin replay-failed",
    "pin message-lost",
)
NEEDS_FIELD = ("text: str", "text: str\n    author: str")

ROWS = [
    row("unchanged", STEPS, gives="migrate unchanged"),
    row("reordered", STEPS, "held = HOLD", "held = HOLD\n        await b()", gives=PIN, says="the history has activity one"),
    row("renamed", STEPS, "@flow", "@workflow.defn(name='another')", gives="pin workflow-not-registered"),
    row("raises", STEPS, "await b()", "{}[SECRET]", gives=FAILED, says="KeyError"),
    # What the Replayer passes, in the order of the harm done.
    row("undelivered_result", RESULT, "price: int", "price: int\n    tax: int", later=ANSWER, gives=SCHEMA),
    row("undelivered_signal_raises", SIGNAL, "append(note)", "append(note.missing)", later=NOTE, gives=FAILED),
    row("unstarted_input", INPUT, "item: str", "item: str\n    size: int", args=ORDER, later=UNSTARTED, gives=SCHEMA),
    row("unstarted_raises", INPUT, "order.item", "order.missing", args=ORDER, later=UNSTARTED, gives=FAILED),
    row("unstarted_renamed", INPUT, "@flow", "@workflow.defn(name='other')", args=ORDER, later=UNSTARTED, gives="pin workflow-not-registered"),
    row("undelivered_signal_type", SIGNAL, *NEEDS_FIELD, later=NOTE, gives=LOST),
    row("undelivered_signal_handler", SIGNAL, "def note(", "def memo(", later=NOTE, gives=LOST, says="signal note has no handler"),
    row("past_signal_type", SIGNAL, *NEEDS_FIELD, then=NOTE, gives=LOST),
    row("past_signal_handler", SIGNAL, "def note(", "def memo(", then=NOTE, gives=LOST),
    row("signal_field_renamed", SIGNAL, "copies", "count", then=NOTE, gives="review payload-lossy"),
    row("returns_early", STEPS, WAIT, "return 0", gives=PIN, says="shows the run waiting"),
    row("fails_early", STEPS, WAIT, "raise ApplicationError(SECRET)", gives=PIN),
    row("continues_early", STEPS, WAIT, "workflow.continue_as_new()", gives=PIN),
    row("constant", STEPS, "105", "150", gives="review input-drift"),
    row("extra_uuid", STEPS.replace("= HOLD", "= str(workflow.uuid4())"), "held =", "workflow.uuid4()\n        held =", gives="review input-drift"),
    row("helper_feeds_later", STEPS, "* 2", "* 3", gives="review"),
    row("deprecated_early", PATCHED.replace("await a()", "await a()\n        rate = 1"), "await a()\n        rate = 1", "await a()\n        workflow.deprecate_patch('rate')\n        rate = 2", gives="review root-changed"),
    row("pending_result_type", RESULT, "price: int", "price: int\n    tax: int", gives="review"),
    row("future_signal_handler", SIGNAL, "def note(", "def memo(", gives="review step-not-passed"),
    row("raises_ahead", STEPS, "c(held, total)", "c(held / 0)", gives="review root-changed"),
    row("child_input", FAMILY, ", 7,", ", 8,", gives="review input-drift", with_source="migrate frontier"),
    row("activity_at_frontier", STEPS, WAIT, f"await c()\n        {WAIT}", gives=PIN),
    row("timer_at_frontier", STEPS, WAIT, f"await workflow.sleep(5)\n        {WAIT}", gives=PIN),
    row("local_at_frontier", STEPS, WAIT, f"await workflow.execute_local_activity(one, **T)\n        {WAIT}", gives="review", with_source="review"),
    # The worker's activities.
    row("activity_gone", RESULT, "parked_NAME", "parked_other", "(quote,", "('parked_NAME',", gives="pin activity-not-registered"),
    row("activity_parameters", RESULT, "item: str", "item: str, region: str", gives=SCHEMA, says="the open activity"),
    row("activity_elsewhere", STEPS.replace("await b()", "await workflow.execute_activity('elsewhere', task_queue='other', **T)"), gives="migrate"),
    row("payload_too_large", RESULT, WAIT, "await a('x' * 3_000_000)", later=ANSWER, gives=FAILED, says="over the limit"),
    # Harmless, or only doubtful.
    row("query_changed", SIGNAL, "return len(self.notes)", "return -1", then=NOTE, gives="migrate unchanged"),
    row("unread_field_removed", INPUT, "    gift: bool = False\n", "", args=ORDER, gives="review", with_source="migrate"),
    row("timer_length", PATCHED.replace(WAIT, "await workflow.sleep(3600)"), "3600", "7200", gives="review root-changed", with_source="migrate frontier"),
    row("patch_passed", PATCHED, "await a()", "await (b() if workflow.patched('rush') else a())", gives="review", with_source="migrate frontier"),
    row("patch_not_reached", PATCHED, "return rate", "return rate + workflow.patched('rush')", gives="review root-changed"),
    row("business_failure", SIGNAL.replace("self.notes.append(note)", "raise ApplicationError(note.text)"), later=NOTE, gives="migrate"),
    row("child_unchanged", FAMILY, gives="migrate"),
    row("child_changed", FAMILY, "c(1)", "c(2)", gives="review child-not-cleared"),
    row("update_unchanged", UPDATE, then=ADD, gives="migrate"),
    row("update_validator", UPDATE, "> 50", "> 5", then=ADD, gives="review step-not-passed"),
    row("update_renamed", UPDATE, "def add(", "def plus(", "@add", "@plus", then=ADD, gives="pin"),
    row("prints", STEPS, "await b()", "await b()\n        print(SECRET)\n        workflow.logger.error(SECRET)", gives="migrate"),
    row("reaches_out", STEPS, "await b()", "await b()\n        with workflow.unsafe.sandbox_unrestricted():\n            open('effect', 'w')", gives="review effect-blocked"),
    row("broken_before", """
        @flow
        class Flow:
            @workflow.run
            async def run(self):
                await (b() if workflow.unsafe.is_replaying() else a())
                await stop()
                return 1
        """, "return 1", "return 2", gives=PIN, with_source="review already-broken"),
    row("every_command", """
        @workflow.defn(name="NAME_child")
        class Child:
            @workflow.run
            async def run(self):
                await workflow.wait_condition(lambda: hasattr(self, "done"))

            @workflow.signal
            def finish(self):
                self.done = True

        @flow
        class Flow:
            @workflow.run
            async def run(self):
                await workflow.execute_local_activity(one, **T)
                await asyncio.gather(a(), b(), workflow.sleep(0.01))
                await asyncio.wait_for(c(), 3600)
                workflow.patched("kept")
                workflow.upsert_memo({"stage": 1})
                child = await workflow.start_child_workflow(Child.run)
                await child.signal(Child.finish)
                await child
                dropped = workflow.start_activity(one, **T)
                dropped.cancel()
                await stop(workflow.uuid4(), workflow.now().isoformat())
        """, then="while 'parked' not in str(await client.get_workflow_handle(run).fetch_history()): await rest()", gives="migrate"),
    row("delayed_start", INPUT, "order.item", "order.missing", args=f"{ORDER}, start_delay=timedelta(days=1)", gives=FAILED),
]  # fmt: skip

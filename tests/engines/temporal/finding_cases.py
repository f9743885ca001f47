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
PASSED = """
async def reserve():
    await a(1)

@flow
class Flow:
    @workflow.run
    async def run(self):
        await reserve()
        await stop()
"""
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
USES_A_SIGNAL = """
@flow
class Flow:
    def __init__(self):
        self.count, self.goes = 0, False

    @workflow.run
    async def run(self):
        await workflow.wait_condition(lambda: self.goes)
        await a()
        await workflow.wait_condition(lambda: False)
        return LAST

    @workflow.signal
    def note(self, note: dict):
        self.count += 1

    @workflow.signal
    def go(self):
        self.goes = True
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
UNSTARTED = f"""
await client.get_workflow_handle(run).terminate()
await start(run, run, {ORDER})
"""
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

ROWS = [
    row("unchanged", source=STEPS, gives="migrate unchanged"),
    row(
        "reordered",
        source=STEPS,
        old="held = HOLD",
        new="""
            held = HOLD
            await b()
        """,
        gives="pin nondeterminism root-changed",
        says="the history has activity one",
    ),
    row(
        "renamed", source=STEPS, old="@flow", new="@workflow.defn(name='another')", gives="pin workflow-not-registered"
    ),
    row(
        "raises",
        source=STEPS,
        old="await b()",
        new="{}[SECRET]",
        gives="pin replay-failed root-changed",
        says="KeyError",
    ),
    # What the Replayer passes, in the order of the harm done.
    row(
        "undelivered_result",
        source=RESULT,
        old="price: int",
        new="""
            price: int
            tax: int
        """,
        later=ANSWER,
        gives="pin payload-schema-violation root-changed",
        says=".tax, of type int, is missing",
    ),
    row(
        "undelivered_signal_raises",
        source=SIGNAL,
        old="append(note)",
        new="append(note.missing)",
        later=NOTE,
        gives="pin replay-failed step-not-passed",
    ),
    row(
        "unstarted_input",
        source=INPUT,
        old="item: str",
        new="""
            item: str
            size: int
        """,
        args=ORDER,
        later=UNSTARTED,
        gives="pin payload-schema-violation root-changed",
    ),
    row(
        "unstarted_raises",
        source=INPUT,
        old="order.item",
        new="order.missing",
        args=ORDER,
        later=UNSTARTED,
        gives="pin replay-failed root-changed",
    ),
    row(
        "unstarted_renamed",
        source=INPUT,
        old="@flow",
        new="@workflow.defn(name='other')",
        args=ORDER,
        later=UNSTARTED,
        gives="pin workflow-not-registered",
    ),
    row(
        "undelivered_signal_type",
        source=SIGNAL,
        old="text: str",
        new="""
            text: str
            author: str
        """,
        later=NOTE,
        gives="pin message-lost payload-schema-violation step-not-passed",
    ),
    row(
        "undelivered_signal_handler",
        source=SIGNAL,
        old="def note(",
        new="def memo(",
        later=NOTE,
        gives="pin message-lost step-not-passed",
        says="signal note has no handler",
    ),
    row(
        "past_signal_type",
        source=SIGNAL,
        old="text: str",
        new="""
            text: str
            author: str
        """,
        then=NOTE,
        gives="pin message-lost payload-schema-violation step-not-passed",
    ),
    row(
        "past_signal_handler",
        source=SIGNAL,
        old="def note(",
        new="def memo(",
        then=NOTE,
        gives="pin message-lost step-not-passed",
    ),
    *(
        row(
            f"signal_that_is_{name}",
            source=USES_A_SIGNAL.replace("LAST", last),
            old="def note(",
            new="def memo(",
            then=f"{NOTE}\nawait signal(run, 'go')",
            gives="pin message-lost step-not-passed",
            with_source=with_source,
        )
        for name, last, with_source in (
            ("used_up", "1", "review payload-lossy step-not-passed"),
            ("read_ahead", "self.count", "pin message-lost step-not-passed"),
        )
    ),
    row(
        "signal_field_renamed",
        source=SIGNAL,
        old="copies",
        new="count",
        then=NOTE,
        gives="review payload-lossy step-not-passed",
    ),
    row(
        "returns_early",
        source=STEPS,
        old="await workflow.wait_condition(lambda: False)",
        new="return 0",
        gives="pin nondeterminism root-changed",
        says="shows the run waiting",
    ),
    row(
        "fails_early",
        source=STEPS,
        old="await workflow.wait_condition(lambda: False)",
        new="raise ApplicationError(SECRET)",
        gives="pin nondeterminism root-changed",
    ),
    row(
        "continues_early",
        source=STEPS,
        old="await workflow.wait_condition(lambda: False)",
        new="workflow.continue_as_new()",
        gives="pin nondeterminism root-changed",
    ),
    row("constant", source=STEPS, old="105", new="150", gives="review input-drift root-changed"),
    row(
        "extra_uuid",
        source=STEPS.replace("= HOLD", "= str(workflow.uuid4())"),
        old="held =",
        new="""
            workflow.uuid4()
            held =
        """,
        gives="review input-drift root-changed",
    ),
    row(
        "helper_feeds_later",
        source=STEPS,
        old="* 2",
        new="* 3",
        gives="review step-not-passed",
        with_source="review value-drift",
    ),
    row(
        "deprecated_early",
        source="""
            @flow
            class Flow:
                @workflow.run
                async def run(self):
                    rate = 1
                    await a()
                    rate = 1
                    await workflow.wait_condition(lambda: False)
                    return rate
        """,
        old="""
            await a()
            rate = 1
        """,
        new="""
            await a()
            workflow.deprecate_patch('rate')
            rate = 2
        """,
        gives="review root-changed",
    ),
    row(
        "pending_result_type",
        source=RESULT,
        old="price: int",
        new="""
            price: int
            tax: int
        """,
        gives="review root-changed",
    ),
    row("future_signal_handler", source=SIGNAL, old="def note(", new="def memo(", gives="review step-not-passed"),
    row("raises_ahead", source=STEPS, old="c(held, total)", new="c(held / 0)", gives="review root-changed"),
    row(
        "child_input",
        source=FAMILY,
        old=", 7,",
        new=", 8,",
        gives="review input-drift root-changed",
        with_source="migrate frontier",
    ),
    row(
        "activity_at_frontier",
        source=STEPS,
        old="await workflow.wait_condition(lambda: False)",
        new="""
            await c()
            await workflow.wait_condition(lambda: False)
        """,
        gives="review extra-command root-changed",
    ),
    row(
        "timer_at_frontier",
        source=STEPS,
        old="await workflow.wait_condition(lambda: False)",
        new="""
            await workflow.sleep(5)
            await workflow.wait_condition(lambda: False)
        """,
        gives="review extra-command root-changed",
    ),
    row(
        "local_at_frontier",
        source=STEPS,
        old="await workflow.wait_condition(lambda: False)",
        new="""
            await workflow.execute_local_activity(one, **T)
            await workflow.wait_condition(lambda: False)
        """,
        gives="review root-changed wedges-if-passed",
    ),
    # The worker's activities.
    row(
        "activity_gone",
        source=RESULT,
        old=("parked_NAME", "(quote,"),
        new=("parked_other", "('parked_NAME',"),
        gives="pin activity-not-registered root-changed",
    ),
    row(
        "activity_parameters",
        source=RESULT,
        old="item: str",
        new="item: str, region: str",
        gives="pin payload-schema-violation root-changed",
        with_source="pin payload-schema-violation",
        says="the open activity",
    ),
    row(
        "activity_elsewhere",
        source=STEPS.replace("await b()", "await workflow.execute_activity('elsewhere', task_queue='other', **T)"),
        gives="migrate unchanged",
    ),
    row(
        "payload_too_large",
        source=RESULT,
        old="await workflow.wait_condition(lambda: False)",
        new="await a('x' * 3_000_000)",
        later=ANSWER,
        gives="pin replay-failed root-changed step-not-passed",
        says="over the limit",
    ),
    # Harmless, or only doubtful.
    row(
        "query_changed",
        source=SIGNAL,
        old="return len(self.notes)",
        new="return -1",
        then=NOTE,
        gives="migrate unchanged",
    ),
    row(
        "unread_field_removed",
        source=INPUT,
        old="gift: bool = False",
        new="",
        args=ORDER,
        gives="review root-changed",
        with_source="migrate frontier",
    ),
    row(
        "timer_length",
        source=PATCHED.replace(WAIT, "await workflow.sleep(3600)"),
        old="3600",
        new="7200",
        gives="review root-changed",
        with_source="migrate frontier",
    ),
    row(
        "patch_passed",
        source=PATCHED,
        old="await a()",
        new="await (b() if workflow.patched('rush') else a())",
        gives="review root-changed",
        with_source="migrate frontier",
    ),
    row(
        "patch_not_reached",
        source=PATCHED,
        old="return rate",
        new="return rate + workflow.patched('rush')",
        gives="review root-changed",
    ),
    row(
        "business_failure",
        source=SIGNAL.replace("self.notes.append(note)", "raise ApplicationError(note.text)"),
        later=NOTE,
        gives="migrate unchanged",
    ),
    row("child_unchanged", source=FAMILY, gives="migrate unchanged"),
    row("child_changed", source=FAMILY, old="c(1)", new="c(2)", gives="review child-not-cleared"),
    row("update_unchanged", source=UPDATE, then=ADD, gives="migrate unchanged"),
    row("update_validator", source=UPDATE, old="> 50", new="> 5", then=ADD, gives="review step-not-passed"),
    row(
        "update_renamed",
        source=UPDATE,
        old=("def add(", "@add"),
        new=("def plus(", "@plus"),
        then=ADD,
        gives="pin nondeterminism step-not-passed",
    ),
    row(
        "prints",
        source=STEPS,
        old="await b()",
        new="""
            await b()
            print(SECRET)
            workflow.logger.error(SECRET)
        """,
        gives="migrate unchanged",
    ),
    row(
        "reaches_out",
        source=STEPS,
        old="await b()",
        new="""
            await b()
            with workflow.unsafe.sandbox_unrestricted():
                open('effect', 'w')
        """,
        gives="review effect-blocked root-changed",
    ),
    row(
        "broken_before",
        source="""
            @flow
            class Flow:
                @workflow.run
                async def run(self):
                    await (b() if workflow.unsafe.is_replaying() else a())
                    await stop()
                    return 1
        """,
        old="return 1",
        new="return 2",
        gives="pin nondeterminism root-changed",
        with_source="review already-broken root-changed",
    ),
    row(
        "every_command",
        source="""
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
        """,
        then="while 'parked' not in str(await client.get_workflow_handle(run).fetch_history()): await rest()",
        gives="migrate unchanged",
    ),
    row(
        "delayed_start",
        source=INPUT,
        old="order.item",
        new="order.missing",
        args=f"{ORDER}, start_delay=timedelta(days=1)",
        gives="pin replay-failed root-changed",
    ),
    row(
        "a_retry_runs_passed_code_again",
        above="from temporalio.common import RetryPolicy\n",
        source=PASSED,
        old="a(1)",
        new="a(2)",
        args="retry_policy=module.RetryPolicy()",
        gives="review step-not-passed input-drift",
        says="a retry policy or a cron schedule",
    ),
    row(
        "a_schedule_runs_passed_code_again",
        source=PASSED,
        old="a(1)",
        new="a(2)",
        args="cron_schedule='0 0 1 1 *'",
        gives="review step-not-passed",
        with_source="review step-not-passed input-drift",
        says="a retry policy or a cron schedule",
    ),
    row(
        "open_activity_takes_other_parameters",
        source=RESULT,
        old="(item: str)",
        new="(shop: str, item: str = '')",
        gives="review root-changed",
    ),
    row(
        "open_activity_takes_another_member",
        above="import enum\nclass Deck(enum.IntEnum):\n    LOW = enum.auto()\n    HIGH = enum.auto()\n",
        source=RESULT.replace("item: str", "deck: Deck").replace("SECRET", "Deck.HIGH"),
        old="HIGH = enum.auto()",
        new="MIDDLE = enum.auto()\nHIGH = enum.auto()",
        gives="review root-changed input-drift",
    ),
    row(
        "sent_signal_renamed",
        source="""
            @flow
            class Flow:
                @workflow.run
                async def run(self):
                    await workflow.get_external_workflow_handle("unchanged").signal("go")
                    await stop()
        """,
        old='"go"',
        new='"proceed"',
        gives="review root-changed input-drift",
        with_source="migrate frontier",
    ),
    row(
        "semaphore_widened",
        source="""
            @flow
            class Flow:
                @workflow.run
                async def run(self):
                    slots = asyncio.Semaphore(1)
                    async def book():
                        async with slots:
                            await stop()
                    await asyncio.gather(book(), book())
        """,
        old="Semaphore(1)",
        new="Semaphore(2)",
        gives="review extra-command root-changed",
    ),
]

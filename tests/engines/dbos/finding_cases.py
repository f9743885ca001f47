"""Changes to a parked DBOS run, and the verdict that each must get."""

import inspect

from dbos import DBOS

from tests.support.table import row

PRELUDE = """\
import asyncio, enum, os, socket, subprocess, threading
from dataclasses import dataclass, field
from dbos import DBOS
from pydantic import BaseModel
from kit import SECRET, a, a_async, b, b_async, c, echo, fail, stop, stop_async
"""


def module_of(name, source):
    source = source.replace("@flow", f"@DBOS.workflow(name={name!r})").replace("NAME", name)
    return PRELUDE + source


THREE = """
@flow
def main():
    a(SECRET)
    b(10)
    stop()
    return c()
"""
SWALLOWS = """
@flow
def main():
    try:
        a()
    except BaseException:
        pass
    stop()
"""
DATACLASS = """
@dataclass
class Order:
    item: str
    count: int = 1

@flow
def main(order: Order):
    stop()
    return a(order.item)
"""
MODEL = DATACLASS.replace("@dataclass\nclass Order", "class Order(BaseModel)")
ORDER = "module.Order(item='MARKER', count=3)"
RECEIVES = """
@dataclass
class Note:
    text: str

@flow
def main():
    stop()
    return a(DBOS.recv("note", 3600))
"""
WAITS = """
@flow
def main():
    note = DBOS.recv("note", 3600)
    a(note)
    DBOS.recv("done", 3600)
"""
FAMILY = """
@DBOS.workflow(name="NAME_child")
def child():
    b()
    stop()
    return c(1)

@flow
def main():
    return a(DBOS.start_workflow(child).get_result())
"""
NOTE = "DBOS.send(run, 'MARKER', 'note')"
TYPED_NOTE = "DBOS.send(run, module.Note('MARKER'), 'note')"
PIN, SCHEMA = "pin nondeterminism", "pin payload-schema-violation"

ROWS = [
    row("unchanged", THREE, gives="migrate unchanged"),
    row("reformatted", THREE, "b(10)", "b(\n 10,  # ten\n)\n    DBOS.logger.info('sent')", gives="migrate unchanged"),
    row("reordered", THREE, 'a(SECRET)\n    b(10)', 'b(10)\n    a(SECRET)', gives=PIN, says="has a where the code issues b"),
    row("inserted", THREE, "b(10)", "c()\n    b(10)", gives=PIN),
    row("removed", THREE, "b(10)\n    stop()\n    return c()", "return 0", gives=PIN, says="where the code ends"),
    row("renamed", THREE, "@flow", "@DBOS.workflow(name='another')", gives="pin workflow-not-registered"),
    row("mismatch_swallowed", SWALLOWS, "a()", "b()", gives=PIN),
    row("raises", THREE, "b(10)", "b({}[SECRET])", gives="pin replay-failed", says="KeyError"),
    row("required_parameter", THREE, "main()", "main(region)", gives="pin replay-failed", says="TypeError"),
    row("step_ahead", THREE, "c()", "c(1)", gives="review root-changed"),
    row("past_argument", THREE, "b(10)", "b(11)", gives="review root-changed", with_source="migrate frontier"),
    row("argument_drifts", THREE, "b(10)", "b(11)", "c()", "c(1)", gives="review", with_source="review input-drift"),
    row("opens_a_socket", THREE, "stop()", "socket.socket().bind(('127.0.0.1', 0))\n    stop()", gives="review effect-blocked", says="ERR_REPLAY_UNRECORDED"),
    row("starts_a_process", THREE, "stop()", "subprocess.run(['touch', 'effect'])\n    stop()", gives="review effect-blocked"),
    row("writes_a_file", THREE, "stop()", "open('effect', 'w')\n    stop()", gives="review effect-blocked"),
    row("step_on_a_thread", THREE, "stop()", "t = threading.Thread(target=c)\n    t.start()\n    t.join()\n    stop()", gives="review effect-blocked", says="the body of step c"),
    row("field_renamed", DATACLASS, "item", "sku", args=ORDER, gives=SCHEMA, says="without sku"),
    row("defaulted_field_renamed", DATACLASS, "count", "units", args=ORDER, gives="review payload-lossy"),
    row("factory_field", DATACLASS, "= 1", "= 1\n    tags: list = field(default_factory=list)", args=ORDER, gives=SCHEMA),
    row("class_renamed", DATACLASS, "Order", "Purchase", args=ORDER, gives=SCHEMA),
    row("model_field_type", MODEL, "count: int = 1", "count: str = ''", args=ORDER, gives=SCHEMA, says="count no longer fits"),
    row("model_field_added", MODEL, "= 1", "= 1\n    rush: bool = False", "order.item", "order.rush", args=ORDER, gives=SCHEMA),
    row("enum_value", """
        class Size(enum.Enum):
            BIG = 1

        @flow
        def main():
            size = echo(Size.BIG)
            stop(size)
        """, "= 1", "= 2", gives=SCHEMA, says="the result of echo"),
    row("exception_renamed", """
        class Declined(Exception): ...

        @DBOS.step(name="NAME_charge")
        def charge():
            raise Declined(SECRET)

        @flow
        def main():
            try:
                charge()
            except Exception:
                stop()
        """, "Declined", "Refused", gives=SCHEMA, says="the error of"),
    row("message_kept", RECEIVES, later=TYPED_NOTE, gives="migrate"),
    row("message_type", RECEIVES, "text: str", "body: str", later=TYPED_NOTE, gives=SCHEMA, says="a pending message"),
    row("topic_renamed", RECEIVES, '"note"', '"memo"', later=NOTE, gives="pin message-lost"),
    row("message_breaks", WAITS, "a(note)", "a(note.missing)", later=NOTE, gives="pin replay-failed"),
    row("message_refused", WAITS, "a(note)", "raise ValueError(note)", later=NOTE, gives="review root-changed"),
    row("wait_removed", WAITS, 'note = DBOS.recv("note", 3600)', "return", gives=PIN, says="shows the run waiting"),
    row("child_unchanged", FAMILY, gives="migrate"),
    row("child_changed", FAMILY, "c(1)", "c(2)", gives="review child-not-cleared"),
    row("result_for_a_step", """
        @DBOS.workflow(name="NAME_child")
        def child():
            return 1

        @flow
        def main():
            handle = DBOS.start_workflow(child)
            a()
            stop()
        """, "    a()", "    handle.get_result()", gives=PIN),
    row("boundary", """
        class Actions:
            def ship(self):
                return a(1)

        @flow
        def main(name):
            stop()
            return getattr(Actions(), name)()
        """, "a(1)", "a(2)", args="'ship'", gives="review unknown-boundary"),
    row("broken_before", """
        @flow
        def main():
            a() if hasattr(os.sys, "is_real_worker") else b()
            stop()
            c(1)
        """, "c(1)", "c(2)", gives=PIN, with_source="review already-broken"),
    row("patch_not_reached", THREE, "return c()", "return c(DBOS.patch('rush'))", gives="review root-changed"),
    row("patch_passed", THREE, "b(10)", "c() if DBOS.patch('rush') else b(10)", gives="review", with_source="migrate frontier"),
    row("module_state", """
        SEEN = []

        @flow
        def main():
            SEEN.append(1)
            a() if len(SEEN) == 1 or hasattr(os.sys, "is_real_worker") else b()
            stop()
        """, then="for n in range(5): start(f'{run}-{n}', module.main)", gives="migrate"),
    row("every_sync_command", """
        @DBOS.workflow(name="NAME_child")
        def child():
            DBOS.set_event("ready", SECRET)
            DBOS.write_stream("feed", 1)
            DBOS.close_stream("feed")
            return 1

        @flow
        def main():
            DBOS.sleep(0.01)
            DBOS.run_step({"name": "inline"}, lambda: 1)
            DBOS.send(DBOS.workflow_id, SECRET, "self")
            DBOS.recv("self")
            handle = DBOS.start_workflow(child)
            handle.get_result()
            DBOS.get_event(handle.workflow_id, "ready")
            list(DBOS.read_stream(handle.workflow_id, "feed"))
            DBOS.wait_first([handle])
            handle.get_status()
            DBOS.get_result(handle.workflow_id)
            DBOS.list_workflows(limit=1)
            child()
            DBOS.patch("kept")
            try:
                fail()
            except KeyError:
                stop()
        """, gives="migrate"),
    row("every_async_command", """
        @DBOS.workflow(name="NAME_child")
        async def child():
            await DBOS.set_event_async("ready", SECRET)
            return 1

        @flow
        async def main():
            await DBOS.sleep_async(0.01)
            await DBOS.run_step_async({"name": "inline"}, lambda: 1)
            await DBOS.send_async(DBOS.workflow_id, SECRET, "self")
            await DBOS.recv_async("self")
            handle = await DBOS.start_workflow_async(child)
            await handle.get_result()
            await DBOS.get_event_async(handle.workflow_id, "ready")
            await child()
            await DBOS.asyncio_wait([a_async(), b_async()])
            await DBOS.patch_async("kept")
            await asyncio.gather(a_async(), stop_async(), b_async())
        """, gives="migrate"),
    row("queues", """
        @DBOS.workflow(name="NAME_child")
        def child():
            stop()

        @flow
        def main():
            DBOS.enqueue_workflow("orders", a).get_result()
            DBOS.retrieve_queue("orders").enqueue(b).get_result()
            DBOS.enqueue_workflow("orders", child).get_result()
        """, gives="migrate"),
    row("queues_async", """
        @flow
        async def main():
            queue = await DBOS.retrieve_queue_async("orders")
            handles = [await queue.enqueue_async(a_async), await DBOS.enqueue_workflow_async("orders", b_async)]
            await stop_async([await each.get_result() for each in handles])
        """, gives="migrate"),
    row("unrecorded_read", """
        @flow
        def main():
            a()
            stop()
        """, "a()", "a()\n    DBOS.retrieve_queue('orders').limiter", gives="review effect-blocked"),
    row("asleep", """
        @flow
        def main():
            DBOS.sleep(3600)
            a()
        """, gives="migrate"),
]  # fmt: skip

if "durable_retries" in inspect.signature(DBOS.step).parameters:
    RETRIES = """
        @DBOS.step(name="NAME_step", retries_allowed=True, durable_retries=True, max_attempts=3, interval_seconds=0.01)
        def flaky():
            raise KeyError

        @flow
        def main():
            try:
                flaky()
            except Exception:
                a()
            stop()
        """
    ROWS += [
        row("durable_retries", RETRIES, gives="migrate"),
        row("fewer_attempts", RETRIES, "max_attempts=3", "max_attempts=2", gives=PIN),
    ]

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
TYPED_DICT = """
from typing import TypedDict

class Lot(TypedDict):
    origin: str

@DBOS.step(name="NAME draw")
def draw() -> Lot:
    return {"origin": SECRET}

@flow
def main():
    lot = draw()
    stop()
    return a(lot["origin"])
"""
MODEL = """
class Order(BaseModel):
    item: str
    count: int = 1

@flow
def main(order: Order):
    stop()
    return a(order.item)
"""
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

GAINING = """
from unittest.mock import Mock
web = Mock()
class Order(BaseModel):
    size: int = 1
@flow
def main(order: Order):
    if order.size:
        stop()
        a(order)
        return 2
    return 1
"""
FAILS, LOSSY = "pin payload-schema-violation step-not-passed", "review payload-lossy step-not-passed root-changed"
LACKS_IT = "review payload-lossy step-not-passed"
LABEL = "def NAME_label(order: Order): return order.NAME_"
LISTING = """@DBOS.step(name="NAME_all")
def NAME_all(order): return [getattr(order, each) for each in Order.model_fields]"""
AS_A_DICT = """import dataclasses
@DBOS.step(name="NAME_dict")
def NAME_dict(it):
    return dataclasses.is_dataclass(it) and {each.name: getattr(it, each.name) for each in dataclasses.fields(it)}"""
BY_START = """@DBOS.step(name="NAME_start")
def NAME_start(order): return getattr(order, "{}" + order.size * "", 0)"""
SHOWING = """@DBOS.step(name="NAME_show")
def show(order): return {}(order)
@DBOS.workflow(name="NAME_other")
def other(order): return show(order)"""


def gaining(name, reader, line="return 2", gives="migrate same-behaviour", step="a", **more):
    """A stored model gains an optional field. Unless other code is the `reader`, that line of the workflow is."""
    edits = ("size: int = 1", line), ("size: int = 1\nNAME_: int = 0", line if reader else "return order.NAME_")
    source = f"{GAINING}{reader}\n".replace("a(order)", f"{step}(order)")
    return row(name, source=source, old=edits[0], new=edits[1], args="module.Order()", gives=gives, **more)


ROWS = [
    row("unchanged", source=THREE, gives="migrate unchanged"),
    row(
        "reformatted",
        source=THREE,
        old="b(10)",
        new="""
            b(
                10,  # ten
            )
            DBOS.logger.info('sent')
        """,
        gives="migrate unchanged",
    ),
    row(
        "reordered",
        source=THREE,
        old="""
            a(SECRET)
            b(10)
        """,
        new="""
            b(10)
            a(SECRET)
        """,
        gives="pin nondeterminism root-changed",
        says="has a where the code issues b",
    ),
    row(
        "inserted",
        source=THREE,
        old="b(10)",
        new="""
            c()
            b(10)
        """,
        gives="pin nondeterminism root-changed",
    ),
    row(
        "removed",
        source=THREE,
        old="""
            b(10)
            stop()
            return c()
        """,
        new="return 0",
        gives="pin nondeterminism root-changed",
        says="where the code ends",
    ),
    row(
        "renamed", source=THREE, old="@flow", new="@DBOS.workflow(name='another')", gives="pin workflow-not-registered"
    ),
    row("mismatch_swallowed", source=SWALLOWS, old="a()", new="b()", gives="pin nondeterminism root-changed"),
    row(
        "raises",
        source=THREE,
        old="b(10)",
        new="b({}[SECRET])",
        gives="pin replay-failed root-changed",
        says="KeyError",
    ),
    row(
        "required_parameter",
        source=THREE,
        old="main()",
        new="main(region)",
        gives="pin replay-failed root-changed",
        says="TypeError",
    ),
    row("step_ahead", source=THREE, old="c()", new="c(1)", gives="review root-changed"),
    row(
        "past_argument",
        source=THREE,
        old="b(10)",
        new="b(11)",
        gives="review root-changed",
        with_source="migrate frontier",
    ),
    row(
        "argument_drifts",
        source=THREE,
        old=("b(10)", "c()"),
        new=("b(11)", "c(1)"),
        gives="review root-changed",
        with_source="review input-drift root-changed",
    ),
    row(
        "opens_a_socket",
        source=THREE,
        old="stop()",
        new="""
            socket.socket().bind(('127.0.0.1', 0))
            stop()
        """,
        gives="review effect-blocked root-changed",
        says="ERR_REPLAY_UNRECORDED",
    ),
    row(
        "starts_a_process",
        source=THREE,
        old="stop()",
        new="""
            subprocess.run(['touch', 'effect'])
            stop()
        """,
        gives="review effect-blocked root-changed",
    ),
    row(
        "writes_a_file",
        source=THREE,
        old="stop()",
        new="""
            open('effect', 'w')
            stop()
        """,
        gives="review effect-blocked root-changed",
    ),
    row(
        "step_on_a_thread",
        source=THREE,
        old="stop()",
        new="""
            t = threading.Thread(target=c)
            t.start()
            t.join()
            stop()
        """,
        gives="review effect-blocked root-changed",
        says="the body of step c",
    ),
    row(
        "field_renamed",
        source=DATACLASS,
        old="item",
        new="sku",
        args=ORDER,
        gives="pin payload-schema-violation root-changed step-not-passed",
        says="without sku",
    ),
    row(
        "typed_key_renamed",
        source=TYPED_DICT,
        old="origin",
        new="country",
        gives="pin payload-schema-violation root-changed step-not-passed",
        says="is a Lot without country",
    ),
    row(
        "typed_key_that_may_be_missing",
        source=TYPED_DICT.replace('lot["origin"]', 'lot.get("origin")'),
        old="origin",
        new="country",
        gives="review root-changed step-not-passed",
    ),
    row(
        "defaulted_field_renamed",
        source=DATACLASS,
        old="count",
        new="units",
        args=ORDER,
        gives="review payload-lossy step-not-passed",
    ),
    row(
        "factory_field",
        source=DATACLASS,
        old="= 1",
        new="""
            = 1
            tags: list = field(default_factory=list)
        """,
        args=ORDER,
        gives="review payload-lossy step-not-passed",
    ),
    gaining("a_field_that_only_a_route_reads", "@web.post('/')\ndef NAME_route(order: Order): return order.NAME_"),
    gaining("a_field_read_of_a_new_instance", "def submit(body):\n    order = Order(**body)\n    return order.NAME_"),
    gaining("a_field_that_an_unused_helper_reads", LABEL),
    gaining("a_field_that_a_step_reads", f"{LABEL}\n{SHOWING.format('NAME_label')}", gives=FAILS, with_source=LACKS_IT),
    gaining(
        "a_field_that_a_table_leads_to",
        f"{LABEL}\nWAYS = [NAME_label]\n{SHOWING.format('WAYS[0]')}",
        gives=FAILS,
        with_source=LACKS_IT,
    ),
    gaining("a_field_that_a_step_lists", LISTING, step="NAME_all", gives=LACKS_IT),
    gaining("a_field_and_a_list_of_a_dataclasss", AS_A_DICT, step="NAME_dict"),
    gaining("a_field_and_a_name_with_another_start", BY_START.format("on_"), step="NAME_start"),
    gaining("a_field_and_a_name_with_its_start", BY_START.format("a_field_"), step="NAME_start", gives=LACKS_IT),
    gaining(
        "a_field_read_of_a_result",
        f"{LABEL}\ndef NAME_route(handle): return NAME_label(handle.get_result())",
        gives=FAILS,
        with_source=LACKS_IT,
    ),
    gaining("a_field_read_ahead", "", "return 2", gives=f"{FAILS} root-changed"),
    gaining("a_field_read_on_another_branch", "", "return 1", gives=f"{FAILS} root-changed", with_source=LOSSY),
    row(
        "class_renamed",
        source=DATACLASS,
        old="Order",
        new="Purchase",
        args=ORDER,
        gives="pin payload-schema-violation replay-failed",
    ),
    row(
        "model_field_type",
        source=MODEL,
        old="count: int = 1",
        new="count: str = ''",
        args=ORDER,
        gives="pin payload-schema-violation step-not-passed",
        says="count no longer fits",
    ),
    row(
        "model_field_added",
        source=MODEL,
        old=("= 1", "order.item"),
        new=(
            """
            = 1
            rush: bool = False
        """,
            "order.rush",
        ),
        args=ORDER,
        gives="pin payload-schema-violation root-changed step-not-passed",
    ),
    row(
        "enum_value",
        source="""
            class Size(enum.Enum):
                BIG = 1

            @flow
            def main():
                size = echo(Size.BIG)
                stop(size)
        """,
        old="= 1",
        new="= 2",
        gives="pin payload-schema-violation replay-failed root-changed wiring-changed",
        with_source="pin payload-schema-violation replay-failed root-changed input-drift",
        says="the result of echo",
    ),
    row(
        "exception_renamed",
        source="""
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
        """,
        old="Declined",
        new="Refused",
        gives="pin payload-schema-violation",
        says="the error of",
    ),
    row("message_kept", source=RECEIVES, later=TYPED_NOTE, gives="migrate unchanged"),
    row(
        "message_type",
        source=RECEIVES,
        old="text: str",
        new="body: str",
        later=TYPED_NOTE,
        gives="pin payload-schema-violation payload-unchecked wiring-changed",
        says="a pending message",
    ),
    row(
        "topic_renamed", source=RECEIVES, old='"note"', new='"memo"', later=NOTE, gives="pin message-lost root-changed"
    ),
    row(
        "message_breaks",
        source=WAITS,
        old="a(note)",
        new="a(note.missing)",
        later=NOTE,
        gives="pin replay-failed root-changed",
    ),
    row(
        "message_refused",
        source=WAITS,
        old="a(note)",
        new="raise ValueError(note)",
        later=NOTE,
        gives="review root-changed",
    ),
    row(
        "wait_removed",
        source=WAITS,
        old='note = DBOS.recv("note", 3600)',
        new="return",
        gives="pin nondeterminism root-changed",
        says="shows the run waiting",
    ),
    row("child_unchanged", source=FAMILY, gives="migrate unchanged"),
    row("child_changed", source=FAMILY, old="c(1)", new="c(2)", gives="review child-not-cleared"),
    row(
        "result_for_a_step",
        source="""
            @DBOS.workflow(name="NAME_child")
            def child():
                return 1

            @flow
            def main():
                handle = DBOS.start_workflow(child)
                a()
                stop()
        """,
        old="    a()",
        new="    handle.get_result()",
        gives="pin nondeterminism root-changed",
    ),
    row(
        "boundary",
        source="""
            class Actions:
                def ship(self):
                    return a(1)

            @flow
            def main(name):
                stop()
                return getattr(Actions(), name)()
        """,
        old="a(1)",
        new="a(2)",
        args="'ship'",
        gives="review unknown-boundary",
    ),
    row(
        "broken_before",
        source="""
            @flow
            def main():
                a() if hasattr(os.sys, "is_real_worker") else b()
                stop()
                c(1)
        """,
        old="c(1)",
        new="c(2)",
        gives="pin nondeterminism root-changed",
        with_source="review already-broken root-changed",
    ),
    row(
        "patch_not_reached",
        source=THREE,
        old="return c()",
        new="return c(DBOS.patch('rush'))",
        gives="review root-changed",
    ),
    row(
        "patch_passed",
        source=THREE,
        old="b(10)",
        new="c() if DBOS.patch('rush') else b(10)",
        gives="review root-changed",
        with_source="migrate frontier",
    ),
    row(
        "module_state",
        source="""
            SEEN = []

            @flow
            def main():
                SEEN.append(1)
                a() if len(SEEN) == 1 or hasattr(os.sys, "is_real_worker") else b()
                stop()
        """,
        then="for n in range(5): start(f'{run}-{n}', module.main)",
        gives="migrate unchanged",
    ),
    row(
        "every_sync_command",
        source="""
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
        """,
        gives="migrate unchanged",
    ),
    row(
        "every_async_command",
        source="""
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
        """,
        gives="migrate unchanged",
    ),
    row(
        "queues",
        source="""
            @DBOS.workflow(name="NAME_child")
            def child():
                stop()

            @flow
            def main():
                DBOS.enqueue_workflow("orders", a).get_result()
                DBOS.retrieve_queue("orders").enqueue(b).get_result()
                DBOS.enqueue_workflow("orders", child).get_result()
        """,
        gives="migrate unchanged",
    ),
    row(
        "queues_async",
        source="""
            @flow
            async def main():
                queue = await DBOS.retrieve_queue_async("orders")
                handles = [await queue.enqueue_async(a_async), await DBOS.enqueue_workflow_async("orders", b_async)]
                await stop_async([await each.get_result() for each in handles])
        """,
        gives="migrate unchanged",
    ),
    row(
        "unrecorded_read",
        source="""
            @flow
            def main():
                a()
                stop()
        """,
        old="a()",
        new="""
            a()
            DBOS.retrieve_queue('orders').limiter
        """,
        gives="review effect-blocked root-changed",
    ),
    row(
        "asleep",
        source="""
            @flow
            def main():
                DBOS.sleep(3600)
                a()
        """,
        gives="migrate unchanged",
    ),
]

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
        row("durable_retries", source=RETRIES, gives="migrate unchanged"),
        row(
            "fewer_attempts",
            source=RETRIES,
            old="max_attempts=3",
            new="max_attempts=2",
            gives="pin nondeterminism root-changed",
            with_source="pin nondeterminism root-changed input-drift",
        ),
    ]

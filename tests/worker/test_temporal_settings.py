"""What real Temporal workers serve, and how they are set up."""

import os
import socket
import threading

import pytest

from tests.support.project import edited
from tests.support.workers import TEMPORAL, has, outcome, temporal_shop

W = "worker.py"
CALLS = """
    from temporalio import runtime
    runtime.Runtime(telemetry=runtime.TelemetryConfig(metrics=runtime.PrometheusConfig(bind_address="127.0.0.1:1")))
    action = ScheduleActionStartWorkflow("Order", "nightly", id="nightly", task_queue="orders")
    await client.create_schedule("nightly", Schedule(action=action, spec=ScheduleSpec()))
    await client.start_workflow("Order", "first", id="first", task_queue="orders")
    await client.service_client.check_health()
"""
APART = (
    *(W, '("hold", "ship")', '("hold",)', "shipping.py", None),
    edited(TEMPORAL[W], '("hold", "ship")', '("ship",)', "workflows=[app.Order], ", ""),
)


def test_an_activity_and_an_option_of_the_worker(on_temporal):
    result = on_temporal.judge(
        W, ', "ship")', ",)", W, "activities=act", "disable_payload_error_limit=True, activities=act"
    )
    assert has(result, "review", "breaks-ahead: activity ship is not registered")
    assert has(result, "review", "the worker's disable_payload_error_limit changed")


def test_another_namespace_and_a_worker_that_is_never_run(on_temporal):
    other = "await Worker(client, task_queue='b', workflows=[app.Order]).run()"
    result = on_temporal.judge(W, '"NAMESPACE"]', '"NAMESPACE"].upper()', W, "await worker.run()", other)
    assert has(result, "pin", "namespace is no longer the run's") and has(result, "pin", "serves queue orders")


def test_tuning_a_second_worker_and_calls_to_the_server_are_harmless(on_temporal):
    second = "await asyncio.sleep(2)\n        await Worker(client, task_queue='mail', activities=activities[1:]).run()"
    result = on_temporal.judge(
        *(W, "pass  # before", CALLS, W, "activities=act", "max_concurrent_activities=7, identity='w', activities=act"),
        *(W, "await worker.run()", f"async with worker:\n        {second}"),
        more=["--python", os.environ["TEST_OLDEST_PYTHON"]],
    )
    assert outcome(result) == ("migrate", []) and list(result.runs) == ["waiting"] and not result.json["schedules"]
    assert result.json["workers"] == [
        {"queue": "orders", "workflows": ["Order"], "activities": ["hold", "ship"]},
        {"queue": "mail", "workflows": [], "activities": ["ship"]},
    ]


def test_activities_in_a_process_of_their_own(on_temporal):
    flags = "--worker", on_temporal.command, "--worker", on_temporal.command.replace(W, "shipping.py")
    edits = "shipping.py", '("ship",)', '("hold",)', "shipping.py", '"NAMESPACE"]', '"NAMESPACE"].upper()'
    result = on_temporal.judge(*edits, both=APART, flags=flags)
    assert has(result, "review", "activity ship is not registered") and len(result.json["workers"]) == 2
    assert has(result, "review", "the orders worker's namespace changed")


def test_an_edit_behind_a_lookup_that_another_thread_was_refused(on_temporal):
    lookup = "try:\n        await asyncio.open_connection('flags.invalid', 80)\n"
    lookup += "        app.X = 1\n    except OSError: ..."
    assert has(on_temporal.judge(W, "X = 1", "X = 2", both=(W, "pass  # before", lookup)), "review", "did not run it")


def test_a_queue_that_no_command_serves_is_not_cleared(on_temporal):
    flags = "--worker", on_temporal.command.replace("orders", "mail")
    assert has(on_temporal.judge(flags=flags), "review", "no worker that the check started takes Order")


def test_each_build_runs_the_command_in_its_own_pyproject(on_temporal):
    table = "pyproject.toml", None, f"[tool.upgrade-check]\nworker = '{on_temporal.command}'\n"
    result = on_temporal.judge("pyproject.toml", "orders", "orders-v2", both=table, flags=[])
    assert has(result, "pin", "queue-not-served")


def test_workflows_in_the_script_itself(on_temporal):
    script = W, "import app\n", f"{TEMPORAL['app.py']}\nLIMIT = 1\napp = sys.modules[__name__]\n", "app.py", None, ""
    uses_it = W, "self.is_approved)", "self.is_approved and LIMIT)"
    assert has(on_temporal.judge(W, "LIMIT = 1", "LIMIT = 0", both=(*script, *uses_it)), "review", "")
    behind = (
        W,
        "hold, item, start_to_close_timeout=timedelta(seconds=60",
        "hold, item, start_to_close_timeout=timedelta(seconds=9",
    )
    assert outcome(on_temporal.judge(*behind, both=(*script, *uses_it))) == ("migrate", [])


SEALED = """
import asyncio, dataclasses, os
from temporalio.api.common.v1 import Payload
from temporalio.converter import DataConverter, PayloadCodec

class Sealed(PayloadCodec):
    async def _key(self):
        reader, writer = await asyncio.open_connection("localhost", PORT)
        key = await reader.read()
        writer.close()
        return key

    async def encode(self, payloads):
        key = await self._key()
        return [Payload(metadata={"encoding": b"sealed"}, data=key + each.SerializeToString()) for each in payloads]

    async def decode(self, payloads):
        key = await self._key()
        return [Payload.FromString(each.data.removeprefix(key)) for each in payloads]

CONVERTER = dataclasses.replace(DataConverter.default, payload_codec=Sealed())
"""


@pytest.fixture(scope="module")
def sealed(tmp_path_factory, temporal):
    """A shop whose codec asks a key service, and that service's address."""

    def serve():
        while True:
            with server.accept()[0] as caller:
                caller.sendall(b"key")

    server = socket.create_server(("127.0.0.1", 0))
    threading.Thread(target=serve, daemon=True).start()
    port = server.getsockname()[1]
    files = {
        "sealed.py": SEALED.replace("PORT", str(port)),
        "app.py": f"{TEMPORAL['app.py']}\nwith workflow.unsafe.imports_passed_through():\n    import sealed\n"
        "CLIENT = {'data_converter': sealed.CONVERTER}\n",
        W: edited(TEMPORAL[W], '"NAMESPACE"]', '"NAMESPACE"], data_converter=app.sealed.CONVERTER'),
    }
    return temporal_shop(tmp_path_factory.mktemp("sealed"), temporal, files), f"localhost:{port}"


def test_a_codec_that_is_refused_is_no_pin(sealed):
    shop, address = sealed
    assert shop.judge().is_refusal(f"at sealed.py:7. If it needs that, add --allow-connect 127.0.0.1:{address[10:]}")
    assert outcome(shop.judge(more=["--allow-connect", address])) == ("migrate", [])


def test_a_codec_that_is_switched_off_is_not_the_checks_fault(sealed):
    shop, address = sealed
    result = shop.judge("sealed.py", "=Sealed()", "=None", more=["--allow-connect", address])
    assert has(result, "pin", "history-undecodable") and "lacks" not in result.out


def test_a_module_that_lacks_the_workers_converter_is_never_green(on_temporal):
    both = W, '"NAMESPACE"]', '"NAMESPACE"], data_converter=make_converter()'
    result = on_temporal.judge(both=both, flags=["--app", "app"])
    assert has(result, "review", "the check lacks the worker's data_converter, which worker.py:7 gives")


@pytest.mark.parametrize("host", ["localhost", "127.0.0.2", "[::1]"])
def test_the_engines_address_is_never_allowed(on_temporal, host):
    port = on_temporal.where[1].rpartition(":")[2]
    assert on_temporal.judge(more=["--allow-connect", f"{host}:{port}"]).is_refusal("the engine's own address")


def test_an_open_activity_keeps_its_options(tmp_path, temporal):
    options = (
        "heartbeat_timeout=timedelta(seconds=5), schedule_to_close_timeout=timedelta(days=1),"
        "retry_policy=__import__('temporalio.common').common.RetryPolicy(maximum_attempts=2),"
    )
    beating = edited(TEMPORAL["app.py"], "(hold, item,", f"('elsewhere', task_queue='b', {options}")
    result = temporal_shop(tmp_path, temporal, TEMPORAL | {"app.py": beating}).judge("app.py", options, "")
    for each in ("shorter heartbeat_timeout", "shorter schedule_to_close_timeout", "stricter retry policy"):
        assert has(result, "review", f"breaks-ahead: the open activity elsewhere keeps a {each}")

"""Each option that decides whether a DBOS run is taken up and may go on, set against a real run's record."""

import os

import pytest

from tests.support.workers import dbos_shop, has, outcome

W, A = "worker.py", "app.py"
SERIALIZER = """
from dbos._serialization import DefaultSerializer
class Own(DefaultSerializer):
    def serialize(self, data):
        return super().serialize(str(data))
def main():"""
LOST = {
    "name": ((W, '"shop"', '"store"'), "pin", "queue-not-served: the application's name"),
    "executor": ((W, '"v1"', '"blue"'), "pin", "queue-not-served: the worker's executor_id"),
    "partitioned": ((W, "concurrency=5", "partition_concurrency=5"), "pin", "queue orders is partitioned"),
    "not listened to": ((W, "pass  # before", "DBOS.listen_queues(sys.argv[1:])"), "pin", "serves queue orders"),
    "recovery limit": ((A, "workflow()", "workflow(max_recovery_attempts=0)"), "pin", "max_recovery_attempts"),
    "role": ((A, "def order", "@DBOS.required_roles(['clerk'])\ndef order"), "pin", "required_roles"),
    "role ahead": (
        (A, "def ship", "@DBOS.required_roles(['clerk'])\ndef ship"),
        "review",
        "breaks-ahead: ship has required_roles",
    ),
    "serializer": (
        (W, "def main():", SERIALIZER, W, '"name"', '"serializer": Own(), "name"'),
        "review",
        "wiring-changed: the worker's serializer changed",
    ),
    "an option from the future": ((W, '"name"', '"novel": 1, "name"'), "review", "the worker's novel changed"),
    "start-up cancels what it finds": (
        (W, "pass  # after", "for each in DBOS.list_workflows(): DBOS.cancel_workflow(each.workflow_id)"),
        "review",
        "a call to the engine",
    ),
    "a library's state": ((W, "pass  # before", "os.environ['TZ'] = 'Asia/Tokyo'"), "review", "TZ"),
}


@pytest.mark.parametrize(("edits", "verdict", "words"), LOST.values(), ids=LOST)
def test_a_setting_that_matters(on_dbos, edits, verdict, words):
    result = on_dbos.judge(*edits)
    assert has(result, verdict, words) and (result.runs["waiting"].get("risk") != "behaviour" or words == "TZ")


def test_settings_that_do_not(on_dbos):
    edits = W, '"WARNING"', '"ERROR", "sys_db_pool_size": 3', W, "=5)", "=2); DBOS.register_queue('mail')"
    unlike_production = W, '"v1"', "__import__('socket').gethostname()"
    assert outcome(on_dbos.judge(*edits, both=unlike_production)) == ("migrate", [])


def test_any_process_that_may_take_the_run_is_compared(on_dbos):
    second = (
        "other.py",
        None,
        "import app, worker\nworker.rates.load = lambda: app.RATES.update(fee=1)\nworker.main()\n",
    )
    flags = "--worker", "python worker.py", "--worker", "python other.py"
    assert has(on_dbos.judge("other.py", "fee=1", "fee=2", both=second, flags=flags), "review", "RATES")


def test_a_first_patch_on_dbos_2_needs_its_flag(tmp_path):
    python = os.environ["TEST_OLDEST_PYTHON"]
    shop, patch = (
        dbos_shop(tmp_path, python=python),
        (A, "    hold(item)", "    DBOS.patch('twice')\n    hold(item)"),
    )
    words, enabled = "needs enable_patching", (W, '"name"', '"enable_patching": True, "name"')
    for flags, verdict in ((None, "pin"), (["--app", "app"], "review")):
        assert has(shop.judge(*patch, flags=flags, more=["--python", python]), verdict, words)
    assert words not in str(outcome(shop.judge(*patch, both=enabled, more=["--python", python])))

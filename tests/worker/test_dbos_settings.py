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
# Each edit, with the words of its finding. Those of one table share a candidate, since a check takes seconds.
LOSE_THE_RUN = {
    (W, '"shop"', '"store"'): "queue-not-served: the application's name",
    (W, '"v1"', '"blue"'): "queue-not-served: the worker's executor_id",
    (W, "concurrency=5", "partition_concurrency=5"): "queue-not-served: queue orders is partitioned",
    (W, "pass  # before", "DBOS.listen_queues(sys.argv[1:])"): "queue-not-served: no worker of the candidate serves",
    (A, "workflow()", "workflow(max_recovery_attempts=0)"): "replay-failed: the run has used up max_recovery_attempts",
    (A, "def order", "@DBOS.required_roles(['clerk'])\ndef order"): "replay-failed: the run has none of the workflow's",
}
MAY_LOSE_IT = {
    (A, "def ship", "@DBOS.required_roles(['clerk'])\ndef ship"): "breaks-ahead: ship has required_roles",
    (W, "def main():", SERIALIZER, W, '"name"', '"serializer": Own(), "name"'): "the worker's serializer changed",
    (W, '"name"', '"novel": 1, "name"'): "the worker's novel changed",
    (W, "pass  # before", "os.environ['TZ'] = 'Asia/Tokyo'"): "TZ",
    (W, "pass  # after", "for each in DBOS.list_workflows(): DBOS.cancel_workflow(each)"): "a call to the engine",
    (W, "threading.Event().wait()", "pass"): "the worker's return after start-up changed",
}


@pytest.mark.parametrize(("table", "verdict"), [(LOSE_THE_RUN, "pin"), (MAY_LOSE_IT, "review")], ids=["pin", "review"])
def test_each_setting_that_matters_is_named(on_dbos, table, verdict):
    result = on_dbos.judge(*(part for edit in table for part in edit))
    assert all(has(result, verdict, words) for words in table.values())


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

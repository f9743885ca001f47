"""What the source says of a build's workers, and what the rules make of a change to that."""

import pytest

from structure.comparison.files import FileChanges
from structure.comparison.pairing import ManifestPair
from structure.program import Program
from structure.source.folders import Folder
from tests.structure.trees import write_tree
from tests.support.project import edited
from upgrade_check.model.app import Loaded
from upgrade_check.model.observation import Observation
from upgrade_check.model.wiring import StartUp
from upgrade_check.rules.findings.missing_ahead import missing_ahead
from upgrade_check.rules.findings.queue_not_served import Serving
from upgrade_check.rules.wiring.not_run import NotRun
from upgrade_check.rules.wiring.start_up import StartUpChanges

TEMPORAL = """
#: flows.py
@TEMPORAL@
from temporalio.common import SearchAttributeKey
KNOWN = SearchAttributeKey.for_keyword("Known")
HEAVY = {"task_queue": "heavy"}
@activity.defn
async def ship(): ...
@activity.defn
async def render(): ...
@activity.defn
async def note(): ...
@workflow.defn
class Refund:
    @workflow.run
    async def run(self): ...
@workflow.defn
class Order:
    @workflow.run
    async def run(self):
        workflow.upsert_search_attributes([SearchAttributeKey.for_int("Size").value_set(1)])
        await workflow.execute_activity(ship)
        await workflow.execute_activity(render, **HEAVY)
        await workflow.execute_child_workflow(Refund.run)
        return 1
ALL = [Order, Refund]
#: settings.py
import os
QUEUE = "orders"
class Settings:
    queue: str = os.getenv("QUEUE", "orders")
    size: int = 1
settings = Settings()
#: deploy.yaml
task_queue: orders
#: worker.py
from temporalio.worker import Worker
import flows
from flows import Order, Refund, note, render, ship
from settings import QUEUE, settings
def make(client, queue, workflows):
    return None
def main(client):
    Worker(client, task_queue=QUEUE, workflows=flows.ALL, activities=[ship])
    Worker(client, task_queue="heavy", activities=[render])
"""
DBOS = """
#: flows.py
@DBOS@
import dbos
MAIL = dbos.Queue("mail")
@DBOS.workflow()
def send(): ...
@DBOS.workflow(name="Order")
def order():
    MAIL.enqueue(send)
#: main.py
@DBOS@
import flows
if __name__ == "__main__":
    pass
    DBOS.launch()
"""
FIRST = "Worker(client, task_queue=QUEUE, workflows=flows.ALL, activities=[ship])"
SETTINGS = edited(TEMPORAL, "task_queue=QUEUE", "task_queue=settings.queue")
FACTORY = edited(
    TEMPORAL,
    *("return None", "return Worker(client, task_queue=queue, workflows=workflows)"),
    *(FIRST, "make(client, QUEUE, [Order]), make(client, 'refunds', [Refund])"),
)
LOOP = edited(TEMPORAL, FIRST, f"for each in ('orders', 'rush'): {FIRST.replace('QUEUE', 'each')}")
ARGPARSE = edited(
    TEMPORAL,
    FIRST,
    f"p = Parser()\n    p.add_argument('-q', default='orders')\n    {FIRST.replace('QUEUE', 'p.parse().q')}",
)
CACHED = edited(
    TEMPORAL,
    *("task_queue=QUEUE", "task_queue=get().queue"),
    *(
        "def make(",
        "class S:\n    def __init__(self): self.queue = env('Q', 'orders')\n@cache\ndef get(): return S()\ndef make(",
    ),
)
GUARDED = edited(TEMPORAL, FIRST, f"if ON: {FIRST}", "def make(", "ON = True\ndef make(")
LISTENING = edited(DBOS, "pass", "DBOS.listen_queues(['orders', flows.MAIL])")
PIN, UNLISTED, UNSURE = "queue-not-served", "workflow-not-registered", "wiring-changed"
RUNS = {
    "queue renamed": (TEMPORAL, 'QUEUE = "orders"', 'QUEUE = "orders-v2"', PIN),
    "old queue kept": (TEMPORAL, FIRST, f"{FIRST}, {FIRST.replace('QUEUE', repr('orders-v2'))}", None),
    "queue spelled out": (TEMPORAL, "task_queue=QUEUE", "task_queue='orders'", None),
    "options in a dict": (TEMPORAL, "task_queue=QUEUE", "**dict(task_queue='other')", PIN),
    "queue from now on computed": (TEMPORAL, "task_queue=QUEUE", "task_queue=settings.queue", UNSURE),
    "off the list": (TEMPORAL, "[Order, Refund]", "[Refund]", UNLISTED),
    "list built in steps": (TEMPORAL, "[Order, Refund]", "[Order]\nif ON: ALL.append(Refund)", None),
    "list found at run time": (TEMPORAL, "flows.ALL", "client.discover()", UNSURE),
    "moved to another worker": (
        FACTORY,
        "[Order]), make(client, 'refunds', [",
        "[]), make(client, 'x', [Order, ",
        UNLISTED,
    ),
    "factory called again": (FACTORY, "[Refund])", "[Refund]), make(client, 'more', [Order])", None),
    "loop loses a queue": (LOOP, "('orders', 'rush')", "('rush',)", PIN),
    "setting's default changed": (SETTINGS, '"QUEUE", "orders"', '"QUEUE", "other"', UNSURE),
    "another setting changed": (SETTINGS, "int = 1", "int = 2", None),
    "settings file changed": (SETTINGS, "task_queue: orders", "task_queue: orders-v2", UNSURE),
    "off the list of a computed queue": (SETTINGS, "[Order, Refund]", "[Refund]", UNLISTED),
    "lists added": (TEMPORAL, "flows.ALL", "[Refund] + []", UNLISTED),
    "old queue kept in a comprehension": (
        TEMPORAL,
        FIRST,
        f"[{FIRST.replace('QUEUE', 'q')} for q in ('new', QUEUE)]",
        None,
    ),
    "option's default changed": (ARGPARSE, "default='orders'", "default='other'", UNSURE),
    "cached setting changed": (CACHED, "'Q', 'orders'", "'Q', 'other'", UNSURE),
    "switched off": (GUARDED, "ON = True", "ON = False", UNSURE),
    "beside a switch": (GUARDED, "int = 1", "int = 2", None),
    "no longer started": (edited(TEMPORAL, "def main(", "run = lambda: serve(1)\ndef serve("), "serve(1)", "1", UNSURE),
    "list under a switch": (
        edited(TEMPORAL, "[Order, Refund]", "[Order] if ON else []\nON = True"),
        "True",
        "False",
        UNSURE,
    ),
    "removed from the list": (TEMPORAL, "[Order, Refund]", "[Order, Refund]\nALL.remove(Order)", UNSURE),
    "listens to a longer list": (LISTENING, "flows.MAIL])", "flows.MAIL] + ['sms'])", None),
    "begins to listen": (DBOS, "pass", "DBOS.listen_queues(['mail'])", PIN),
    "may listen": (DBOS, "pass", "if flows.X: DBOS.listen_queues(['mail'])", UNSURE),
    "stops listening": (LISTENING, "'orders', ", "", PIN),
    "listens to more": (LISTENING, "'orders', ", "'orders', 'more', ", None),
    "another process listens": (
        DBOS,
        "#: main.py",
        "#: web.py\n@DBOS@\nDBOS.listen_queues([])\nDBOS.launch()\n#: main.py",
        None,
    ),
    "declaration removed": (edited(DBOS, "MAIL =", "dbos.Queue('orders')\nMAIL ="), "dbos.Queue('orders')", "", PIN),
}
NEW_CALL = "await workflow.execute_activity({})\n        return 1"
AHEAD = {
    "new and unlisted": (TEMPORAL, "return 1", NEW_CALL.format("note"), "activity note is not registered"),
    "misspelt": (TEMPORAL, "return 1", NEW_CALL.format("'shipp'"), "activity shipp is not registered"),
    "another team's": (TEMPORAL, "return 1", NEW_CALL.format("'bill', task_queue='billing'"), None),
    "dropped": (TEMPORAL, "activities=[ship]", "activities=[]", "activity ship is not registered"),
    "moved to another queue": (
        TEMPORAL,
        '[ship])\n    Worker(client, task_queue="heavy", activities=[',
        '[])\n    Worker(client, task_queue="heavy", activities=[ship, ',
        "activity ship is not registered",
    ),
    "a value is no attribute": (
        TEMPORAL,
        "return 1",
        "workflow.upsert_search_attributes([KNOWN.value_set('gold')])",
        None,
    ),
    "its queue renamed": (TEMPORAL, 'task_queue="heavy"', 'task_queue="large"', "render goes to queue heavy"),
    "child unlisted": (TEMPORAL, "[Order, Refund]", "[Order]", "child workflow Refund is no longer"),
    "unknown attribute": (TEMPORAL, '"Size"', '"Weight"', "search attribute Weight is not known"),
    "attribute in a dict": (
        TEMPORAL,
        "return 1",
        "workflow.upsert_search_attributes({'Tier': [1]})",
        "Tier is not known",
    ),
    "known attribute": (TEMPORAL, '"Size"', '"Known"', None),
    "enqueued where none listens": (LISTENING, ", flows.MAIL", "", "send goes to queue mail"),
}


def serving(folder, source, old, new, before=None, after=None):
    programs = [
        Program(Folder(write_tree(folder / str(n), each))) for n, each in enumerate((source, edited(source, old, new)))
    ]
    manifests = ManifestPair(*(each.manifest for each in programs))
    plain = Loaded(manifests.new.workflows[0].engine, [], None)
    files = FileChanges(*(each.inventory for each in programs))
    return manifests, Serving(manifests, files, (before or plain, after or plain))


@pytest.mark.parametrize(("source", "old", "new", "kind"), RUNS.values(), ids=RUNS)
def test_a_run_on_queue_orders(tmp_path, source, old, new, kind):
    """What source does not spell out is left to the rule about start-up code that was not run."""
    manifests, rule = serving(tmp_path, source, old, new)
    found = [each.kind for each in rule.findings(Observation(workflow_name="Order", queue="orders"))]
    if kind == UNSURE:
        found = found or [each.kind for each in not_run(manifests, rule.files)][:1]
    assert found == [kind] * bool(kind)


def not_run(manifests, files):
    start_up = StartUpChanges(files, StartUp(loaded={"flows.py": set()}))
    return NotRun(start_up, (manifests.old, manifests.new), manifests.new.workflows[0].engine).by_an_import("flows.py")


HELPED = (
    edited(TEMPORAL, "def main(client):", "import tools\ndef main(client):\n    tools.anything('rates.json')")
    + """
#: tools.py
import locale
def anything(path):
    locale.setlocale(locale.LC_ALL, "C")
def for_activities():
    return 1
#: rates.json
[1]
#: report.py
import flows
print("daily")
"""
)
NOT_RUN = {
    "a function of any name that sets a library's state": ('"C"', '"de_DE"', ["tools.py"]),
    "a file that it names": ("[1]", "[2]", ["rates.json"]),
    "a new effect at the top of a file that only the worker imports": (
        "import locale",
        "import locale; f()",
        ["tools.py"],
    ),
    "a function that start-up does not lead to": ("    return 1\n#: rates", "    return 2\n#: rates", []),
    "a step's body": ("def ship(): ...", "def ship(): return 1", []),
    "a plain list of workflows": ("[Order, Refund]", "[Refund, Order]", []),
    "a script that starts no worker": ('"daily"', '"weekly"', []),
}


@pytest.mark.parametrize(("old", "new", "files"), NOT_RUN.values(), ids=NOT_RUN)
def test_start_up_code_that_an_import_does_not_run(tmp_path, old, new, files):
    manifests, rule = serving(tmp_path, HELPED, old, new)
    assert [each.file for each in not_run(manifests, rule.files)] == files


def test_an_open_activity_on_another_queue(tmp_path):
    rule = serving(tmp_path, TEMPORAL, 'task_queue="heavy"', 'task_queue="large"')[1]
    run = Observation(workflow_name="Order", queue="orders", open_activities=[("render", "heavy"), ("bill", "billing")])
    assert [each.kind for each in rule.findings(run)] == [PIN]


def test_the_checks_own_settings_settle_a_computed_queue(tmp_path):
    before, after = (Loaded("temporal", [], None, queues=[each]) for each in ("orders", "other"))
    rule = serving(tmp_path, SETTINGS, '"QUEUE", "orders"', '"QUEUE", "other"', before, after)[1]
    assert rule.of_run("Order", "orders").kind == PIN


def lacking(manifests, rule):
    comparison = manifests.compare(*(side.named("Order")[0] for side in (manifests.old, manifests.new)))
    return missing_ahead(comparison, rule, {"Known"}.__contains__)


@pytest.mark.parametrize(("source", "old", "new", "words"), AHEAD.values(), ids=AHEAD)
def test_what_lies_ahead(tmp_path, source, old, new, words):
    found = lacking(*serving(tmp_path, source, old, new))
    assert [(each.kind, words in each.summary) for each in found] == [("breaks-ahead", True)] * bool(words)


@pytest.mark.parametrize(("registered", "count"), [(["note"], 1), (["ship"], 0), (["*"], 0)])
def test_the_list_that_the_check_is_given_decides(tmp_path, registered, count):
    before, after = (Loaded("temporal", [], each) for each in (["ship"], registered))
    assert len(lacking(*serving(tmp_path, TEMPORAL, "int = 1", "int = 2", before, after))) == count


@pytest.mark.parametrize(
    ("setting", "is_on"),
    [
        ("DBOS(config={'auto_upgrade': True})", True),
        ("config['auto_upgrade'] = on", True),
        ("f(auto_upgrade=False)", False),
    ],
)
def test_the_engines_own_upgrades(tmp_path, setting, is_on):
    assert serving(tmp_path, DBOS, "pass", setting)[0].new.upgrades_runs == is_on


def test_a_late_run_is_safe_only_under_the_same_workers(tmp_path):
    assert serving(tmp_path / "same", TEMPORAL, "int = 1", "int = 2")[1].is_unchanged
    assert not serving(tmp_path / "other", TEMPORAL, "[Order, Refund]", "[Order]")[1].is_unchanged

"""Queues, schedules, versions and names, on real engines. The variants are in tests/rules/test_workers.py."""

import pytest

from tests.support.project import BY_MANIFESTS, BY_SOURCE, MARKER, Project, edited
from tests.support.shop import export
from tests.support.table import expect

TEMPORAL = """
from dataclasses import dataclass
from temporalio import workflow
from temporalio.common import SearchAttributeKey
with workflow.unsafe.imports_passed_through():
    from kit import a, b, one, parked, stop, two
API_TOKEN = "old-" + "MARKER"
SIZE = SearchAttributeKey.for_int("Size")
@dataclass
class Scope:
    team: str
@workflow.defn
class Dropped:
    @workflow.run
    async def run(self):
        await stop()
@workflow.defn
class Tagged:
    @workflow.run
    async def run(self):
        await stop()
        await a(API_TOKEN)
@workflow.defn
class Signals:
    @workflow.run
    async def run(self, email: str):
        await workflow.get_external_workflow_handle("Tagged").signal(f"ok_{email}")
        await stop()
@workflow.defn
class Digest:
    @workflow.run
    async def run(self, scope: Scope):
        await stop()
@workflow.defn
class Steady:
    @workflow.run
    async def run(self, count: int):
        await a(count)
"""
WORKER = """
from temporalio.worker import Worker
from app import *
def main(client):
    Worker(client, task_queue="orders", workflows=[Dropped, Tagged, Signals, Digest, Steady])
    Worker(client, task_queue="rush", workflows=[Steady])
"""
PARK_TEMPORAL = """
from temporalio.client import *
for name in ("Dropped", "Tagged"): await start(name, name)
await start("Signals", "Signals", "MARKER")
await client.start_workflow("Steady", 1, id="rush", task_queue="rush")
for name, kind, args, queue in [("digest", "Digest", [{"team": "MARKER"}], "orders"), ("fine", "Steady", [1], "orders"),
                                ("dropped", "Dropped", [], "orders"), ("theirs", "Bill", [], "billing")]:
    action = ScheduleActionStartWorkflow(kind, args=args, id=name, task_queue=queue)
    await client.create_schedule(name, Schedule(action=action, spec=ScheduleSpec()))
while len([each async for each in await client.list_schedules()]) < 4: await asyncio.sleep(0.2)
"""
DBOS = """
from dataclasses import dataclass
from dbos import DBOS
from kit import a, b, stop
@dataclass
class Scope:
    team: str
@DBOS.workflow()
def order():
    stop()
@DBOS.workflow()
def named(email):
    DBOS.run_step({"name": f"mail_{email}"}, len, "")
    stop()
@DBOS.workflow()
def digest(when, scope):
    a(scope.team)
@DBOS.workflow()
def sweep(when, context):
    a()
@DBOS.workflow()
def steady(when, context):
    a()
"""
PARK_DBOS = """
start("named", app.named, "MARKER")
with SetWorkflowID("queued"):
    started.append(DBOS.register_queue("orders", polling_interval_sec=0.1).enqueue(app.order).workflow_id)
while "queued" not in sys.modules["kit"].stopped: time.sleep(0.1)
for name in ("digest", "sweep", "steady"):
    DBOS.create_schedule(schedule_name=f"nightly-{name}", workflow_fn=getattr(app, name), schedule="0 0 1 1 *",
                         context=app.Scope("MARKER"))
print(DBOS.application_version)
"""


@pytest.fixture(scope="module")
def on_temporal(tmp_path_factory, temporal):
    candidate = edited(
        TEMPORAL,
        *('"old-"', '"new-"', "    team: str\n", "    team: str\n    region: str\n"),
        *(
            "await a(API",
            "workflow.upsert_search_attributes([SIZE.value_set(1)])\n        await a(API",
        ),
        *("        await workflow.get_ext", "        await b()\n        await workflow.get_ext"),
    )
    new = {"app.py": candidate, "worker.py": edited(WORKER, "Dropped, ", "", '"rush"', '"urgent"')}
    project = Project(tmp_path_factory.mktemp("temporal"), "temporal", {"app.py": TEMPORAL, "worker.py": WORKER}, new)
    project.on_temporal(*temporal.new_namespace()).drive(PARK_TEMPORAL)
    project.result = project.check(*BY_SOURCE)
    return project


@pytest.fixture(scope="module")
def on_dbos(tmp_path_factory):
    candidate = edited(
        DBOS,
        *("def sweep", "def tidy", "    team: str", "    group: str", "scope.team", "scope.group"),
        *("    DBOS.run_step", "    b()\n    DBOS.run_step"),
    )
    main = "from dbos import DBOS\nif __name__ == '__main__':\n    DBOS.listen_queues(['orders'])\n    DBOS.launch()\n"
    new = {"app.py": candidate, "main.py": edited(main, "orders", "other")}
    project = Project(tmp_path_factory.mktemp("dbos"), "dbos", {"app.py": DBOS, "main.py": main}, new).on_dbos()
    project.version = project.drive(PARK_DBOS, application_version=None, enable_patching=False).strip()
    project.flags = ["--baseline-source=../v1", f"--baseline-build={project.version}"]
    project.result = project.check(*project.flags)
    return project


def schedules(result):
    return {each["execution_id"]: each["findings"][0]["detail"] for each in result.json["schedules"]}


def test_what_a_temporal_run_needs(on_temporal):
    runs = on_temporal.result.runs
    expect(runs["rush"], "pin queue-not-served wiring-changed", "serves queue rush")
    expect(runs["Dropped"], "pin workflow-not-registered wiring-changed", "no worker of queue orders lists Dropped")
    expect(
        runs["Tagged"],
        "review root-changed breaks-ahead wedges-if-passed wiring-changed",
        "search attribute Size is not known",
    )


def test_manifests_alone_show_the_same(on_temporal):
    on_temporal.emit_manifests()
    result = on_temporal.check(*BY_MANIFESTS)
    assert result.verdicts == on_temporal.result.verdicts and schedules(result) == schedules(on_temporal.result)


def test_temporals_schedules(on_temporal):
    found = schedules(on_temporal.result)
    assert found.keys() == {"digest", "dropped"} and "no longer decodes as Scope" in found["digest"]
    assert any("another application's: theirs" in each for each in on_temporal.result.json["notes"])


def test_a_schedule_alone_fails_the_check_and_stops_the_plan(on_temporal):
    result = on_temporal.check(*BY_SOURCE, "--workflow-name=Digest")
    assert (result.code, result.runs) == (1, {})
    (on_temporal.new / "../digest.json").write_text(result.out)
    assert "1 schedule in review" in on_temporal.cli("report", "../digest.json").out
    assert "DO NOT DEPLOY. These schedules" in on_temporal.cli("plan", "../digest.json").out


def test_a_changed_secret_shows_as_a_changed_line(on_temporal):
    source = [line for each in on_temporal.result.json["causes"] for line in each["source"]]
    assert {'-API_TOKEN = "***" + "***"', '+API_TOKEN = "***" + "***"'} <= set(source)


def test_a_dbos_queue_that_none_listens_to(on_dbos):
    expect(on_dbos.result.runs["queued"], "pin queue-not-served wiring-changed", "serves queue orders")


def test_dbos_schedules(on_dbos):
    found = schedules(on_dbos.result)
    assert "has no workflow sweep" in found["nightly-sweep"] and "Scope without group" in found["nightly-digest"]


def test_the_default_version_is_said_to_move_only_if_it_does(on_dbos):
    assert any(f"application_version set to {on_dbos.version}" in each for each in on_dbos.result.json["notes"])
    unchanged = on_dbos.check(*on_dbos.flags, folder=on_dbos.old)
    assert (unchanged.code, unchanged.json["notes"], unchanged.json["schedules"]) == (0, [], [])


def test_a_computed_name_is_data(on_temporal, on_dbos, tmp_path):
    expect(
        on_temporal.result.runs["Signals"],
        "pin nondeterminism root-changed breaks-ahead wiring-changed",
        "has signal <computed name> where",
    )
    expect(on_dbos.result.runs["named"], "pin nondeterminism root-changed wiring-changed", "has <computed name> where")
    assert "<computed name>" in on_temporal.cli("explain", "Signals", "--app=app", *on_temporal.where, *BY_SOURCE).out
    export(on_temporal, tmp_path)
    exported = "".join(each.read_text() for each in tmp_path.iterdir())
    assert '"signal"' in exported and MARKER not in exported

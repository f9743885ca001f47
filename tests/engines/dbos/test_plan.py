"""The printed plan, carried out on PostgreSQL with both builds' workers up."""

import json
import os
import re
import sqlite3
import subprocess
import sys
import time
from contextlib import ExitStack

import psycopg

from tests.deploys.model import play
from tests.deploys.on_dbos import OnDbos
from tests.support import postgres as sql
from tests.support.plans import ENDS, RUNS, execute, fleet, plan_after_accepting, worker
from tests.support.project import BY_SOURCE, edited, write

SHARED = """
import os
from dbos import DBOS
from kit import a, b
@DBOS.step()
def build():
    return os.path.basename(os.getcwd())
"""
FLOW = """
@DBOS.workflow()
def {}():
    {}()
    DBOS.recv("go", 3600)
    return [DBOS.recv("note", 3600), build(), {}]
"""
# Each queue has one slot. A run that must stay waits behind `first`, and one that may move behind `leader`.
QUEUED = {
    "first": ("one", "steady"),
    "second": ("one", "doubtful"),
    "leader": ("two", "steady"),
    "next": ("two", "steady"),
}
PARK = f"""
from dbos import DBOSClient
for run, name in {RUNS}.items(): start(run, getattr(app, name))
for run, (queue, name) in {QUEUED}.items():
    with SetWorkflowID(run):
        DBOS.register_queue(queue, concurrency=1, polling_interval_sec=0.1).enqueue(getattr(app, name))
while not all(len(DBOS.list_workflow_steps(each)) == 2 for each in ("first", "leader")): time.sleep(0.1)
client = DBOSClient(system_database_url=settings["system_database_url"])
for run, name in (("theirs", "invoice"), ("unclaimed", "doubtful")):
    client.enqueue({{"workflow_name": name, "queue_name": "nobody", "workflow_id": run}})
for run in [*{RUNS}, *{QUEUED}]: DBOS.send(run, "kept", "note")
"""
FINISH = f"""
for run in [*{RUNS}, *{QUEUED}]: DBOS.send(run, 1, "go")
print(json.dumps({{run: DBOS.get_result(run) for run in [*{RUNS}, *{QUEUED}]}}))
"""


def kill_half_way(project):
    """While it waits for a lock on one of its later runs."""
    waiting = "SELECT 1 FROM pg_stat_activity WHERE wait_event_type = 'Lock' AND datname = current_database()"
    with psycopg.connect(project.url) as lock:
        lock.execute("SELECT FROM dbos.workflow_status WHERE workflow_uuid = 'next' FOR UPDATE")
        plan = subprocess.Popen([sys.executable, "plan"], cwd=project.root)
        while not sql.execute(project.url, waiting):
            assert plan.poll() is None
            time.sleep(0.1)
        plan.kill()
        plan.wait()


def test_every_run_ends_on_the_build_that_was_meant(tmp_path, postgres, monkeypatch):
    def versions():
        return dict(sql.execute(project.url, "SELECT workflow_uuid, application_version FROM dbos.workflow_status"))

    project = fleet(tmp_path, "dbos", SHARED, FLOW.format).on_dbos(postgres.new_database())
    project.drive(PARK)
    plan_after_accepting(project, "--build-id=v2")
    monkeypatch.setenv("DBOS_SYSTEM_DATABASE_URL", project.url)
    before = versions()
    too_early = execute(project, sys.executable, "plan", PLAN_WAIT_SECONDS="0.2").stderr
    assert "no worker of the old version 'v1'" in too_early and "no worker has launched as version 'v2'" in too_early
    assert versions() == before
    with ExitStack() as workers:
        workers.enter_context(worker(project, "v1", "sys.stdin.read()"))
        assert execute(project, sys.executable, "plan", "hold").returncode == 0
        assert versions() == before | {"unclaimed": "v1"} and before["theirs"] is None
        with worker(project, "v2", "sys.stdin.read()"):
            pass  # it is rolled back, and stays the newest version
        rolled_back = execute(project, sys.executable, "plan", PLAN_WAIT_SECONDS="2")
        assert "no worker of version 'v2' is running" in rolled_back.stderr
        assert versions() == before | {"unclaimed": "v1"}
        workers.enter_context(worker(project, "v2", "sys.stdin.read()"))
        while sql.execute(project.url, "SELECT count(*) FROM dbos.workflow_status WHERE status = 'PENDING'") != [(7,)]:
            time.sleep(0.1)  # until the old worker has recovered its runs
        kill_half_way(project)
        assert versions() == before | {"unclaimed": "v1"}
        assert "would take its slot in its queue: 'first'" in execute(project, sys.executable, "plan").stdout
        again = execute(project, sys.executable, "plan", PGOPTIONS="-c log_statement=all")
        assert again.stdout.count("on the new build already") == 5
        # A named prepared statement would outlive its transaction behind PgBouncer, and fail the next run.
        assert set(re.findall(r"LOG: +execute (\S+):", (postgres.folder / "log").read_text())) == {"<unnamed>"}
        ends = json.loads(project.drive(FINISH, build="idle", seconds=60))
    assert ends == ENDS | {run: ["kept", "v1" if queue == "one" else "v2", 1] for run, (queue, _) in QUEUED.items()}
    assert versions()["theirs"] is None


def test_on_a_database_of_dbos_2(tmp_path):
    oldest, project = os.environ["TEST_OLDEST_PYTHON"], fleet(tmp_path, "dbos", SHARED, FLOW.format).on_dbos()
    park = f"for run, name in {RUNS}.items(): start(run, getattr(app, name)); DBOS.send(run, 'kept', 'note')"
    project.drive(park, python=oldest)
    project.check(*BY_SOURCE, "--build-id=v2", "--output=../report.json")
    (project.root / "plan").write_text(project.cli("plan", "../report.json").out)
    with worker(project, "v2", "sys.stdin.read()", python=oldest):
        other = sqlite3.connect(tmp_path / "other.sqlite", isolation_level=None)
        sqlite3.connect(tmp_path / "runs.sqlite").backup(other)
        other.execute("DELETE FROM workflow_status")
        wrong = execute(project, sys.executable, "plan", DBOS_SYSTEM_DATABASE_URL="sqlite:///other.sqlite")
        assert "has none of the runs that were checked" in wrong.stderr
        assert execute(project, sys.executable, "plan", DBOS_SYSTEM_DATABASE_URL=project.url).returncode == 0
    finish = "DBOS.send('follows', 1, 'go'); print(json.dumps(DBOS.get_result('follows')))"
    assert json.loads(project.drive(finish, build="v2", python=oldest, seconds=60)) == ENDS["follows"]


def test_the_engines_own_upgrade_would_take_the_runs_that_must_stay(dbos_shop, tmp_path):
    files = {each.name: each.read_text() for each in dbos_shop.new.glob("*.py")}
    write(tmp_path, files | {"order.py": edited(files["order.py"], "name='order'", "name='order', auto_upgrade=True")})
    dbos_shop.check(f"--baseline-source={dbos_shop.old}", "--baseline-build=v1", "--output=r.json", folder=tmp_path)
    assert "DO NOT DEPLOY. Runs of order must stay, and auto_upgrade" in dbos_shop.cli("plan", tmp_path / "r.json").out


def test_no_sequence_of_events_strands_a_run(tmp_path, postgres):
    assert play(OnDbos, tmp_path, postgres, seed=3, events=5)["plans that acted"]

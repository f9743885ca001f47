"""Which runs are read, and from where."""

import os
import sqlite3

import pytest

from tests.support.postgres import execute
from tests.support.project import BY_SOURCE, Project, write
from tests.support.shop import CANDIDATE, IN_FLIGHT, export, modules, start

QUEUED = """
from dbos import DBOS
from kit import a
@DBOS.workflow()
def main():
    a()
"""
ENQUEUE = """
from dbos import DBOSClient
client = DBOSClient(system_database_url={url!r})
for run, more in (("waiting", {{}}), ("delayed", {{"delay_seconds": 3600}}), ("old", {{"app_version": "v0"}})):
    client.enqueue({{"workflow_name": "main", "queue_name": "nobody", "workflow_id": run}} | more)
"""


def test_a_store_written_by_dbos_2(tmp_path):
    project = Project(tmp_path, "dbos", modules("dbos"), modules("dbos", **CANDIDATE)).on_dbos()
    start(project, IN_FLIGHT, python=os.environ["TEST_OLDEST_PYTHON"])
    tables = sqlite3.connect(tmp_path / "runs.sqlite").execute("SELECT name FROM sqlite_master").fetchall()
    assert ("workflow_input",) not in tables
    assert project.check(*BY_SOURCE).verdicts == IN_FLIGHT


def test_runs_that_have_not_started_and_their_builds(tmp_path):
    project = Project(tmp_path, "dbos", {"app.py": QUEUED}).on_dbos()
    project.drive(ENQUEUE.format(url=project.url))
    result = project.check(*BY_SOURCE)
    assert result.verdicts == {"waiting": "migrate", "delayed": "migrate", "old": "review"}
    assert "Add --baseline-build v0" in result.runs["old"]["findings"][0]["detail"]
    assert project.check(*BY_SOURCE, "--baseline-source=../v1", "--baseline-build=v0").code == 0


def test_one_application_of_a_shared_database(tmp_path):
    project = Project(tmp_path, "dbos", modules("dbos"))
    start(project.on_dbos(name="other"), ["order-1"])
    start(project.on_dbos(name="shop", executor_id="another", application_version="v9"), ["order-2"])
    assert list(project.check("--application=shop").runs) == ["order-2"]
    assert project.check("--application=shpo").is_refusal("No run, in any state, has that application")


def test_without_manifests_every_run_is_in_review_at_best(dbos_shop):
    assert dbos_shop.check().verdicts == dict.fromkeys(IN_FLIGHT, "review") | {"refund-1": "pin"}


def test_more_runs_than_the_limit_still_print(dbos_shop):
    result = dbos_shop.check("--limit=2")
    assert result.is_refusal("Raise --limit") and list(result.runs) == ["order-1", "order-2"]


def test_an_idle_store_passes_and_an_unknown_filter_does_not(dbos_shop):
    idle = dbos_shop.cli("--app=app", *dbos_shop.where, "--workflow-name=quick")
    assert idle.code == 0 and "Nothing is in flight" in idle.out
    assert dbos_shop.check("--workflow-name=qiuck").is_refusal("Check its spelling")


def test_several_workflow_names(dbos_shop):
    assert dbos_shop.check("--workflow-name=refund", "--workflow-name=steady").runs.keys() == {"refund-1", "steady-1"}


def test_what_is_not_a_dbos_database_is_never_an_empty_fleet(dbos_shop, postgres, tmp_path):
    sqlite3.connect(tmp_path / "other.sqlite").execute("CREATE TABLE t (c)")
    for url in (f"sqlite:///{tmp_path}/other.sqlite", postgres.new_database()):
        assert dbos_shop.cli("--app=app", "--database-url", url).is_refusal("has no DBOS tables")
    assert dbos_shop.cli("--app=app", f"--database-url=sqlite:///{tmp_path}/typo").is_refusal("no SQLite file")
    assert not (tmp_path / "typo").exists()


def test_the_checks_own_config_names_the_schema(postgres, tmp_path):
    project, url = Project(tmp_path, "dbos", modules("dbos")), postgres.new_database()
    start(project.on_dbos(url), ["order-1"])
    execute(url, "CREATE SCHEMA copy; CREATE TABLE copy.workflow_status ()")
    assert project.check().is_refusal("Choose one with --schema")
    assert list(project.check("--schema=dbos").runs) == ["order-1"]
    check = "UpgradeCheck.dbos(modules=['app'], config={'dbos_system_schema': 'dbos'})"
    write(project.new, {"gate.py": f"from upgrade_check import UpgradeCheck\ncheck = {check}"})
    assert list(project.check(app="gate:check").runs) == ["order-1"]


def test_the_url_comes_from_dbos_own_variable(dbos_shop):
    result = dbos_shop.cli("--app=app", "--format=json", env={"DBOS_SYSTEM_DATABASE_URL": dbos_shop.url})
    assert result.runs.keys() == IN_FLIGHT.keys()
    assert dbos_shop.cli("--app=app").is_refusal("DBOS_SYSTEM_DATABASE_URL is not set")


@pytest.mark.parametrize(
    "template",
    ["{}", "--databse-url={}", "--limit={}", "--format={}", "--database-url-env={}", "--app={}", "--bundle={}",
     "--accept={}", "--baseline-ref={}", "--baseline-source={}", "--database-url=x{}", "--partition={}"],
)  # fmt: skip
def test_a_misplaced_url_is_never_echoed(dbos_shop, template):
    assert dbos_shop.cli("--app=app", template.format("postgresql://user:MARKER@host/db")).code == 2


def test_rows_that_the_role_cannot_see_are_no_idle_fleet(tmp_path, postgres):
    project = Project(tmp_path, "dbos", {"app.py": QUEUED}).on_dbos(url := postgres.new_database())
    project.drive(ENQUEUE.format(url=url))
    execute(
        url,
        "CREATE ROLE fenced LOGIN PASSWORD 'hunter2-MARKER'; GRANT USAGE ON SCHEMA dbos TO fenced; "
        "GRANT SELECT ON ALL TABLES IN SCHEMA dbos TO fenced; "
        "ALTER TABLE dbos.workflow_status ENABLE ROW LEVEL SECURITY",
    )
    project.where = ["--database-url", url.replace("//postgres", "//fenced")]
    assert export(project, tmp_path / "hidden").is_refusal("row-level security may hide rows of workflow_status")
    execute(url, "CREATE POLICY everything ON dbos.workflow_status FOR SELECT TO fenced USING (true)")
    assert export(project, tmp_path / "shown").code == 0 and len(list((tmp_path / "shown").glob("run-*"))) == 3
    execute(url, "UPDATE dbos.workflow_status SET status = 'NAPPING'")
    assert export(project, tmp_path / "unknown").is_refusal("a state that this release does not know")

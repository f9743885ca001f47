import hashlib

import pytest

from tests.engines.dbos.finding_cases import ROWS, module_of
from tests.support import table
from tests.support.postgres import PASSWORD, execute
from tests.support.project import BY_MANIFESTS

# The driver lies outside the project, and on dbos 2 the check must see that the worker allows patches.
WORKER = "from dbos import DBOS\ndef configure():\n    DBOS(config={'name': 'shop', 'enable_patching': True})\n"
each_row = pytest.mark.parametrize("row", ROWS, ids=lambda row: row.name)


def store_digest(project):
    files = sorted(each for each in project.root.glob("runs.sqlite*") if not each.name.endswith("-shm"))
    return [(each.name, hashlib.sha256(each.read_bytes()).hexdigest()) for each in files]


@pytest.fixture(scope="module")
def project(folder):
    project = table.build(folder, "dbos", ROWS, module_of, WORKER).on_dbos()
    table.park(project, ROWS)
    project.before = store_digest(project)
    project.by_manifests, project.by_source = table.check_both_ways(project)
    return project


@each_row
def test_with_manifests(project, row):
    table.expect(project.by_manifests[row.name], row.gives, row.says)


@each_row
def test_with_the_baselines_source(project, row):
    table.expect(project.by_source[row.name], row.with_source or row.gives)


def test_nothing_is_written(project):
    assert store_digest(project) == project.before
    assert not list(project.root.rglob("effect"))


def test_one_runs_module_state_does_not_reach_the_next(project):
    assert [project.by_manifests[f"module_state-{n}"]["verdict"] for n in range(5)] == ["migrate"] * 5


def test_findings_in_code_have_a_place(project):
    kinds = ("nondeterminism", "replay-failed", "root-changed", "effect-blocked", "unknown-boundary")
    unplaced = [
        (name, each["kind"])
        for name, run in project.by_manifests.items()
        for each in run["findings"]
        if each["kind"] in kinds and not (each.get("file") and each.get("line"))
    ]
    assert unplaced == []


def test_a_run_before_a_new_patch_is_told_its_id(project):
    table.expect(project.by_source["patch_not_reached"], "review root-changed", "has not passed patch rush")


def test_postgres_agrees_for_a_select_only_role_in_any_schema(project, postgres, tmp_path):
    url = postgres.new_database()
    twin = table.build(tmp_path, "dbos", ROWS, module_of, WORKER).on_dbos(url, dbos_system_schema="Odd-Schema")
    table.park(twin, ROWS)
    twin.emit_manifests()
    execute(
        url,
        f"""CREATE ROLE reader LOGIN PASSWORD '{PASSWORD}'; GRANT USAGE ON SCHEMA "Odd-Schema" TO reader;
            GRANT SELECT ON ALL TABLES IN SCHEMA "Odd-Schema" TO reader""",
    )

    def rows():
        names = execute(url, "SELECT tablename FROM pg_tables WHERE schemaname = 'Odd-Schema' ORDER BY 1")
        return [execute(url, f'SELECT t::text FROM "Odd-Schema".{name} t ORDER BY 1') for (name,) in names]

    before, twin.where = rows(), ["--database-url-env", "READER"]
    runs = twin.check(*BY_MANIFESTS, env={"READER": url.replace("//postgres:", "//reader:")}).runs
    assert {name: each["findings"] for name, each in runs.items()} == {
        name: each["findings"] for name, each in project.by_manifests.items()
    }
    assert rows() == before

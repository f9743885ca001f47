"""Runs that are judged alike share one result, which no report and no acceptance may show."""

import random
import subprocess
import sys
from xml.etree import ElementTree

import pytest

from tests.support.dialects import module_in
from tests.support.project import BY_SOURCE, Project, edited
from upgrade_check.model import packed

IDS = [f"run-{number:02}" for number in range(12)]
SOURCE = "async def main():\n    await stop(0)\n    return await a(1)\n"
BY_THE_API = """
import sys
from upgrade_check import UpgradeCheck
check = UpgradeCheck.dbos(modules=["app"])
if __name__ == "__main__":
    report = check.run(database_url=[sys.argv[1]], baseline_source=["../v1"], baseline_build=["v1"])
    assert len({id(each.findings[0]) for each in report.runs}) == len(report.runs)
    print(*(each.execution_id for each in report.runs))
"""


@pytest.fixture(scope="module")
def fleet(tmp_path_factory):
    module = module_in("sync", "main", SOURCE)
    files = {"app.py": module}, {"app.py": edited(module, "a(1)", "a(2)")}
    project = Project(tmp_path_factory.mktemp("alike"), "dbos", *files).on_dbos()
    project.drive(f"for name in {IDS}: start(name, app.main)")
    return project


def test_each_run_has_its_line_and_is_counted(fleet):
    report = fleet.check(*BY_SOURCE).json
    assert [each["execution_id"] for each in report["runs"]] == IDS
    assert len({each["history_length"] for each in report["runs"]}) == 1
    for counted in (*report["changes"], *report["causes"]):
        assert (counted["runs"], sum(counted["stands"].values()), counted["examples"]) == (12, 12, IDS[:3])
    assert report["review"] == report["by_build"][0]["runs"] == 12


def test_every_format_that_lists_runs_names_them_all(fleet):
    text, page, junit = (
        fleet.check(*BY_SOURCE, "--verbose", "--format", each).out for each in ("text", "html", "junit")
    )
    assert all(name in text and name in page for name in IDS)
    assert {each.get("name") for each in ElementTree.fromstring(junit)[0]} >= {*IDS}


def test_an_acceptance_of_one_run_covers_no_other(fleet, tmp_path):
    (change,) = fleet.check(*BY_SOURCE).json["changes"]
    file = f"--accept={tmp_path}/accept.toml"
    assert fleet.cli("accept", change["id"], f"--run={IDS[8]}", "--reason=agreed", file).code == 0
    result = fleet.check(*BY_SOURCE, file)
    assert [name for name, each in result.runs.items() if each["accepted"]] == [IDS[8]]
    assert (result.code, result.json["causes"][0]["accepted_runs"]) == (1, 1)


def test_the_library_gives_each_run_a_result_of_its_own(fleet):
    (script := fleet.root / "ask.py").write_text(BY_THE_API)
    done = subprocess.run([sys.executable, script, fleet.url], cwd=fleet.new, capture_output=True)
    assert done.stdout.decode().split() == IDS, done.stderr


def test_packed_rows_come_back_sorted_every_time(monkeypatch):
    monkeypatch.setattr(packed, "STRETCH", 70)
    monkeypatch.setattr(packed, "BLOCK", 8)
    rows = [(random.Random(number).randrange(50), f"run \udc80{number}") for number in range(500)]
    kept = packed.Packed(iter(rows), key=lambda row: row[0])
    assert list(kept) == list(kept) == sorted(rows, key=lambda row: row[0])
    assert len(kept) == 500

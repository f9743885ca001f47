import json
import shutil
import sqlite3

import pytest

from tests.rehearsal.cases import ROWS
from tests.rehearsal.fleet import check_without
from tests.support.project import BY_SOURCE
from tests.support.shop import export
from upgrade_check.model.report import Report
from upgrade_check.reports import FORMATS, render
from upgrade_check.reports.decisions import decisions

ONE = "--workflow-name=other_fee"


@pytest.fixture(params=list(ROWS))
def fleet(request, rehearsed_on):
    return rehearsed_on(request.param)


def report_of(fleet):
    return Report.model_validate_json(fleet.report.read_text())


def counts(rehearsal):
    return rehearsal.same, rehearsal.differ, rehearsal.broken, rehearsal.reached


def only_change(result):
    [change] = Report.model_validate(result.json).changes
    return change


@pytest.mark.parametrize(("engine", "name"), [(engine, name) for engine, rows in ROWS.items() for name in rows])
def test_finished_runs_show_what_an_edit_would_have_done(rehearsed_on, engine, name):
    report, row = report_of(rehearsed_on(engine)), ROWS[engine][name]
    [run] = [each for each in report.runs if each.execution_id == name]
    assert (run.verdict, run.risk) == (row.verdict, row.risk), run
    assert (run.likelihood and (run.likelihood.differed, run.likelihood.stood)) == row.likelihood
    if row.counts:
        [change] = [each for each in report.changes if each.id in run.changes]
        assert counts(change.rehearsal) == row.counts
        assert row.says in next(each.rehearsal for each in decisions(report) if each.id == change.id)


def test_a_difference_goes_to_the_change_whose_lines_ran_before_it(fleet):
    own = {each.title: each.rehearsal for each in report_of(fleet).changes if each.workflows == ["two_changes"]}
    assert {title: counts(each) for title, each in own.items()} == {
        "low() changed": (3, 2, 0, 2),
        "high() changed": (4, 1, 0, 3),
    }
    assert [(each.execution_id, each.command) for each in own["high() changed"].examples] == [
        ("two_changes-3", "charge")
    ]


def test_a_cleared_run_stays_cleared_though_finished_runs_differ_behind_it(fleet):
    wholes = {each.workflow_name: each.differ for each in report_of(fleet).rehearsals if each.change is None}
    assert (wholes["passed"], wholes["unset_field"]) == (5, 0)


@pytest.mark.parametrize("format_", FORMATS)
def test_every_format_shows_it(rehearsed_on, format_):
    report = report_of(rehearsed_on("dbos"))
    report.changes = [each for each in report.changes if each.workflows == ["other_fee"]]
    assert "called charge with other arguments" in render(report, format_)


def test_a_change_that_the_check_is_blind_to_is_caught(fleet):
    assert check_without("same code ahead", fleet, ONE, "--rehearse=0").verdicts == {"other_fee": "migrate"}
    result = check_without("same code ahead", fleet, ONE)
    [finding] = result.runs["other_fee"]["findings"]
    assert (result.code, finding["kind"], result.runs["other_fee"]["risk"]) == (1, "rehearsal-differs", "breakage")
    assert "of other_fee would have called charge with other arguments (amount): other_fee-0" in finding["detail"]


def test_a_bundle_can_hold_the_latest_finished_runs_and_is_whole_without_them(fleet, tmp_path):
    def checked():
        return fleet.cli("--app=app", *BY_SOURCE, "--bundle", tmp_path, "--format=json")

    assert export(fleet, tmp_path, "--payload-policy=full", ONE, "--rehearse=4").code == 0
    result = checked()
    assert list(result.runs) == ["other_fee"] and only_change(result).rehearsal.replayed == 4
    if fleet.engine == "dbos":  # what follows is the same for both
        next((tmp_path / "finished").glob("run-*")).write_text("{")
        result = checked()
        assert (result.code, only_change(result).rehearsal.replayed) == (1, 3)
        assert export(fleet, tmp_path, "--payload-policy=full", ONE).code == 0
        assert not (tmp_path / "finished").exists()


def test_a_merged_report_counts_each_finished_run_once(rehearsed_on, tmp_path):
    fleet = rehearsed_on("dbos")
    with sqlite3.connect(fleet.root / "runs.sqlite") as original, sqlite3.connect(tmp_path / "runs") as copy:
        original.backup(copy)
    url = f"sqlite:///{tmp_path / 'runs'}"
    fleet.drive("for run in 'abcd': start(run, app.other_fee.main, 9)", system_database_url=url, executor_id="other")
    for part in "12":
        flags = [f"--partition={part}/2", "--database-url", url, "--format=json", f"--output={tmp_path / part}"]
        fleet.cli("--app=app", *BY_SOURCE, ONE, *flags)
        assert json.loads((tmp_path / part).read_text())["changes"][0]["rehearsal"]["differ"] == 2
    change = only_change(fleet.cli("report", tmp_path / "1", tmp_path / "2", "--format=json"))
    assert (counts(change.rehearsal), change.runs, change.likelihood) == ((3, 2, 0, 5), 5, 0.4)


def test_runs_that_cannot_be_used_are_counted_apart(rehearsed_on, tmp_path):
    fleet = rehearsed_on("dbos")
    with sqlite3.connect(fleet.root / "runs.sqlite") as original, sqlite3.connect(tmp_path / "runs") as copy:
        original.backup(copy)
        copy.execute("UPDATE operation_outputs SET output = 'x' WHERE workflow_uuid = 'other_fee-3'")
        copy.execute("UPDATE operation_outputs SET function_name = 'gone' WHERE workflow_uuid = 'other_fee-4'")
    shutil.copytree(fleet.new, tmp_path / "slow")
    source = (fleet.new / "other_fee.py").read_text()
    (tmp_path / "slow/other_fee.py").write_text(source + "    while n == 2: pass\n")
    builds = ["--baseline-source", fleet.old, "--baseline-build=v1", "--timeout=2", "--format=json"]
    result = fleet.cli("--app=app", *builds, ONE, f"--database-url=sqlite:///{tmp_path}/runs", folder=tmp_path / "slow")
    rehearsal = only_change(result).rehearsal
    assert (result.code, rehearsal.replayed) == (1, 2)
    assert rehearsal.left_out == {"too slow": 1, "undecodable": 1, "not replayed by the baseline": 1}


def test_explain_shows_a_finished_runs_first_difference(fleet):
    result = fleet.cli("explain", "a_field-2", "--app=app", *fleet.where, *BY_SOURCE)
    assert result.code == 1 and result.out.startswith("differ  a_field-2")
    assert "it would have called charge with other arguments (parcel.weight)." in result.out

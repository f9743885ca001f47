import json
import shutil

import pytest

from tests.support.project import command, write
from tests.support.shop import modules
from upgrade_check.changes.acceptance import read_acceptances
from upgrade_check.changes.accepted import apply_acceptances
from upgrade_check.changes.conclusion import conclude
from upgrade_check.model.report import Report
from upgrade_check.reports import FORMATS, render

FILE = "upgrade-check.accept.toml"


def with_acceptances(report, file):
    """What a second check of the same code would give, without its replays."""
    again = Report.model_validate_json(report.read_text())
    apply_acceptances(again, read_acceptances(file))
    return conclude(again.settle())


def accepted_in(report):
    return [each.execution_id for each in report.runs if each.accepted]


@pytest.fixture
def run(dbos_shop, tmp_path):
    """Commands in a copy of the candidate."""
    shutil.copytree(dbos_shop.new, tmp_path, dirs_exist_ok=True)
    return lambda *arguments: command(tmp_path, "upgrade_check", *arguments)


def cause(shop, kind, workflow):
    causes = json.loads(shop.report.read_text())["causes"]
    return next(each["id"] for each in causes if (each["kind"], each["workflow_name"]) == (kind, workflow))


def accept(run, shop, *flags, kind="root-changed", workflow="order", report=None):
    return run("accept", cause(shop, kind, workflow), "--report", report or shop.report, *flags)


def check(run, shop, *flags):
    baseline = ["--baseline-source", shop.old, "--baseline-build=v1"]
    return run("--app=app", *shop.where, *baseline, "--accept", FILE, "--format=json", "--jobs=1", *flags)


def test_every_format_tells_accepted_runs_apart(run, dbos_shop, tmp_path):
    assert accept(run, dbos_shop, "--reason", 'the "new" rate\nis meant').code == 0
    report = with_acceptances(dbos_shop.report, tmp_path / FILE)
    assert (report.accepted, report.migrate) == (4, 1)
    assert all("accepted" in render(report, each) and "rate" in render(report, each) for each in FORMATS)


def test_it_can_be_narrowed_to_a_run_by_its_cause_or_its_change(run, dbos_shop, tmp_path):
    accept(run, dbos_shop, "--reason=agreed", "--run=order-2")
    run("accept", json.loads(dbos_shop.report.read_text())["changes"][-1]["id"], "--reason=agreed", "--run=order-3")
    report = with_acceptances(dbos_shop.report, tmp_path / FILE)
    assert (accepted_in(report), report.decisions, report.unused_acceptances) == (["order-2", "order-3"], 2, [])


def test_it_survives_a_reformat_and_lapses_when_a_helper_that_the_change_calls_changes(run, dbos_shop, tmp_path):
    def checked(call, rate):
        write(tmp_path, modules("dbos", order=("c(1)", f"{call}\ndef rate():\n    return {rate}")))
        return check(run, dbos_shop)

    (tmp_path / FILE).touch()
    (tmp_path / "first.json").write_text((first := checked("c(rate())", 2)).out)
    run("accept", first.json["causes"][0]["id"], "--report=first.json", "--reason=agreed")
    assert checked("c(\n        rate(),  # two\n    )", 2).code == 0
    lapsed = checked("c(rate())", 3)
    assert (lapsed.code, lapsed.json["accepted"], len(lapsed.json["unused_acceptances"])) == (1, 0, 1)


def test_what_cannot_be_accepted(run, dbos_shop, tmp_path):
    assert accept(run, dbos_shop, "--reason=x", kind="nondeterminism", workflow="refund").is_refusal("A pin cannot")
    assert accept(run, dbos_shop, "--reason= ").is_refusal("--reason")
    assert accept(run, dbos_shop, "--reason=x", "--run=steady-1").is_refusal("does not have this cause")
    assert not (tmp_path / FILE).exists()

    accept(run, dbos_shop, "--reason=agreed")
    (tmp_path / "short.json").write_text((short := check(run, dbos_shop, "--limit=2")).out)
    assert (short.code, short.json["accepted"]) == (2, 0) and "Raise --limit" in short.json["incomplete"][0]
    assert accept(run, dbos_shop, "--reason=x", report="short.json").is_refusal("Only a complete check")
    assert run("plan", "short.json").is_refusal("incomplete")


def test_a_pinned_run_stays_pinned_when_its_other_causes_are_accepted(run, dbos_shop, tmp_path):
    accept(run, dbos_shop, "--reason=agreed", workflow="refund")
    report = with_acceptances(dbos_shop.report, tmp_path / FILE)
    assert (report.exit_code, report.pin, report.accepted, report.unused_acceptances) == (1, 1, 0, [])

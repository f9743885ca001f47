import json
import shutil

import pytest

from tests.support.project import command, write
from tests.support.shop import modules

FILE = "upgrade-check.accept.toml"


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
    return run("--app=app", *shop.where, *baseline, "--accept", FILE, "--format=json", *flags)


def test_accepted_runs_pass_and_every_format_tells_them_apart(run, dbos_shop, tmp_path):
    assert accept(run, dbos_shop, "--reason", 'the "new" rate\nis meant').code == 0
    result = check(run, dbos_shop, "--workflow-name=order")
    assert (result.code, result.json["accepted"], result.json["migrate"]) == (0, 4, 0)
    (tmp_path / "accepted.json").write_text(result.out)
    for format_ in ("text", "markdown", "github", "junit", "html"):
        shown = run("report", "accepted.json", "--format", format_)
        assert shown.code == 0 and "accepted" in shown.out and "is meant" in shown.out


def test_it_can_be_narrowed_to_a_run(run, dbos_shop):
    accept(run, dbos_shop, "--reason=agreed", "--run=order-2")
    result = check(run, dbos_shop, "--workflow-name=order")
    assert (result.code, [name for name, each in result.runs.items() if each["accepted"]]) == (1, ["order-2"])


@pytest.mark.parametrize(("new", "holds"), [("c(\n        2,  # two\n    )", True), ("c(3)", False)])
def test_it_survives_a_reformat_and_lapses_with_a_change(run, dbos_shop, tmp_path, new, holds):
    accept(run, dbos_shop, "--reason=agreed")
    write(tmp_path, modules("dbos", order=("c(1)", new)))
    result = check(run, dbos_shop)
    assert (result.json["accepted"], len(result.json["unused_acceptances"])) == ((4, 0) if holds else (0, 1))


def test_it_lapses_when_a_helper_that_the_change_calls_changes(run, dbos_shop, tmp_path):
    def candidate(rate):
        write(tmp_path, modules("dbos", order=("c(1)", f"c(rate())\ndef rate():\n    return {rate}")))

    candidate(2)
    (tmp_path / FILE).touch()
    (tmp_path / "first.json").write_text((first := check(run, dbos_shop)).out)
    run("accept", first.json["causes"][0]["id"], "--report=first.json", "--reason=agreed")
    assert check(run, dbos_shop).code == 0
    candidate(3)
    assert check(run, dbos_shop).code == 1


def test_what_cannot_be_accepted(run, dbos_shop, tmp_path):
    assert accept(run, dbos_shop, "--reason=x", kind="nondeterminism", workflow="refund").is_refusal("A pin cannot")
    assert accept(run, dbos_shop, "--reason= ").is_refusal("--reason")
    assert accept(run, dbos_shop, "--reason=x", "--run=steady-1").is_refusal("does not have this cause")
    assert not (tmp_path / FILE).exists()

    accept(run, dbos_shop, "--reason=agreed")
    (tmp_path / "short.json").write_text((short := check(run, dbos_shop, "--limit=2")).out)
    assert (short.code, short.json["accepted"]) == (2, 0)
    assert accept(run, dbos_shop, "--reason=x", report="short.json").is_refusal("Only a complete check")
    assert run("plan", "short.json").is_refusal("incomplete")


def test_a_pinned_run_stays_pinned_when_its_other_causes_are_accepted(run, dbos_shop):
    accept(run, dbos_shop, "--reason=agreed", workflow="refund")
    result = check(run, dbos_shop, "--workflow-name=refund")
    assert (result.code, result.json["pin"], result.json["accepted"]) == (1, 1, 0)

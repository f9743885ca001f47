"""One edit is one decision, and the command that a report prints settles it."""

import json
import re
import shlex
import shutil

import pytest

from tests.check.test_acceptance import accepted_in, with_acceptances
from tests.support.project import BY_MANIFESTS, BY_SOURCE, Project, command, edited, write
from tests.support.table import block

FILE = "upgrade-check.accept.toml"
SOURCE = block("""
    from dbos import DBOS, SetWorkflowID
    from kit import SECRET, a, b, c, stop
    COURIER = "post"
    FEE = 5
    def label(item):
        return a(COURIER + item)
    @DBOS.workflow()
    def order():
        b(SECRET)
        if stop():
            c(COURIER, FEE)
        else:
            b("late")
        return label("parcel")
    @DBOS.workflow()
    def report():
        stop()
        return label("paper")
    @DBOS.workflow()
    def invoice():
        a(SECRET)
        DBOS.recv("paid", 3600)
        return c(FEE)
    @DBOS.workflow()
    def parent():
        with SetWorkflowID(f"{DBOS.workflow_id}-child"):
            return DBOS.start_workflow(report).get_result()
    @DBOS.workflow()
    def grandparent():
        with SetWorkflowID(f"{DBOS.workflow_id}-child"):
            return DBOS.start_workflow(parent).get_result()
""")
DRONE, DEARER = ('"post"', '"drone"'), ("FEE = 5", "FEE = 6")


@pytest.fixture(scope="module")
def parked(folder):
    project = Project(folder, "dbos", {"app.py": SOURCE}).on_dbos()
    project.drive("for name in ('order', 'invoice', 'grandparent'): start(name, getattr(app, name))")
    return project


@pytest.fixture
def shop(parked, tmp_path):
    project = Project(tmp_path, "dbos", {"app.py": SOURCE})
    project.where = parked.where
    return project


def check(shop, *edits):
    """With the acceptances, if there are any."""
    write(shop.new, {"app.py": edited(SOURCE, *edits)})
    result = shop.check(*BY_SOURCE, *["--accept", FILE] * (shop.new / FILE).exists(), "--jobs=1")
    (shop.root / "report.json").write_text(result.out)
    return result


def text(shop):
    return shop.cli("report", "../report.json").out


def paste(shop, title):
    """In an empty folder, as on another machine."""
    [section] = [each for each in text(shop).split("\n\n") if f"  {title}  " in each]
    [printed] = re.findall("upgrade-check (accept .*)", section)
    (elsewhere := shop.root / "elsewhere").mkdir(exist_ok=True)
    assert command(elsewhere, "upgrade_check", *shlex.split(printed.replace("...", "it is meant"))).code == 0
    shutil.copy(elsewhere / FILE, shop.new)


def line_of(words):
    return next(number for number, each in enumerate(SOURCE.splitlines(), 1) if words in each)


def again(shop):
    return with_acceptances(shop.root / "report.json", shop.new / FILE)


def test_a_constant_is_one_change_across_workflows_and_up_through_parents(shop):
    result = check(shop, *DRONE)
    [change] = result.json["changes"]
    assert (change["title"], change["file"], change["line"]) == ("COURIER changed", "app.py", line_of("COURIER ="))
    assert change["diff"] == ['-COURIER = "post"', '+COURIER = "drone"']
    assert (change["runs"], change["workflows"]) == (4, ["grandparent", "order", "parent", "report"])
    assert sum(change["worst_outcomes"].values()) == 4
    assert sorted(change["causes"]) == sorted(each["id"] for each in result.json["causes"])
    assert (printed := text(shop)).startswith("Not safe to deploy: 1 decision is open.\n")
    assert not re.search(r"rule \d|frontier|input-drift|\(\) changed", printed)

    paste(shop, "COURIER changed")
    after = check(shop, *DRONE, '"drone"', "(\n    'drone'  # flies\n)")
    assert (after.code, after.json["accepted"], after.json["answer"]) == (0, 4, "Safe to deploy: no decision is open.")
    result = check(shop, '"post"', '"pigeon"', *DEARER)
    assert (result.code, result.json["accepted"], result.json["unused_acceptances"]) == (1, 0, [change["id"]])

    paste(shop, "COURIER changed")  # a run that two changes reach needs both
    assert [each.execution_id for each in again(shop).runs if not each.accepted] == ["invoice", "order"]
    assert again(shop).decisions == 1
    (shop.new / FILE).unlink()
    assert shop.cli("accept", *(each["id"] for each in result.json["changes"]), "--reason=both are meant").code == 0
    assert again(shop).exit_code == 0
    stages = result.json["stages"]["order"]
    assert [(each["name"], each["changed"], [one["label"] for one in each["branches"]]) for each in stages] == [
        ("b", False, []),
        ("stop", False, []),
        ("c", True, ["if stop()"]),
        ("b", False, ["else"]),
        ("a", True, []),
    ]


def test_a_change_has_one_id_and_line_whatever_the_fleet_and_the_kind_of_baseline(shop):
    edits = 'b("late")', 'b("later")', "a(SECRET)", "b(SECRET)"
    by_source = check(shop, *edits)
    shop.emit_manifests()
    (shop.new / FILE).write_text('format = "upgrade-check-acceptances/1"')
    by_manifests = shop.check(*BY_MANIFESTS, "--jobs=1", "--workflow-name=invoice")
    assert "was not given it" in by_manifests.json["notes"][0]
    for result, sign, stands in ((by_source, "+", "DBOS.recv"), (by_manifests, " ", "a wait for a message or event")):
        pin = result.json["changes"][0]
        assert (pin["id"], pin["verdict"]) == (by_source.json["changes"][0]["id"], "pin")
        assert (pin["line"], result.runs["invoice"]["stands"]) == (line_of("a(SECRET)"), stands)
        assert f"{sign}    b(SECRET)" in pin["diff"]
    assert shop.cli("accept", pin["id"], "--reason=please").is_refusal("A pin cannot")


def test_a_finding_that_says_a_run_may_break_must_be_named(shop):
    result = check(shop, "return c(FEE)", "b()\n    return c(FEE)", "def order", "def sale")
    assert result.runs["order"]["stands"] == "after b"  # its workflow is gone, so only its history can tell
    [change] = result.runs["invoice"]["changes"]
    assert "upgrade-check accept" not in text(shop)
    shop.cli("accept", change, "--reason=it is meant")
    assert accepted_in(again(shop)) == []
    shop.cli("accept", change, "--despite=wedges-if-passed", "--reason=the old workers are stopped")
    assert accepted_in(again(shop)) == ["invoice"]


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["--reason=..."], "in words"),
        (["--reason= "], "in words"),
        (["000000000000", "--reason=meant"], "not a change's id"),
    ],
)
def test_what_accept_refuses_it_does_not_record(dbos_shop, tmp_path, arguments, words):
    change = json.loads(dbos_shop.report.read_text())["changes"][-1]["id"]
    assert command(tmp_path, "upgrade_check", "accept", change, *arguments).is_refusal(words)
    assert not (tmp_path / FILE).exists()

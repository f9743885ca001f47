"""One edit is one decision, and the command that a report prints settles it."""

import json
import re
import shlex
import shutil

import pytest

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


def check(shop, *edits, flags=BY_SOURCE):
    """With the acceptances, if there are any."""
    write(shop.new, {"app.py": edited(SOURCE, *edits)})
    result = shop.check(*flags, *["--accept", FILE] * (shop.new / FILE).exists(), "--jobs=1")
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


def test_a_constant_is_one_change_across_workflows_and_up_through_parents(shop):
    result = check(shop, *DRONE)
    [change] = result.json["changes"]
    assert (change["title"], change["file"], change["line"]) == ("COURIER changed", "app.py", line_of("COURIER ="))
    assert change["diff"] == ['-COURIER = "post"', '+COURIER = "drone"']
    assert (change["runs"], change["workflows"]) == (4, ["grandparent", "order", "parent", "report"])
    assert sorted(change["causes"]) == sorted(each["id"] for each in result.json["causes"])
    assert text(shop).startswith("Not safe to deploy: 1 decision is open.\n")
    assert not re.search("rule \\d|frontier|input-drift", text(shop))

    paste(shop, "COURIER changed")
    assert "was not given it" in shop.check(*BY_SOURCE).json["notes"][0]
    after = check(shop, *DRONE, '"drone"', "(\n    'drone'  # flies\n)")
    assert (after.code, after.json["accepted"], after.json["answer"]) == (0, 4, "Safe to deploy: no decision is open.")
    lapsed = check(shop, '"post"', '"pigeon"')
    assert (lapsed.code, lapsed.json["accepted"], lapsed.json["unused_acceptances"]) == (1, 0, [change["id"]])


def test_a_run_that_two_changes_reach_needs_both(shop):
    changes = {each["title"]: each["id"] for each in check(shop, *DRONE, *DEARER).json["changes"]}
    paste(shop, "COURIER changed")
    result = check(shop, *DRONE, *DEARER)
    assert [name for name, each in result.runs.items() if not each["accepted"]] == ["invoice", "order"]
    assert result.json["decisions"] == 1
    (shop.new / FILE).unlink()
    assert shop.cli("accept", *changes.values(), "--reason=both are meant").code == 0
    assert check(shop, *DRONE, *DEARER).code == 0


def test_an_id_depends_on_neither_the_fleet_nor_the_kind_of_baseline(shop):
    edit = 'b("late")', 'b("later")'
    [by_source] = check(shop, *edit, flags=[*BY_SOURCE, "--workflow-name=order"]).json["changes"]
    shop.emit_manifests()
    [by_manifests] = check(shop, *edit, flags=BY_MANIFESTS).json["changes"]
    assert (by_manifests["id"], by_manifests["line"]) == (by_source["id"], line_of('b("late")'))


def test_a_finding_that_says_a_run_may_break_must_be_named(shop):
    edit = "return c(FEE)", "b()\n    return c(FEE)"
    [change] = check(shop, *edit).json["changes"]
    assert "upgrade-check accept" not in text(shop)
    shop.cli("accept", change["id"], "--reason=it is meant")
    assert check(shop, *edit).json["decisions"] == 1
    shop.cli("accept", change["id"], "--despite=wedges-if-passed", "--reason=the old workers are stopped")
    assert check(shop, *edit).code == 0


@pytest.mark.parametrize(("by_source", "stands"), [(True, "DBOS.recv"), (False, "a wait for a message or event")])
def test_a_pin_has_its_diff_and_its_real_place(shop, by_source, stands):
    write(shop.new, {"app.py": edited(SOURCE, *(edit := ("a(SECRET)", "b(SECRET)")))})
    by_source or shop.emit_manifests()
    result = check(shop, *edit, flags=BY_SOURCE if by_source else BY_MANIFESTS)
    [change] = result.json["changes"]
    assert (change["verdict"], change["line"], result.runs["invoice"]["stands"]) == ("pin", line_of(edit[0]), stands)
    assert f"{'+' if by_source else ' '}    b(SECRET)" in change["diff"]
    assert shop.cli("accept", change["id"], "--reason=please").is_refusal("A pin cannot")


def test_a_run_of_a_workflow_that_is_gone_stands_after_its_last_step(shop):
    assert check(shop, "def order", "def sale").runs["order"]["stands"] == "after b"


def test_the_diagram_marks_only_what_was_edited_and_keeps_its_branches(shop):
    stages = check(shop, *DEARER).json["stages"]["order"]
    assert [(each["name"], each["changed"], [one["label"] for one in each["branches"]]) for each in stages] == [
        ("b", False, []),
        ("stop", False, []),
        ("c", True, ["if stop()"]),
        ("b", False, ["else"]),
        ("a", False, []),
    ]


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


def test_a_renamed_payload_class_is_one_decision(tmp_path):
    source = block("""
        from dbos import DBOS
        from kit import stop
        class Hold:
            pass
        @DBOS.step()
        def reserve():
            return Hold()
        @DBOS.workflow()
        def order():
            reserve()
            stop()
    """)
    project = Project(tmp_path, "dbos", {"app.py": source}, {"app.py": edited(source, "Hold", "Reservation")})
    project.on_dbos().drive("start('order', app.order)")
    [change] = project.check(*BY_SOURCE).json["changes"]
    assert change["outcomes"] == {"payload-schema-violation": 1, "replay-failed": 1}

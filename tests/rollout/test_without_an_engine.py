"""The way back from source alone, and the baseline that a build's id names."""

from contextlib import chdir

import pytest

from structure.common.errors import InputError
from tests.support.project import command, edited, git, write
from upgrade_check.builds.by_id import with_each_build
from upgrade_check.model.report import Report
from upgrade_check.model.rollout import Rollout
from upgrade_check.model.run import BuildsInUse
from upgrade_check.options import Options
from upgrade_check.plan import plan

SOURCE = """
from dataclasses import dataclass
from temporalio import activity, workflow
@dataclass
class Parcel:
    weight: int
@activity.defn
async def ship(parcel: Parcel) -> None: ...
@activity.defn
async def notify() -> None: ...
@workflow.defn(name="NAME")
class Order:
    @workflow.signal
    def approve(self, level: int):
        self.level = level
    @workflow.run
    async def run(self):
        await workflow.execute_activity(ship, Parcel(1))
        await workflow.sleep(1)
"""
SLEEP = "await workflow.sleep(1)"
# Each edit, then its compatibility, rollback and side_by_side, and the line and words of what closes the way back.
EDITS = {
    "argument": (("Parcel(1)", "Parcel(2)"), "compatible compatible compatible", ""),
    "marker": (
        (SLEEP, f"if workflow.patched('x'):\n            await workflow.sleep(2)\n        {SLEEP}"),
        "compatible breaking breaking",
        "18 records patch x",
    ),
    "last_activity": (
        (SLEEP, f"{SLEEP}\n        await workflow.execute_activity(notify)"),
        "compatible breaking breaking",
        "19 records activity notify",
    ),
    "handler": (
        ("    @workflow.run", "    @workflow.signal\n    def hurry(self):\n        self.level = 9\n    @workflow.run"),
        "compatible breaking breaking",
        "15 takes signal hurry",
    ),
    "wider_type": (("level: int", "level: int | str"), "compatible breaking breaking", "a rollback changes the type"),
    "dropped_tail": ((SLEEP, "pass"), "breaking compatible breaking", ""),
}


@pytest.fixture(scope="module")
def diffed(tmp_path_factory):
    folder, sources = tmp_path_factory.mktemp("rollout"), {name: SOURCE.replace("NAME", name) for name in EDITS}
    write(folder / "old", {f"{name}.py": each for name, each in sources.items()})
    write(folder / "new", {f"{name}.py": edited(each, *EDITS[name][0]) for name, each in sources.items()})
    found = command(folder, "structure", "diff", "old", "new", "--format=json").json["workflows"]
    return {each["name"]: each for each in found}


@pytest.mark.parametrize("name", EDITS)
def test_diff_says_whether_there_is_a_way_back(diffed, name):
    found, (_, answers, words) = diffed[name], EDITS[name]
    assert [found[each] for each in ("compatibility", "rollback", "side_by_side")] == answers.split()
    why = found.get("why_no_rollback")
    assert words in f"{why['line']} {why['reason']}" if words else why is None


def test_on_dbos_a_step_may_record_a_class_that_the_baseline_lacks(tmp_path):
    source = """
        from dbos import DBOS
        class Payment: ...
        @DBOS.step()
        def pay() -> Payment:
            return Payment()
        @DBOS.workflow()
        def order():
            pay()
    """
    write(tmp_path, {"old/app.py": source, "new/app.py": edited(source, "return Payment", "return Card")})
    (tmp_path / "new/app.py").write_text((tmp_path / "new/app.py").read_text() + "class Card(Payment): ...\n")
    [found] = command(tmp_path, "structure", "diff", "old", "new", "--format=json").json["workflows"]
    assert (found["compatibility"], found["rollback"], found["why_no_rollback"]["line"]) == (
        "compatible",
        "undecided",
        9,
    )


@pytest.mark.parametrize(
    ("brings", "words", "absent"),
    [
        (None, "They can run side by side", "Stop the old"),
        ([], "Stop the old workers", "no pause"),
        (["marker", "step"], "1. Deploy the baseline with only the new activities", "messages"),
        (["marker"], "1. Deploy the candidate with patch_activation_callback", "activities"),
    ],
)
def test_the_plan_gives_an_order_in_which_workers_can_be_replaced(shop_on, brings, words, absent):
    report = Report.model_validate_json(shop_on("temporal").report.read_text())
    report.runs = [each for each in report.runs if each.passes]
    hindered = Rollout(workflow_name="order", rollback="breaking", side_by_side="breaking", brings=brings or [])
    report.rollout = [] if brings is None else [hindered]
    text = " ".join(plan(report, None, None).replace("#", "").split())
    assert words in text and absent not in text
    with pytest.raises(InputError, match="needs a Worker Deployment"):
        plan(report, None, None, 10)


def test_a_builds_id_is_never_an_option_a_path_or_a_way_to_another_commit(tmp_path):
    git(tmp_path, "init")
    for build in ("v1", "v2"):
        git(tmp_path, "commit", "--allow-empty", f"--message={build}")
        git(tmp_path, "tag", build)
    hostile = ["v2~1", "v2^", "v2@{0}", "--output=pwned", "../v1", "v1..v2", ":/v1", "HEAD", "@", "v1\n", "gone"]
    options = Options.of({"baseline_ref": "{build}"})
    with chdir(tmp_path):
        found = with_each_build(options, BuildsInUse(["v2"], [*hostile, "v1"], True))
        assert found.baseline_build == found.baseline_ref == ["v2", "v1"]
        with pytest.raises(InputError, match="Some runs are on no build"):
            with_each_build(options, BuildsInUse(["gone"], ["v1"], True))

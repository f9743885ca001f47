"""Compatibility in both commands' output and exit codes."""

import json
import shlex

import pytest
import yaml

from tests.packaging.formats import ROOT
from tests.support import shop as shops
from tests.support.project import BY_SOURCE, command, edited, git, write

FLOWS = """
from dbos import DBOS
@DBOS.step()
def ship(speed): ...
@DBOS.step()
def notify(): ...
@DBOS.workflow()
def order(size):
    if size > 1:
        DBOS.sleep(1)
    ship("slow")
"""
EDITS = {
    "compatible": ('"slow"', '"fast"'),
    "undecided": ("> 1", "> 2"),
    "breaking": ("    ship(", "    notify()\n    ship("),
}
TOLD = 'flows.py:10 adds step notify before step ship, with no patch. Put it behind DBOS.patch("...")'
INSERTED = ("return await c(1)", "await b()\n    return await c(1)")


@pytest.fixture(scope="module")
def builds(folder):
    write(folder, {"old/flows.py": FLOWS} | {f"{name}/flows.py": edited(FLOWS, *each) for name, each in EDITS.items()})
    return folder


def diff(folder, *arguments, **options):
    return command(folder, "structure", "diff", *arguments, **options)


@pytest.mark.parametrize(
    ("name", "codes"), [("compatible", [1, 0, 0]), ("undecided", [1, 1, 0]), ("breaking", [1, 1, 1])]
)
def test_each_level_of_fail_on_includes_the_worse_ones(builds, name, codes):
    levels = [[], ["--fail-on=undecided"], ["--fail-on=breaking"]]
    assert [diff(builds, "old", name, *each).code for each in levels] == codes


def test_every_format_gives_the_reason_the_line_and_the_fix(builds, tmp_path):
    assert f"breaking: {TOLD}" in diff(builds, "old", "breaking").out
    annotated = diff(builds, "old", "breaking", "--format=github", env={"GITHUB_STEP_SUMMARY": str(tmp_path / "job")})
    assert annotated.out.startswith("::error ") and "file=flows.py,line=10" in annotated.out
    assert (summary := (tmp_path / "job").read_text()) == diff(builds, "old", "breaking", "--format=markdown").out
    assert TOLD in summary.replace("`", "")


@pytest.mark.parametrize(
    "getter", ["@functools.cache\ndef limits():\n    return {}", "def limits(kept={}):\n    return kept"]
)
def test_start_up_code_can_fill_what_a_guard_gets_from_a_function(tmp_path, getter):
    flows = f"import functools\n{getter}\n" + edited(FLOWS, "> 1", "> limits()['size']")
    for build, size in (("old", 1), ("new", 2)):
        start_up = f"import flows\ndef main():\n    flows.limits()['size'] = {size}\n"
        write(tmp_path, {f"{build}/flows.py": flows, f"{build}/worker.py": start_up})
    assert "which the change to worker.py may have set" in diff(tmp_path, "old", "new").out


def test_manifests_give_what_folders_give_unless_one_is_older(builds):
    for name in ("old", "compatible"):
        command(builds / name, "structure", "--emit-structure", f"../{name}.json")
    assert diff(builds, "old.json", "compatible.json").out == diff(builds, "old", "compatible").out
    manifest = json.loads((builds / "old.json").read_text())
    (builds / "older.json").write_text(json.dumps(manifest | {"model_version": 2}))
    older = diff(builds, "older.json", "compatible.json", "--fail-on=undecided")
    assert older.code == 1 and "--emit-structure" in older.out


def test_the_hook_stops_a_breaking_commit_and_no_other(tmp_path):
    [hook] = yaml.safe_load((ROOT / ".pre-commit-hooks.yaml").read_text())
    program, *arguments = [*shlex.split(hook["entry"]), *hook["args"]]
    write(tmp_path, {"flows.py": FLOWS})
    for each in (["init"], ["add", "."], ["commit", "-m", "first"]):
        git(tmp_path, *each)
    for name, change in EDITS.items():
        write(tmp_path, {"flows.py": edited(FLOWS, *change)})
        assert (program, command(tmp_path, "structure", *arguments).code) == ("harvest-verify", name == "breaking")


def check(shop, tmp_path, *flags, **edits):
    write(tmp_path, {"kit.py": (shop.old / "kit.py").read_text()} | shops.modules(shop.engine, **edits))
    baseline = [shop.old if each == "../v1" else each for each in BY_SOURCE]
    return shop.cli("--app=app", *shop.where, *baseline, *flags, folder=tmp_path)


def test_a_command_added_ahead_is_a_risk_of_breakage(shop, tmp_path):
    result = check(shop, tmp_path, "--format=json", "--fail-on=breakage", order=INSERTED)
    run = result.runs["order-1"]
    assert (result.code, run["verdict"], run["risk"]) == (1, "review", "breakage")
    assert "wedges-if-passed" in {each["kind"] for each in run["findings"]}
    told = check(shop, tmp_path, "--fail-on=pin", order=INSERTED)
    assert told.code == 0 and "next: put it behind" in told.out and "next: upgrade-check accept" not in told.out


def test_another_argument_ahead_is_a_risk_of_behaviour_only(shop, tmp_path):
    result = check(shop, tmp_path, "--format=json", "--fail-on=breakage", order=shops.CANDIDATE["order"])
    assert (result.code, result.runs["order-1"]["verdict"], result.runs["order-1"]["risk"]) == (
        0,
        "review",
        "behaviour",
    )


def test_a_breaking_workflow_with_no_run_in_flight_leads_the_report(dbos_shop, tmp_path):
    result = check(dbos_shop, tmp_path, quick=("await b(total)", "await c(total)"))
    assert result.code == 0 and "quick" in result.out.split("\n")[0] and "replaces step b with step c" in result.out


@pytest.mark.parametrize(("stored", "code"), [("flows.RATES[2] = 0", 1), ("print(2)", 0)])
def test_start_up_code_can_make_an_argument_raise(tmp_path, stored, code):
    flows = "RATES = {1: 9}\n" + edited(FLOWS, "def order(size):", "def order(size):\n    ship(9 // RATES[size])")
    start_up = "import flows\ndef main():\n    flows.RATES[2] = 3\n"
    write(tmp_path, {"old/flows.py": flows, "old/worker.py": start_up, "new/flows.py": flows})
    write(tmp_path, {"new/worker.py": start_up + "def later():\n    " + stored})
    assert diff(tmp_path, "old", "new", "--fail-on", "undecided").code == code


@pytest.mark.parametrize(("rows", "code"), [("{c: i for i, c in enumerate('ab')}", 0), ("{c: [] for c in 'ab'}", 1)])
def test_only_a_row_that_can_change_is_altered_by_code_that_reads_it(tmp_path, rows, code):
    flows = f"ROWS = {rows}\n" + edited(FLOWS, "size > 1", "ROWS[size]")
    for build, word in (("old", "list"), ("new", "fill")):
        start_up = f"import flows, kit\ndef main():\n    row = flows.ROWS['a']\n    kit.{word}(row)\n"
        write(tmp_path, {f"{build}/flows.py": flows, f"{build}/worker.py": start_up})
    assert diff(tmp_path, "old", "new", "--fail-on", "undecided").code == code


def test_an_activity_may_become_a_method(tmp_path):
    flow = """
@workflow.defn
class Order:
    @workflow.run
    async def run(self):
        await workflow.execute_activity(ship, 1)
"""
    function = "@activity.defn\nasync def ship(size: int): ..."
    method = "class Post:\n    @activity.defn(name='ship')\n    async def run(self, size: int): ...\nship = Post.run"
    for build, step in (("old", function), ("new", method)):
        write(tmp_path, {f"{build}/flows.py": f"from temporalio import activity, workflow\n{step}{flow}"})
    assert diff(tmp_path, "old", "new", "--fail-on", "undecided").code == 0

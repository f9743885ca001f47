"""What belongs to a build, what start-up code is run, and what a report says that it rests on."""

import hashlib
import json
import shutil

import pytest

from tests.support.project import BY_MANIFESTS, BY_SOURCE, Project, command, git, write

APP = """
import sys
from pathlib import Path
from dbos import DBOS
from kit import a, b, stop
TOP = Path(__file__).parents[1]
sys.path += [str(TOP / "libraries"), str(TOP / "module")]
import in_a_sibling, in_a_submodule, behind_a_link
RATES = {"base": (TOP / "rates.bin").read_text()}
@DBOS.workflow()
def sibling():
    return stop(), a(in_a_sibling.fee())
@DBOS.workflow()
def submodule():
    return stop(), a(in_a_submodule.fee())
@DBOS.workflow()
def link():
    return stop(), a(behind_a_link.fee())
@DBOS.workflow()
def large_file():
    return stop(), a(RATES["base"])
"""
FEE = "def fee():\n    return {}\n"
PLACES = {
    "sibling": ("libraries/in_a_sibling.py", FEE.format(2)),
    "submodule": ("module/in_a_submodule.py", FEE.format(2)),
    "link": ("elsewhere/fees.py", FEE.format(2)),
    "large_file": ("rates.bin", "eight"),
}
NEEDS_MAIN = """
from dbos import DBOS
from kit import a, b, stop
OPTIONS = {}
@DBOS.workflow()
def flow():
    a() if OPTIONS.get("ready") else b()
    stop()
    a(OPTIONS.get("limit"))
"""
GATE = """
import app
from upgrade_check import UpgradeCheck
def fill(table, **values):
    dict.update(table, values)
async def prepare():
    fill(app.OPTIONS, ready=True, limit={})
check = UpgradeCheck.dbos(modules=["app"], start_up=prepare)
"""


def commit(folder):
    for arguments in (["init"], ["add", "."], ["commit", "-m", "baseline"], ["tag", "v1"]):
        git(folder, *arguments)


@pytest.fixture(scope="module")
def monorepo(folder):
    """Its baseline is committed, with `rates.bin` as git-lfs leaves it."""
    project = Project(folder, "dbos", {"app.py": APP}).on_dbos()
    top = project.top = folder / "repository"
    project.old = project.new = shutil.copytree(project.old, top / "service")
    name = hashlib.sha256(b"seven").hexdigest()
    pointer = f"version https://git-lfs.github.com/spec/v1\noid sha256:{name}\nsize 5\n"
    write(top, {path: FEE.format(1) for path, _ in PLACES.values()} | {"rates.bin": pointer})
    (top / "service/behind_a_link.py").symlink_to("../elsewhere/fees.py")
    commit(top / "module")
    commit(top)
    write(top, {"rates.bin": "seven", f".git/lfs/objects/{name[:2]}/{name[2:4]}/{name}": "seven"})
    project.drive(f"for name in {list(PLACES)}: start(name, getattr(app, name))")
    return project


@pytest.mark.parametrize("place", PLACES)
def test_a_ref_holds_all_of_the_repository(monorepo, tmp_path, place):
    top = shutil.copytree(monorepo.top, tmp_path / "repository", symlinks=True)
    write(top, dict([PLACES[place]]))
    result = monorepo.check("--baseline-ref=v1", "--baseline-build=v1", folder=top / "service")
    assert result.verdicts == dict.fromkeys(PLACES, "migrate") | {place: "review"}


def test_diff_sees_the_data_files_of_two_folders(tmp_path):
    source = "from dbos import DBOS\n@DBOS.workflow()\ndef flow():\n    return open('terms.txt').read()\n"
    for name, terms in (("a", "30 days"), ("same", "30 days"), ("b", "60 days")):
        write(tmp_path / name, {"app.py": source, "terms.txt": terms})
    assert [command(tmp_path, "structure", "diff", "a", each).code for each in ("same", "b")] == [0, 1]


@pytest.fixture(scope="module")
def needs_main(tmp_path_factory):
    files = {"app.py": NEEDS_MAIN, "gate.py": GATE.format(1)}
    project = Project(tmp_path_factory.mktemp("main"), "dbos", files, {"gate.py": GATE.format(2)}).on_dbos()
    project.drive("app.OPTIONS.update(ready=True)\nstart('run', app.flow)")
    project.emit_manifests()
    return project


def test_a_run_that_needs_the_workers_main_is_not_pinned(needs_main):
    manifests = ["--baseline-structure=../v1.json", "--candidate-structure=../v1.json", "--baseline-build=v1"]
    result = needs_main.check(*manifests, folder=needs_main.old)
    [finding] = result.runs["run"]["findings"]
    assert finding["kind"] == "already-broken" and "--worker" in finding["detail"]
    assert "only imported" in result.json["basis"][1]
    assert needs_main.check(*manifests, app="gate:check", folder=needs_main.old).verdicts == {"run": "migrate"}


def test_start_up_code_is_run_and_compared_in_both_builds(needs_main):
    result = needs_main.check(*BY_SOURCE, app="gate:check")
    [finding] = result.runs["run"]["findings"]
    assert finding["kind"] == "wiring-changed" and "OPTIONS" in finding["detail"]
    assert result.json["basis"] == [
        "Baseline: the source in ../v1; wiring compared in both builds; "
        "dependencies not compared (no lock file, and no --baseline-python).",
        "Start-up: the application was imported, and its start_up= was run.",
    ]


def test_a_manifest_with_no_inventory_supports_no_migrate(needs_main):
    manifest = json.loads((needs_main.root / "v1.json").read_text())
    (needs_main.root / "old.json").write_text(json.dumps({key: manifest[key] for key in manifest.keys() - {"files"}}))
    run = needs_main.check("--baseline-structure=../old.json", *BY_MANIFESTS[2:], app="gate:check").runs["run"]
    [finding] = run["findings"]
    assert finding["kind"] == "structure-unavailable" and "--emit-structure" in finding["detail"]

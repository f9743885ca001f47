"""How the application and its baseline are loaded."""

import json
import os
import shutil
import subprocess
import sys
import venv

import pytest

from tests.support.project import BY_MANIFESTS, BY_SOURCE, Project, command, edited, git, write
from tests.support.shop import CANDIDATE, IN_FLIGHT, modules, start
from upgrade_check import InputError, UpgradeCheck

EAGER = """
from dbos import DBOS, SQLAlchemyDatasource
DBOS(config={{"name": "shop", "system_database_url": {url!r}}})
source = SQLAlchemyDatasource.create("sqlite:///created.sqlite")
import app
DBOS.launch()
DBOS.register_queue("mail")
DBOS.start_workflow(app.quick.main)
"""
SCRIPT = """
from upgrade_check import UpgradeCheck, run_command
check = UpgradeCheck.dbos(modules=["app"], config={config})
if __name__ == "__main__":
    raise SystemExit(run_command(check))
"""
CODEC = """
import json
from dbos import Serializer
class Reversed(Serializer):
    def name(self):
        return "reversed"
    def serialize(self, data):
        return json.dumps(data)[::-1]
    def deserialize(self, text):
        return json.loads(text[::-1])
"""


@pytest.fixture
def copy(dbos_shop, tmp_path):
    """Both builds, free to change, with the shop's runs."""
    project = Project(tmp_path, "dbos", modules("dbos"), modules("dbos", **CANDIDATE))
    return project.on_dbos(dbos_shop.url)


def test_an_application_that_launches_at_import_writes_nothing(copy, dbos_shop):
    write(copy.new, {"eager.py": EAGER.format(url=copy.url)})
    before = {each: each.read_bytes() for each in dbos_shop.root.glob("runs.sqlite*") if "-shm" not in each.name}
    assert copy.check(*BY_SOURCE[2:], app="eager").runs.keys() == IN_FLIGHT.keys()
    assert {each: each.read_bytes() for each in before} == before and not list(copy.root.rglob("*.sqlite"))


@pytest.mark.parametrize(
    ("source", "words"),
    [
        ("import kit\nraise ValueError(kit.SECRET)", "raised ValueError at app.py:2"),
        ("import nowhere", "no module named nowhere"),
        ("def broken(:", "SyntaxError at app.py:1"),
        ("import kit\nkit.a()", "refused the body of step a at app.py:2"),
        ("import psycopg\npsycopg.connect('host=127.0.0.1 port=1')", "add --allow-connect 127.0.0.1:1"),
        ("import dbos", "defines no DBOS or Temporal workflow"),
        ("import os\nos._exit(0)", "ended while importing"),
    ],
)
def test_an_application_that_cannot_be_loaded(copy, source, words):
    write(copy.new, {"app.py": source})
    assert copy.check().is_refusal(words)


def test_an_unsupported_dbos_is_named(copy):
    write(copy.new, {"dbos-4.0.0.dist-info/METADATA": "Name: dbos\nVersion: 4.0.0\n"})
    assert copy.check().is_refusal("dbos 4.0.0 is not supported")


def test_manifests_must_be_both_current_and_from_one_toolchain(copy):
    copy.emit_manifests()
    assert copy.check(*BY_MANIFESTS[:2]).is_refusal("or neither")
    write(copy.new, modules("dbos", steady=("a(", "b(")))
    assert copy.check(*BY_MANIFESTS).is_refusal("manifest does not match")
    manifest = json.loads((copy.root / "v1.json").read_text())
    (copy.root / "v1.json").write_text(json.dumps(manifest | {"python": "3.9"}))
    assert copy.check(*BY_MANIFESTS).is_refusal("different toolchains")


def test_the_everyday_command_leaves_the_working_tree_alone(copy):
    """With a `src` layout that is installed in editable mode, defaults in pyproject.toml, and a borrowed script."""
    root = copy.root / "repository"
    shutil.copytree(copy.old, root / "src")
    for arguments in (["init"], ["add", "."], ["commit", "-m", "baseline"], ["tag", "v1"]):
        git(root, *arguments)
    write(root / "src", modules("dbos", **CANDIDATE) | {"gate.py": SCRIPT.format(config={})})
    write(root, {"pyproject.toml": '[tool.upgrade-check]\napp = "gate:check"\nbaseline-build = "v1"\nformat = "json"'})
    before = git(root, "status", "--porcelain", "--ignored")
    result = command(root, "upgrade_check", *copy.where, "--baseline-ref=v1", env={"PYTHONPATH": str(root / "src")})
    assert result.verdicts == IN_FLIGHT and "can still reach src/order.py" in result.out
    assert git(root, "status", "--porcelain", "--ignored") == before


def test_a_baseline_that_imports_the_candidates_files_is_refused(copy):
    (copy.old / "app.py").write_text(f"import sys\nsys.path.insert(0, {str(copy.new)!r})\nimport order, refund, steady")
    assert copy.check(*BY_SOURCE).is_refusal("Cannot use the baseline")


def test_a_baseline_with_other_dependencies(copy):
    venv.create(environment := copy.root / "environment", symlinks=True)
    packages = next(environment.glob("lib/*/site-packages"))
    write(packages, {"retired.py": "", "shared.pth": next(each for each in sys.path if each.endswith("site-packages"))})
    (copy.old / "app.py").write_text("import retired, order, refund, steady")
    assert copy.check(*BY_SOURCE).is_refusal("no module named retired")
    assert copy.check(*BY_SOURCE, "--baseline-python", environment / "bin/python").verdicts == IN_FLIGHT


def test_another_python_or_engine_is_a_change(dbos_shop):
    result = dbos_shop.check(*BY_SOURCE, "--baseline-python", os.environ["TEST_OLDEST_PYTHON"])
    assert result.verdicts == IN_FLIGHT | {"steady-1": "review"}
    assert "Python went from 3." in result.out and "dbos went from 2.31.1 to 3." in result.out


def test_an_upgraded_dependency_is_not_cleared_by_any_proof(copy):
    for folder, version in ((copy.old, "8.1"), (copy.new, "8.2")):
        source = edited((folder / "steady.py").read_text(), "a(SECRET)", "a(click.unstyle(SECRET))")
        write(folder, {"steady.py": f"import click\n{source}", "requirements.txt": f"click=={version}"})
    [finding] = copy.check(*BY_SOURCE).runs["steady-1"]["findings"]
    assert finding["kind"] == "dependency-changed" and "click went from 8.1 to 8.2" in finding["detail"]


def test_a_teams_own_command_with_its_serializer(tmp_path):
    script = "import codec" + SCRIPT.format(config="{'serializer': codec.Reversed()}")
    project = Project(tmp_path, "dbos", modules("dbos") | {"codec.py": CODEC, "gate.py": script}).on_dbos()
    start(project, ["order-1"], serializer="Reversed")
    without = project.check(*BY_SOURCE[2:])
    assert without.json["causes"][0]["kind"] == "history-undecodable" and "serializer" in without.json["notes"][0]
    own = subprocess.run([sys.executable, "gate.py", *project.where, *BY_SOURCE], cwd=project.new, capture_output=True)
    assert (own.returncode, own.stdout.splitlines()[-1]) == (0, b"1 migrate, 0 review, 0 pin")


@pytest.mark.parametrize("start", [["gate.py"], ["-m", "upgrade_check", "--app=gate:check"]])
def test_an_application_with_its_own_package_called_structure(copy, start):
    script = "import structure.common\nassert structure.common.OURS" + SCRIPT.format(config={})
    for folder in (copy.old, copy.new):
        write(folder, {"structure/__init__.py": "", "structure/common.py": "OURS = True", "gate.py": script})
    done = subprocess.run([sys.executable, *start, *copy.where, *BY_SOURCE], cwd=copy.new, capture_output=True)
    assert (done.returncode, done.stdout.splitlines()[-1:]) == (1, [b"1 migrate, 4 review, 1 pin"]), done.stderr


def test_as_a_library(copy, monkeypatch):
    monkeypatch.chdir(copy.new)
    check = UpgradeCheck.dbos(modules=["app"])
    report = check.run(database_url=copy.url, baseline_source=copy.old, baseline_build="v1")
    assert {each.execution_id: each.verdict for each in report.runs} == IN_FLIGHT
    assert (report.pin, report.exit_code) == (1, 1) and "order" not in sys.modules
    with pytest.raises(InputError, match="limit"):
        check.run(database_url=copy.url, limit=0)

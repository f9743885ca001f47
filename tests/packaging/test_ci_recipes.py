import shutil
import subprocess

from tests.packaging.formats import ROOT
from tests.support.project import checked, git

ACTION = ROOT / ".github/actions/upgrade-check"


def test_the_recipes_and_their_use_of_the_action_pass_actionlint(tmp_path):
    shutil.copytree(ACTION, tmp_path / ACTION.relative_to(ROOT))
    shutil.copytree(ROOT / "docs/recipes", tmp_path / ".github/workflows")
    git(tmp_path, "init")
    linted = subprocess.run(["actionlint", "-verbose"], cwd=tmp_path, capture_output=True, text=True)
    assert linted.returncode == 0 and "Found 0 errors in 3 files" in linted.stderr, linted.stdout


def test_the_actions_check_writes_the_summary_and_never_leaves_a_stale_comment(dbos_shop, tmp_path, monkeypatch):
    def step(app):
        monkeypatch.setenv("APP", app)
        done = subprocess.run(["bash", ACTION / "check.sh"], cwd=dbos_shop.new, capture_output=True, text=True)
        return checked(done.returncode, done.stdout, done.stderr).code, (tmp_path / "upgrade-check.md").read_text()

    for name in ("GITHUB_OUTPUT", "GITHUB_STEP_SUMMARY"):
        monkeypatch.setenv(name, str(tmp_path / name))
    monkeypatch.setenv("RUNNER_TEMP", str(tmp_path))
    monkeypatch.setenv("BASELINE_BUILD", "v1")
    monkeypatch.setenv("ARGUMENTS", "\n".join([*dbos_shop.where, "--baseline-source=../v1", ""]))
    code, comment = step("app")
    assert code == 1 and "1 migrate, 4 review, 1 pin" in comment
    assert (tmp_path / "GITHUB_STEP_SUMMARY").read_text() == comment
    code, stale = step("missing")
    assert code == 2 and "INCOMPLETE" in stale
    assert (
        stale.split("\n")[0] == comment.split("\n")[0] and stale.split("\n")[0] in (ACTION / "comment.sh").read_text()
    )

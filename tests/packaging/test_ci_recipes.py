import json
import os
import re
import shutil
import subprocess

from tests.packaging.formats import ROOT
from tests.support.project import BY_SOURCE, checked, git

ACTION = ROOT / ".github/actions/upgrade-check"


def test_the_recipes_and_their_use_of_the_action_pass_actionlint(tmp_path):
    shutil.copytree(ACTION, tmp_path / ACTION.relative_to(ROOT))
    shutil.copytree(
        ROOT / "docs/recipes", tmp_path / ".github/workflows", ignore=shutil.ignore_patterns("kubernetes-*")
    )
    git(tmp_path, "init")
    linted = subprocess.run(["actionlint", "-verbose"], cwd=tmp_path, capture_output=True, text=True)
    assert linted.returncode == 0 and "Found 0 errors in 4 files" in linted.stderr, linted.stdout


def test_the_actions_check_writes_the_summary_and_never_leaves_a_stale_comment(dbos_shop, tmp_path, monkeypatch):
    def step(app):
        monkeypatch.setenv("APP", app)
        done = subprocess.run(["bash", ACTION / "check.sh"], cwd=dbos_shop.new, capture_output=True, text=True)
        return checked(done.returncode, done.stdout, done.stderr).code, (tmp_path / "upgrade-check.md").read_text()

    for name in ("GITHUB_OUTPUT", "GITHUB_STEP_SUMMARY"):
        monkeypatch.setenv(name, str(tmp_path / name))
    monkeypatch.setenv("RUNNER_TEMP", str(tmp_path))
    monkeypatch.setenv("BASELINE_BUILD", "v1")
    monkeypatch.setenv("ARGUMENTS", "\n".join([*dbos_shop.where, "--baseline-source ../v1", ""]))
    code, comment = step("app")
    assert code == 1 and "1 migrate, 4 review, 1 pin" in comment
    assert (tmp_path / "GITHUB_STEP_SUMMARY").read_text() == comment
    monkeypatch.setenv("WORKER", "python absent.py $(touch pwned)\n")
    code, stale = step("")
    assert not (dbos_shop.new / "pwned").exists()
    assert code == 2 and "INCOMPLETE" in stale
    assert (
        stale.split("\n")[0] == comment.split("\n")[0] and stale.split("\n")[0] in (ACTION / "comment.sh").read_text()
    )


def test_a_restored_cache_leaves_nothing_to_analyse_on_another_runner(dbos_shop, tmp_path, monkeypatch):
    def job(runner):
        for build in (dbos_shop.old, dbos_shop.new):
            shutil.copytree(build, runner / build.name, copy_function=shutil.copyfile)
        given = os.environ | {"RUNNER_TEMP": str(runner), "GITHUB_OUTPUT": os.devnull}
        assert subprocess.run(["bash", ACTION / "check.sh"], cwd=runner / "v2", env=given).returncode == 1
        return json.loads((runner / "upgrade-check.json").read_text())["runs"]

    def entries():
        return {each: each.stat().st_ino for each in restored.rglob("*")}

    monkeypatch.delenv("HARVEST_VERIFY_CACHE")
    monkeypatch.setenv("ARGUMENTS", "\n".join(["--app=app", *dbos_shop.where, *BY_SOURCE]))
    [folder] = set(re.findall(r"path: \${{ runner.temp }}/(.+)", (ACTION / "action.yml").read_text()))
    cold = job(tmp_path / "first")
    restored = shutil.copytree(tmp_path / "first" / folder, tmp_path / "second" / folder, copy_function=shutil.copyfile)
    before = entries()
    assert job(tmp_path / "second") == cold and len(before) > 10
    assert entries() == before  # whatever is analysed is written, and to a new file


# GitHub's side of `gh api`, with the comments in a file.
GH = """#!/usr/bin/env bash
change() { jq --arg user "${AS:-}" --rawfile body "${2#body=@}" "$1" comments >next && mv next comments; }
case "$*" in
  "api user"*) [ -n "${AS:-}" ] && echo "$AS" ;;
  *--paginate*) jq --raw-output "${@: -1}" comments ;;
  *) [ -z "${READ_ONLY:-}" ] || { echo "gh: Resource not accessible by integration (HTTP 403)" >&2; exit 1; } ;;&
  *PATCH*) change ".[${5##*/}].body = \\$body" "$7" ;;
  *POST*) change '. + [{id: length, $body,
    user: {login: $user, type: (if $user == "" then "Bot" else "User" end)}}]' "$7" ;;
esac
"""


def test_each_job_keeps_one_comment_whoever_owns_the_token(tmp_path):
    def comment(text, **variables):
        (tmp_path / "upgrade-check.md").write_text(f"<!-- upgrade-check:check -->\n{text}\n")
        given = {
            "PATH": f"{tmp_path}:{os.environ['PATH']}",
            "RUNNER_TEMP": ".",
            "GITHUB_REPOSITORY": "o/r",
            "PULL_REQUEST": "1",
        }
        done = subprocess.run(["bash", ACTION / "comment.sh"], cwd=tmp_path, env=given | variables, capture_output=True)
        assert done.returncode == 0, done.stderr
        return [each["body"].split("\n")[1] for each in json.loads((tmp_path / "comments").read_text())]

    (tmp_path / "gh").write_text(GH)
    (tmp_path / "gh").chmod(0o755)
    earlier = [("User", "<!-- upgrade-check:check -->\nquoted"), ("Bot", "<!-- upgrade-check:check -->\nof no job")]
    comments = [
        {"id": n, "user": {"login": "someone", "type": kind}, "body": body} for n, (kind, body) in enumerate(earlier)
    ]
    (tmp_path / "comments").write_text(json.dumps(comments))
    assert comment("eu", GITHUB_JOB="eu") == ["quoted", "eu"]
    assert comment("us", GITHUB_JOB="us", AS="deployer") == ["quoted", "eu", "us"]
    assert comment("us again", GITHUB_JOB="us", AS="deployer") == ["quoted", "eu", "us again"]
    assert comment("matrix", GITHUB_JOB="eu", WHICH_CHECK="1") == ["quoted", "eu", "us again", "matrix"]
    assert comment("fork", GITHUB_JOB="eu", READ_ONLY="1")[1] == "eu"

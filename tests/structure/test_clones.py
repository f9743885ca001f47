"""Repositories as CI and hooks really meet them."""

import pytest

from tests.support.project import command, git, write

FLOWS = "from dbos import DBOS\n@DBOS.step()\ndef a(): ...\n@DBOS.workflow()\ndef order():\n    a()\n    DBOS.recv()\n"
BROKEN = FLOWS.replace("    a()\n", "")
HOOK = "HEAD", "--fail-on", "breaking"


def commit(folder, files):
    write(folder, files)
    for each in (["init", "-b", "main"], ["add", "-A"], ["commit", "--allow-empty", "-m", "change"]):
        git(folder, *each)
    return folder


def diff(folder, *arguments, **variables):
    return command(folder, "structure", "diff", *arguments, env=variables)


@pytest.fixture
def with_a_submodule(tmp_path):
    commit(tmp_path / "common", {"rates.py": "FEE = 1"})
    shop = commit(tmp_path / "shop", {"flows.py": FLOWS})
    git(shop, "-c", "protocol.file.allow=always", "submodule", "add", "../common", "common")
    return commit(shop, {})


def test_a_submodule_that_moved_must_be_checked_out(with_a_submodule, tmp_path):
    commit(with_a_submodule / "common", {"rates.py": "FEE = 2"})
    commit(commit(with_a_submodule, {}), {"notes.txt": "later"})
    git(tmp_path, "clone", "shop", "ci")
    assert diff(tmp_path / "ci", "HEAD^").code == 0
    assert diff(tmp_path / "ci", "HEAD^^").is_refusal("submodule common may differ")


def test_a_word_that_is_a_ref_and_a_folder(tmp_path):
    commit(tmp_path, {"main/flows.py": FLOWS})
    write(tmp_path, {"main/flows.py": BROKEN})
    assert diff(tmp_path, "main").is_refusal("Write ./main for that, or main^0 for the ref")
    assert diff(tmp_path, "main^0").code == 1


def test_a_clone_that_lacks_a_picture(tmp_path):
    commit(tmp_path, {"flows.py": FLOWS, "logo.png": "old"})
    blob = git(tmp_path, "rev-parse", "HEAD:logo.png").strip()
    commit(tmp_path, {"flows.py": BROKEN, "logo.png": "new"})
    (tmp_path / ".git/objects" / blob[:2] / blob[2:]).unlink()
    assert command(tmp_path, "structure", "--ref=HEAD^", "--emit-structure=../old.json").code == 0
    assert diff(tmp_path, "HEAD^").code == 1


@pytest.mark.parametrize(("later", "code"), [("old", 0), ("new", 1)])
def test_a_clone_that_lacks_a_file_which_a_workflow_may_read(tmp_path, later, code):
    flows = FLOWS.replace("order():\n    a()", "order(name):\n    if open(name).read():\n        a()")
    commit(tmp_path, {"flows.py": flows, "tour.mp4": "old"})
    blob = git(tmp_path, "rev-parse", "HEAD:tour.mp4").strip()
    commit(tmp_path, {"tour.mp4": later})
    (tmp_path / ".git/objects" / blob[:2] / blob[2:]).unlink()
    (tmp_path / "tour.mp4").unlink()
    assert diff(tmp_path, "HEAD^", "HEAD", "--fail-on", "undecided").code == code


def test_the_hook_lets_a_project_begin(tmp_path):
    git(tmp_path, "init")
    assert diff(tmp_path, *HOOK, PRE_COMMIT="1").code == 0
    write(commit(tmp_path, {"notes.txt": ""}), {"flows.py": FLOWS})
    assert "added" in diff(tmp_path, *HOOK, PRE_COMMIT="1", GIT_INDEX_FILE=".git/index").out


def test_the_hook_in_ci_judges_what_was_committed(tmp_path):
    commit(commit(tmp_path, {"flows.py": FLOWS}), {"flows.py": BROKEN})
    assert diff(tmp_path, *HOOK, PRE_COMMIT="1").code == 1
    assert diff(commit(tmp_path, {}), *HOOK, PRE_COMMIT="1", PRE_COMMIT_FROM_REF="HEAD^^").code == 1


def test_the_hook_in_a_linked_worktree(with_a_submodule, tmp_path):
    git(with_a_submodule, "worktree", "add", "../linked")
    git(tmp_path / "linked", "-c", "protocol.file.allow=always", "submodule", "update", "--init")
    own = str(with_a_submodule / ".git/worktrees/linked")
    assert diff(tmp_path / "linked", *HOOK, PRE_COMMIT="1", GIT_DIR=own, GIT_INDEX_FILE=f"{own}/index").code == 0


def test_a_submodule_that_is_gone_is_not_taken_for_empty(with_a_submodule):
    git(with_a_submodule, "rm", "common")
    assert diff(commit(with_a_submodule, {}), "HEAD^").is_refusal("If it is gone from that path")


def test_a_name_that_a_tag_and_a_branch_share(tmp_path):
    git(commit(tmp_path, {"flows.py": FLOWS}), "branch", "v1")
    git(commit(tmp_path, {"flows.py": BROKEN}), "tag", "v1")
    assert diff(tmp_path, "v1").is_refusal("Write refs/heads/v1 or refs/tags/v1")


def test_the_hook_judges_the_commits_that_it_is_given(tmp_path):
    commit(commit(tmp_path, {"flows.py": FLOWS}), {"flows.py": BROKEN})
    write(tmp_path, {"flows.py": f"{BROKEN}# as a formatter left it\n"})
    assert diff(tmp_path, *HOOK, PRE_COMMIT="1", CI="true").code == 1
    git(tmp_path, "checkout", "--force", "HEAD^")
    assert diff(tmp_path, *HOOK, PRE_COMMIT="1", PRE_COMMIT_FROM_REF="HEAD", PRE_COMMIT_TO_REF="main").code == 1


def test_the_hook_lets_a_syntax_error_be_mended(tmp_path):
    write(commit(commit(tmp_path, {"flows.py": FLOWS}), {"flows.py": f"{FLOWS}("}), {"flows.py": FLOWS})
    assert diff(tmp_path, *HOOK, PRE_COMMIT="1", GIT_INDEX_FILE=".git/index").code == 0


def test_two_commits_are_compared_whatever_the_working_tree_holds(tmp_path):
    commit(tmp_path, {"flows.py": FLOWS, "gone.py": "LIMIT = 1"})
    git(tmp_path, "rm", "gone.py")
    write(commit(tmp_path, {}), {"gone.py": "LIMIT = 2"})
    assert diff(tmp_path, "HEAD^", "HEAD").code == 0

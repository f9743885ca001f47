"""`harvest-verify`, as it is typed."""

import os
import pty
import subprocess
import sys
from contextlib import suppress

import pytest

from tests.structure.digest_cases import SHOP
from tests.structure.trees import write_tree
from tests.support.project import command, edited, git, write

RISKY = """
#: a.py
@DBOS@
import logging, os, random, threading, time
def stamp():
    return time.time()
@DBOS.step()
def safe():
    return random.random()
@DBOS.workflow()
def clean():
    started = time.time()
    logging.info("at %s", started)
    safe()
@DBOS.workflow()
def unknown(code):
    eval(code)
@DBOS.workflow()
def risky():
    threading.Thread()
    return stamp(), random.random(), os.environ["A"], open("/b")
"""


def harvest(folder, *arguments):
    return command(folder, "structure", *arguments)


@pytest.fixture(scope="module")
def repository(folder):
    write_tree(folder, SHOP)
    write(folder, {"shop/boom.py": "open('imported', 'w')"})
    for arguments in (["init"], ["add", "."], ["commit", "-m", "first"], ["tag", "v1"]):
        git(folder, *arguments)
    return write_tree(folder, edited(SHOP, "RATE = 3", "RATE = 4"))


def test_a_ref_gives_the_bytes_that_its_checkout_gives(repository, tmp_path):
    before = git(repository, "status", "--porcelain")
    harvest(repository, "--ref=v1", "--emit-structure", tmp_path / "ref.json")
    git(repository, "clone", ".", tmp_path / "checkout")
    harvest(tmp_path / "checkout", "--emit-structure", tmp_path / "checkout.json")
    assert (tmp_path / "ref.json").read_bytes() == (tmp_path / "checkout.json").read_bytes()
    assert git(repository, "status", "--porcelain") == before


def test_diff_names_the_body_and_its_chain(repository):
    result = harvest(repository, "diff", "v1")
    assert result.code == 1 and "fee() uses RATE, which changed  via flow > fee" in result.out
    assert "unchanged  child" in result.out
    assert harvest(repository, "diff", "v1", "HEAD").code == 0
    assert harvest(repository, "diff", "v9").is_refusal("git cannot read that ref")


def test_graph_marks_what_changed(repository):
    lines = harvest(repository, "graph", "flow", "--baseline=v1").out.splitlines()
    assert lines[0] == "flowchart TD" and any('(["step charge"])' in each for each in lines)
    assert [each.split('"')[1] for each in lines if ":::changed" in each] == ["fee"]


def test_the_determinism_report(tmp_path):
    result = harvest(write_tree(tmp_path, RISKY), "--format=json")
    clean, risky, unknown = result.json["workflows"]
    assert (result.code, clean["status"], risky["status"], unknown["status"]) == (0, "clean", "finding", "unknown")
    assert {each["kind"] for each in risky["findings"]} == {"clock", "randomness", "environment", "io", "threads"}
    assert ["risky", "stamp"] in [each["chain"] for each in risky["findings"]]
    assert f"{unknown['boundaries'][0]['what']} " in harvest(tmp_path, "--list-boundaries").out
    assert harvest(tmp_path, "--strict").code == 1


def test_the_allowlist(tmp_path):
    def strict(body, reason):
        entry = f'[[tool.harvest-verify.allow]]\nbody = "{body}"\nwhat = "eval"\nreason = "{reason}"'
        write_tree(tmp_path, RISKY.partition("@DBOS.workflow()\ndef risky")[0] + f"#: pyproject.toml\n{entry}")
        return harvest(tmp_path, "--strict")

    assert strict("a:unknown", "our own rules").code == 0
    assert "matches nothing" in strict("a:gone", "our own rules").out
    assert strict("a:unknown", " ").is_refusal("reason")


def test_no_workflow_is_an_error(tmp_path):
    assert harvest(tmp_path).is_refusal("No DBOS or Temporal workflow was found")


def test_a_checkout_that_another_user_owns_is_explained(repository):
    result = command(repository, "structure", "diff", "v1", env={"GIT_TEST_ASSUME_DIFFERENT_OWNER": "1"})
    assert result.is_refusal("git config --global --add safe.directory")


def test_the_determinism_report_gives_the_nearest_places_of_a_cause(tmp_path):
    helpers = "".join(f"def f{n}():\n    return time.time() + f{n + 1}()\n" for n in range(5))
    write_tree(
        tmp_path,
        f"#: a.py\n@DBOS@\nimport time\n{helpers}def f5(): ...\n@DBOS.workflow()\ndef flow():\n    return f0()\n",
    )
    lines = harvest(tmp_path).out.splitlines()[1:5]
    assert [each.split()[-1] for each in lines[:3]] == ["f0", "f1", "f2"] and "and 2 more" in lines[3]


def test_progress_goes_to_a_terminal_and_leaves_the_output_alone(repository):
    plain = harvest(repository, "diff", "v1")
    screen, terminal = pty.openpty()
    arguments, settings = [sys.executable, "-m", "structure", "diff", "v1"], os.environ | {"TERM": "xterm"}
    with subprocess.Popen(arguments, cwd=repository, env=settings, stdout=subprocess.PIPE, stderr=terminal) as process:
        os.close(terminal)
        shown = b""
        with suppress(OSError):  # which is how a terminal ends
            while chunk := os.read(screen, 4096):
                shown += chunk
        os.close(screen)
        assert process.stdout.read().decode() == plain.out
    assert b"Comparing workflows" in shown and not plain.err

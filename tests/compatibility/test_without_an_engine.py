"""Edits to the code and data around a workflow, and to workflows that are too large to inline."""

import pytest

from structure.analysis.cfg_builder import cursor
from structure.comparison.compatibility import graphs
from tests.structure.trees import compared, write_tree
from tests.support.project import command, edited, git

AROUND = """
#: limits.py
LIMITS = {"size": 1}
def widen(table, by): table["size"] += by
#: flows.py
@DBOS@
from limits import LIMITS
@DBOS.step()
def ship(): ...
@DBOS.workflow()
def order(size):
    if size > LIMITS["size"]:
        ship()
#: modes.py
MODE, PORT = 1, 80
STATE = {}
#: tuning.py
import os
import limits, modes
from defaults import *
def tune():
    if modes.MODE == 1 and IS_ON and modes.STATE and os.getenv("TUNE"):
        limits.widen(limits.LIMITS, 2)
#: defaults.py
import region
if region.NAME == "eu":
    IS_ON = True
#: region.py
NAME = "eu"
#: plugin.py
import limits
limits.LIMITS["size"] = 5
#: bundle.py
import plugin
#: banner.py
def greet(): print("hello")
#: worker.py
import flows, tuning
def main():
    tuning.tune()
#: retired.py
from limits import LIMITS
LIMITS["size"] = 9
#: Dockerfile
CMD python -m worker
#: other/pyproject.toml
#: other/main.py
#: other/settings.ini
rate = 1
#: data/settings.ini
size = 1
"""
DELETED = '#: retired.py\nfrom limits import LIMITS\nLIMITS["size"] = 9\n', ""
SHARED = edited(AROUND, "    if size", "    from limits import widen\n    widen({'size': 0}, 1)\n    if size")
GREETS = 'print("hello")'
OF_START_UP = {
    "code that names nothing of the workflow's": (AROUND, GREETS, 'print("hi")', "compatible"),
    "the code that sets it": (AROUND, "+= by", "-= by", "undecided"),
    "a constant that the setter tests": (AROUND, "= 1, 80", "= 2, 80", "undecided"),
    "through a block and a star": (AROUND, 'NAME = "eu"', 'NAME = "us"', "undecided"),
    "state that the setter reads": (AROUND, GREETS, "import modes; modes.STATE[1] = 1", "undecided"),
    "the environment that it reads": (AROUND, GREETS, 'import os; os.environ["TUNE"] = "1"', "undecided"),
    "a module that another hands on": (AROUND, GREETS, "from tuning import limits; limits.LIMITS.clear()", "undecided"),
    "a function that a module imported": (AROUND, GREETS, "import worker; worker.tuning.tune()", "undecided"),
    "a namesake in a module that it imports": (
        AROUND,
        GREETS,
        "from modes import PORT; print(PORT.LIMITS)",
        "compatible",
    ),
    "a helper that start-up calls too": (SHARED, "+= by", "-= by", "undecided"),
    "the workflow's own code": (AROUND, "        ship()", "        ship()\n    return 1", "compatible"),
    "whether the setter is called": (AROUND, "tuning.tune()", "pass", "undecided"),
    "an import that leads to a setter": (AROUND, "import flows, tuning", "import flows, tuning, bundle", "undecided"),
    "another project's data": (AROUND, "rate = 1", "rate = 2", "compatible"),
    "data of a project in its process": (
        edited(AROUND, "other/main.py\n", "other/main.py\nimport flows\n"),
        "rate = 1",
        "rate = 2",
        "undecided",
    ),
    "its own data": (AROUND, "size = 1", "size = 2", "undecided"),
    "a setter that only a framework may load": (AROUND, *DELETED, "undecided"),
}


@pytest.mark.parametrize("name", OF_START_UP)
def test_a_guard_rests_on_what_start_up_can_set(tmp_path, name):
    source, old, new, expected = OF_START_UP[name]
    [found] = compared(tmp_path, source, edited(source, old, new)).workflows
    assert found.compatibility == expected, found.why


LARGE = """
#: flows.py
@DBOS@
@DBOS.step()
def ship(note): ...
@DBOS.step()
def refund(): ...
def note(into, text, **details):
    into.append([text, text, text, details, details, text, text, text, text, text, text, text])
def double(number):
    return [number, number, number, number, number, number, number, number, number, number][0] * 2
def check(size):
    if [size, size, size, size, size, size, size, size, size, size][0] > 9:
        raise ValueError
    ship(size)
@DBOS.workflow()
def order(size):
    log, todo = [], []
    REPEATED
    note(log, "placed", size=size)
    if double(size + 1) > 4 or todo:
        ship(log)
    try:
        check(size - 1)
    except ValueError:
        refund()
    ship(None)
""".replace("REPEATED", "; ".join(["note(log, 'x'); double(1); check(0)"] * 8))
OF_SUMMARIES = {
    "an argument that feeds no guard": ('"placed"', '"taken"', "compatible"),
    "a patch": ("    ship(None)", '    if DBOS.patch("new"):\n        refund()\n    ship(None)', "compatible"),
    "an argument whose result guards": ("size + 1", "size + 2", "undecided"),
    "an argument that it writes to": ('note(log, "placed"', 'note(todo, "placed"', "undecided"),
    "an argument on which it raises": ("size - 1", "size - 2", "undecided"),
    "the handler of what it raises": ("        refund()", "        pass", "breaking"),
    "a call that issues a command": ("    ship(None)", "    check(0)\n    ship(None)", "undecided"),
}


@pytest.mark.parametrize("name", OF_SUMMARIES)
def test_a_large_workflows_unchanged_functions_are_summarised(tmp_path, monkeypatch, name):
    monkeypatch.setattr(cursor, "MOST_NODES", 600)  # which inlining each call overruns
    monkeypatch.setattr(graphs, "WORTH_A_SUMMARY", 30)
    old, new, expected = OF_SUMMARIES[name]
    [found] = compared(tmp_path, LARGE, edited(LARGE, old, new)).workflows
    assert found.compatibility == expected and "too much" not in found.why.reason, found.why


def test_newer_syntax_in_a_file_rebinds_none_of_its_words(tmp_path):
    newer = """type Size = int\nclass Box[T]:\n    def show[U](self): return f"{LIMITS["size"]}"\n"""
    source = edited(AROUND, "def greet", f"{newer}def greet").replace("{LIMITS[", "{order[")
    [found] = compared(tmp_path, source, edited(source, GREETS, 'print("hi")')).workflows
    assert (found.status, found.compatibility) == ("unchanged", "compatible"), found.why


def test_a_root_package_does_not_differ_from_its_own_commit(tmp_path):
    shop = write_tree(tmp_path / "shop", edited(AROUND, "> LIMITS[", "> open(size).read()[") + "#: __init__.py\n")
    for each in (["init"], ["add", "."], ["commit", "-m", "first"]):
        git(shop, *each)
    assert "nothing changed" in command(shop, "structure", "diff", "HEAD", "--format=json").out


@pytest.mark.parametrize(
    "name", ["code that names nothing of the workflow's", "a constant that the setter tests", "its own data"]
)
def test_a_workflow_that_cannot_be_followed_is_judged_by_what_changed_around_it(tmp_path, monkeypatch, name):
    monkeypatch.setattr(cursor, "MOST_NODES", 0)
    test_a_guard_rests_on_what_start_up_can_set(tmp_path, name)

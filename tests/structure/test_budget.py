"""Source that would keep the analyser busy for hours costs one workflow its precision, and nothing else."""

import pytest

from structure.common import budget
from structure.program import Program
from structure.source.folders import Folder
from tests.structure.trees import compared, write_tree
from tests.support.project import edited

FLOWS = """
#: flows.py
@DBOS@from helpers import helper
from tests.kit import LIMIT
@DBOS.workflow()
def costly(x):
    return helper(x) + LIMIT
@DBOS.workflow()
def plain():
    return 1
#: tests/kit.py
LIMIT = 3
#: NOTES.md
five
#: helpers.py
"""


def doubling(first, step):
    return first + "".join(step.format(n + 1, n) for n in range(28))


COSTLY = {
    "values": doubling('A0 = "a"\n', "A{0} = A{1} + A{1}\n") + "def helper(x): return x == A28 or 7",
    "aliases": doubling("T0 = int\n", "T{0} = dict[T{1}, T{1}]\n") + "def helper(x: T28): return 7",
    "variables": doubling("def helper(a0):\n", "    a{0} = a{1} + a{1}\n") + "    return a28 or 7",
}


@pytest.fixture(autouse=True)
def _small_budget(monkeypatch, tmp_path):
    monkeypatch.setattr(budget, "FIRST_STEPS", 2000)
    monkeypatch.setattr("structure.source.cache._folder", lambda: tmp_path / "cache")


@pytest.mark.parametrize("name", COSTLY)
def test_only_that_workflow_gets_a_boundary(tmp_path, name):
    tree = write_tree(tmp_path / "app", FLOWS + COSTLY[name])
    for program in (Program(Folder(tree)), Program(Folder(tree))):  # the second finds its manifest in the cache
        kinds = {each.name: [one.kind for one in each.boundaries] for each in program.manifest.workflows}
        assert kinds == {"costly": ["over-budget"], "plain": []}
        assert [each.workflow for each in program.entries] == program.manifest.workflows


@pytest.mark.parametrize(
    ("old", "new", "answer"),
    [
        ("or 7", "or 8", "undecided"),
        ("helper(x) +", "helper(x) -", "undecided"),
        ("LIMIT = 3", "LIMIT = 4", "undecided"),
        ("five", "six", "compatible"),
    ],
)
def test_any_edit_of_code_is_then_in_doubt(tmp_path, old, new, answer):
    source = FLOWS + COSTLY["values"]
    costly, plain = compared(tmp_path, source, edited(source, old, new)).workflows
    assert (costly.compatibility, plain.compatibility) == (answer, "compatible")


def test_the_budget_grows_with_the_source(tmp_path):
    helpers = "def helper(x):\n" + "    x = x + 1\n" * 1000
    manifest = Program(Folder(write_tree(tmp_path / "app", FLOWS + helpers))).manifest
    assert not any(each.boundaries for each in manifest.workflows)

"""A workflow that may reach most of a large application."""

import pytest

from structure.workflows import call_graph
from tests.structure.trees import compared, manifest_of
from tests.support.project import edited

APPLICATION = """
#: flows.py
@DBOS@
def near():
    return 1
@DBOS.workflow()
def flow(thing):
    return near() + thing.price()
#: things.py
import requests
class Thing:
    def price(self):
        return self.tax() + far()
    def tax(self):
        return 2
def far():
    return 3
#: rates/table.json
{"rate": 4}
#: requirements.txt
requests==2.31.0
#: NOTES.md
five
"""


@pytest.fixture(autouse=True)
def _small_limit(monkeypatch, tmp_path):
    monkeypatch.setattr(call_graph, "MOST_BODIES", 3)
    monkeypatch.setattr("structure.source.cache._folder", lambda: tmp_path / "cache")


def test_it_lists_what_is_surely_called_and_one_boundary(tmp_path):
    [workflow] = manifest_of(tmp_path / "app", APPLICATION).workflows
    assert sorted(each.name for each in workflow.bodies) == ["flow", "flow.<too-wide>", "near"]
    assert workflow.entries["too-wide"] == workflow.boundaries[0].body


@pytest.mark.parametrize(
    ("old", "new", "status"),
    [
        ("return 3", "return 9", "changed"),
        (": 4", ": 9", "changed"),
        ("2.31.0", "2.32.0", "changed"),
        ("five", "six", "unchanged"),
    ],
)
def test_the_boundary_stands_for_all_code_data_and_packages(tmp_path, old, new, status):
    [workflow] = compared(tmp_path, APPLICATION, edited(APPLICATION, old, new)).workflows
    assert (workflow.status, workflow.compatibility) == (status, "undecided" if status == "changed" else "compatible")

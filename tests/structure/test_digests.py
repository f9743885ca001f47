import re

import pytest

from structure.comparison.diff import diff
from tests.structure.digest_cases import TABLES
from tests.structure.indirect_cases import ROWS as INDIRECT
from tests.structure.trees import compared, manifest_of
from tests.support.project import edited


@pytest.mark.parametrize(
    ("source", "edits", "status"),
    [
        pytest.param(source, edits, status, id=f"{status}: {name}")
        for source, inside, beside in TABLES
        for status, table in (("changed", inside), ("unchanged", beside))
        for name, edits in table.items()
    ],
)
def test_what_counts_as_a_change(tmp_path, source, edits, status):
    found = compared(tmp_path, source, edited(source, *edits))
    assert {each.name: each.status for each in found.workflows}["flow"] == status


@pytest.mark.parametrize("row", INDIRECT.values(), ids=INDIRECT)
def test_what_reaches_a_workflow_indirectly(tmp_path, row):
    head, result, *files = row
    flow = f"@DBOS.workflow()\ndef flow(x):\n    return {result}"
    source = "\n".join(["#: app/__init__.py", "#: app/flows.py", f"@DBOS@{head}", flow, *files, ""])
    for status, new in (("unchanged", source), ("changed", re.sub(r"777(?!\.py)", "778", source))):
        assert compared(tmp_path / status, source, new).workflows[0].status == status


def test_a_method_of_the_same_name_elsewhere_is_no_change(tmp_path):
    box = "class Box:\n    def grow(self):\n        return {}\n"
    flow = "def first(box):\n    return box.grow()\n@DBOS.workflow()\ndef flow():\n    return first(Box())\n"
    source = f"#: flows.py\n@DBOS@{box.format(1)}{flow}#: other.py\n{box}"
    old, new = (manifest_of(tmp_path / str(number), source.format(number)) for number in (1, 2))
    assert diff(old, new).workflows[0].status == "unchanged"


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("uv.lock", '[[package]]\nname = "PyYAML"\nversion = "{}"'),
        ("requirements.txt", "pyyaml=={} ; python_version > '3'"),
        ("Pipfile.lock", '{{"default": {{"pyyaml": {{"version": "=={}"}}}}}}'),
    ],
)
def test_dependencies_come_from_the_lock_file_unless_trusted(tmp_path, name, text):
    def upgraded(config):
        source = f"#: a.py\n@DBOS@import yaml\n@DBOS.workflow()\ndef flow(): yaml.dump(1)\n{config}#: {name}\n"
        builds = (manifest_of(tmp_path / version, source + text.format(version)) for version in ("5", "6"))
        return diff(*builds).workflows[0].dependencies

    assert upgraded("") == {"yaml": ["5", "6"]}
    assert upgraded('#: pyproject.toml\n[tool.harvest-verify]\ntrusted = ["yaml"]\n') == {}

import re

import pytest

from structure.comparison.pairing import ManifestPair
from structure.source.file_parts import parts_of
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
    assert compared(tmp_path, source.format(1), source.format(2)).workflows[0].status == "unchanged"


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
        return compared(tmp_path, *(source + text.format(version) for version in "56")).workflows[0].dependencies

    assert upgraded("") == {"yaml": ["5", "6"]}
    assert upgraded('#: pyproject.toml\n[tool.harvest-verify]\ntrusted = ["yaml"]\n') == {}


def test_the_level_of_a_relative_import_is_part_of_what_it_binds():
    assert parts_of(b"from .rates import RATE")["bindings"] != parts_of(b"from ..rates import RATE")["bindings"]


def test_a_method_of_what_is_named_like_a_builtin_may_keep_its_argument():
    assert "TABLE" in parts_of(b"import format\nTABLE = {}\nformat.register(TABLE)")["touches"][""]["uses"]


def test_two_children_of_one_name_are_both_compared(tmp_path):
    child = "@TEMPORAL@@workflow.defn\nclass Child:\n    @workflow.run\n    async def run(self):\n        return {}\n"
    starts = "".join(f"        await workflow.execute_child_workflow({each}.Child.run)\n" for each in "ab")
    parent = (
        f"@TEMPORAL@import a, b\n@workflow.defn\nclass Parent:\n    @workflow.run\n    async def run(self):\n{starts}"
    )
    old, new = (
        manifest_of(tmp_path / each, f"#: a.py\n{child.format(each)}#: b.py\n{child.format(0)}#: parent.py\n{parent}")
        for each in "12"
    )
    children = ManifestPair(old, new).compare(*old.named("Parent"), *new.named("Parent")).children()
    assert [each.is_changed for each in children] == [True, False]


def test_a_decorated_function_may_read_the_table_that_holds_it(tmp_path):
    source = """
    #: flows.py
    from dbos import DBOS
    def traced(function):
        def inner(value):
            return function(value)
        return inner
    @traced
    def rate(value):
        return len(RULES) + value
    RULES = [rate]
    @DBOS.step()
    def ship(value): ...
    @DBOS.workflow()
    def flow():
        ship((rate(1), {}))
    """
    assert compared(tmp_path, source.format(1), source.format(2)).workflows[0].compatibility == "compatible"

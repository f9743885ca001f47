"""No definition is edited, but the workflow takes a name from another file, or in another way."""

import pytest

from tests.support.project import BY_SOURCE, Project, command, edited, write

KINDS = """
import enum
class Refund:
    pass
class Grade(enum.Enum):
    WORN = "worn"
NOTHING = object()
FEE = 0
def set_fee(fee):
    global FEE
    FEE = fee
"""
FILES = {
    "kinds.py": KINDS,
    "helpers.py": "from kinds import NOTHING, Grade, Refund\ndef made():\n    return Refund(), Grade.WORN, NOTHING\n",
    "app.py": """
from dbos import DBOS
from kit import b, stop
from helpers import made
from kinds import Refund
from kinds import Grade
from kinds import NOTHING
@DBOS.workflow(name="flow")
def main():
    stop()
    refund, grade, nothing = made()
    if isinstance(refund, Refund) and grade is Grade.WORN and nothing is NOTHING:
        b()
""",
}


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("copies"), "dbos", FILES).on_dbos()
    project.drive("start('run', app.main)")
    return project


def answers(project, files):
    write(project.new, FILES | {"money.py": KINDS} | files)
    (workflow,) = command(project.root, "structure", "diff", "v1", "v2", "--format=json").json["workflows"]
    return project.check(*BY_SOURCE).verdicts["run"], workflow["compatibility"]


@pytest.mark.parametrize("name", ["Refund", "Grade", "NOTHING"])
def test_a_copy_is_a_change(project, name):
    app = edited(FILES["app.py"], f"kinds import {name}", f"money import {name}")
    assert answers(project, {"app.py": app}) == ("review", "undecided")


@pytest.mark.parametrize(
    ("body", "edited_file", "old", "new"),
    [
        ("held = made()[2]; stop(); b(held is NOTHING)", "helpers.py", "def made", "NOTHING = object()\ndef made"),
        ("stop(); kinds.set_fee(1); b(kinds.FEE)", "app.py", "b(kinds.FEE)", "b(FEE)"),
        ("stop(); b(Refund.__module__)", "kinds.py", "class Refund:\n    pass", "from money import Refund"),
    ],
)
def test_where_a_name_comes_from_can_show(tmp_path, body, edited_file, old, new):
    opening = FILES["app.py"].partition("    stop()")[0]
    files = FILES | {"app.py": f"import kinds\nfrom kinds import FEE{opening}    {body}\n", "money.py": KINDS}
    project = Project(tmp_path, "dbos", files, {edited_file: edited(files[edited_file], old, new)}).on_dbos()
    project.drive("start('run', app.main)")
    assert project.check(*BY_SOURCE).verdicts == {"run": "review"}


def test_a_move_is_none(project):
    kinds = "from money import Grade, Refund\nNOTHING = object()\n"
    app = edited(FILES["app.py"], "kinds import Refund", "money import Refund")
    assert answers(project, {"kinds.py": kinds, "app.py": app})[0] == "migrate"

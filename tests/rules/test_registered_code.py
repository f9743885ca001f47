"""Start-up hands a workflow a listener that no manifest has, and the candidate edits a command that is behind."""

import pytest

from tests.support.project import BY_SOURCE, Project, edited, write

FILES = {
    "flow.py": """
from dbos import DBOS
from kit import a, b, stop
listeners = []
class Sheet:
    def __init__(self):
        self.lines = []
    def add(self, line):
        self.lines.append(line)
def fee():
    return 1
def emit(event):
    return [each(event) for each in listeners]
@DBOS.workflow(name="flow")
def main():
    sheet = Sheet()
    a(0, fee(), emit("first"))
    stop()
    sheet.add(2)
    b(emit("last"), sheet.lines[0])
""",
    "app.py": """
import flow
LIMITS = {"most": 5}
SEEN = []
def listen(event):
    return LIMITS["most"], flow.fee(), SEEN[:1]
def start():
    getattr(flow, "listen" + "ers").append(listen)
start()
""",
}
REMEMBERING = "def listen(event):\n    SEEN.append(event)"
EDITS = {
    "nothing_else": ("flow.py", "a(0", "a(0", "migrate"),
    "an_attribute_that_it_is_not_given": ("flow.py", ".lines", ".rows", "migrate"),
    "an_event_that_it_forgot": ("flow.py", '"first"', '"opening"', "migrate"),
    "the_listener": ("app.py", "SEEN[:1]", "SEEN[:1], 2", "review"),
    "a_value_that_it_reads": ("app.py", ": 5", ": 6", "review"),
    "a_helper_that_it_calls": ("flow.py", "return 1", "return 2", "review"),
}


def parked(folder, files):
    project = Project(folder, "dbos", files).on_dbos()
    project.drive("start('run', app.flow.main)")
    return project


def verdict(project, files, file, old, new):
    behind = files | {file: edited(files[file], old, new)}
    write(project.new, behind | {"flow.py": edited(behind["flow.py"], "a(0", "a(9")})
    return project.check(*BY_SOURCE).verdicts["run"]


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    return parked(tmp_path_factory.mktemp("registered"), FILES)


@pytest.mark.parametrize("name", EDITS)
def test_it_counts_only_if_it_or_what_it_reads_differs(project, name):
    assert verdict(project, FILES, *EDITS[name][:3]) == EDITS[name][3]


def test_what_it_kept_of_an_edited_event_counts(tmp_path):
    files = FILES | {"app.py": edited(FILES["app.py"], "def listen(event):", REMEMBERING)}
    assert verdict(parked(tmp_path, files), files, "flow.py", '"first"', '"opening"') == "review"

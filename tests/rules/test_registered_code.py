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


@pytest.mark.parametrize(("call", "expected"), [("flow.tell(event)", "migrate"), ("flow.note(event)", "review")])
def test_a_step_that_it_calls_keeps_nothing(tmp_path, call, expected):
    app = edited(FILES["app.py"], "flow.fee()", call)
    flow = edited(
        FILES["flow.py"],
        "def fee",
        "NOTES = []\ndef note(it):\n    NOTES.append(it)\n@DBOS.step()\ndef tell(it): ...\ndef fee",
    )
    files = {"app.py": app, "flow.py": flow}
    assert verdict(parked(tmp_path, files), files, "flow.py", '"first"', '"opening"') == expected


TABLE = {
    "flow.py": """
from dbos import DBOS
from kit import a, b, stop
WRITERS = {}
def write(name, amount):
    return WRITERS[name](amount)
@DBOS.workflow(name="flow")
def main():
    a(0)
    stop()
    b(write("receipt", 1))
""",
    "app.py": """
import flow
def receipt(amount):
    return amount
def greeting(amount):
    return -amount
def reminder(amount):
    return 0
def start():
    flow.WRITERS["receipt"] = receipt
    flow.WRITERS["greeting"] = greeting
start()
""",
}
GREETING = '    flow.WRITERS["greeting"] = greeting\n'
ROWS = {
    "removed": "",
    "added": f'{GREETING}    flow.WRITERS["reminder"] = reminder\n',
    "swapped": '    flow.WRITERS["greeting"] = reminder\n',
    "the one that is read": f'{GREETING}    flow.WRITERS["receipt"] = reminder\n',
}
# Each way in which the baseline could come upon the other rows.
READERS = {
    "nothing else": ("flow.py", "a(0)", "a(0)"),
    "a computed key": ("flow.py", 'write("receipt"', 'write(["receipt", "greeting"][a(1)]'),
    "a loop": ("flow.py", "WRITERS[name](amount)", "[each(amount) for each in WRITERS.values()]"),
    "the function of a row": ("app.py", "return amount", "return flow.WRITERS['greeting'](amount)"),
    "a helper that such a function calls": ("app.py", "return amount", 'return flow.write("greeting", amount)'),
    "a function that is handed the table": ("flow.py", "[name](amount)", "[name](WRITERS)"),
    "a copy under another key": ("flow.py", "a(0)", 'a(0); WRITERS["receipt"] = WRITERS["greeting"]'),
}


@pytest.mark.parametrize("reader", READERS)
def test_a_row_that_start_up_fills_in_counts_only_if_something_can_read_it(tmp_path, reader):
    file, old, new = READERS[reader]
    files = TABLE | {file: edited(TABLE[file], old, new)}
    project, is_unread = parked(tmp_path, files), reader == "nothing else"
    for name in ROWS if is_unread else ["swapped"]:
        write(project.new, files | {"app.py": edited(files["app.py"], GREETING, ROWS[name])})
        is_cleared = project.check(*BY_SOURCE).verdicts["run"] == "migrate"
        assert is_cleared == (is_unread and name != "the one that is read"), name


POLICIES = {
    "policies.py": """
RATES, POLICIES = {"early": 1, "late": 2}, {}
class Flat:
    def fee(self, size):
        return size + 10
class Idle:
    def fee(self, size): ...
""",
    "flow.py": """
from dbos import DBOS
from kit import a, b, stop
from policies import POLICIES, RATES, Idle
@DBOS.workflow(name="flow")
def main():
    policy = POLICIES["flat"]
    a(0, RATES["early"])
    stop()
    b([each.fee(RATES["late"]) for each in (policy, Idle())])
""",
    "app.py": 'import flow, policies\ndef start():\n    policies.POLICIES["flat"] = policies.Flat()\nstart()\n',
}


@pytest.mark.parametrize(
    ("reads", "old", "new", "expected"),
    [
        ("10", '"early": 1', '"early": 3', "migrate"),
        ("10", "size + 10", "size + 11", "review"),
        ('RATES["early"]', '"early": 1', '"early": 3', "review"),
    ],
)
def test_a_held_object_of_start_ups_counts_by_its_own_code(tmp_path, reads, old, new, expected):
    source = edited(POLICIES["policies.py"], "10", reads)
    files = POLICIES | {"policies.py": source}
    assert verdict(parked(tmp_path, files), files, "policies.py", old, new) == expected

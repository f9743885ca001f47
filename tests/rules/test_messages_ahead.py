"""A DBOS run waits for a message that no annotation describes, and a class that it never names is edited."""

import pytest

from tests.support.project import BY_SOURCE, Project, edited, write

FILES = {
    "app.py": """
from dbos import DBOS
from kit import a, b, stop
import messages
def summary(verdict):
    return verdict.score
@DBOS.workflow(name="flow")
def main():
    stop()
    verdict = DBOS.recv("verdict") or messages.Verdict()
    b(summary(verdict))
""",
    "messages.py": """
class Verdict:
    score: int = 0
class Other:
    reason: str = ""
    def __bool__(self):
        return False
    def __getattr__(self, name):
        return 1
    def __setstate__(self, state):
        self.__dict__ = state
    def __repr__(self):
        return "other"
""",
}
EDITS = {
    "its truth": ("return False", "return True", "review"),
    "what stands in for an attribute": ("return 1", "return 2", "review"),
    "its unpickling": ("= state", "= {}", "review"),
    "a new attribute that is read": ("reason: str", "score: int = 3\n    reason: str", "review"),
    "a new attribute that is not": ("reason: str", "rank: int = 3\n    reason: str", "migrate"),
    "a renamed attribute": ("reason: str", "why: str", "migrate"),
    "how it shows": ('"other"', '"another"', "migrate"),
}


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("messages"), "dbos", FILES).on_dbos()
    project.drive("start('run', app.main)")
    return project


@pytest.mark.parametrize("name", EDITS)
def test_it_counts_if_reading_the_message_could_feel_it(project, name):
    old, new, verdict = EDITS[name]
    write(project.new, {"messages.py": edited(FILES["messages.py"], old, new)})
    assert project.check(*BY_SOURCE).verdicts == {"run": verdict}


@pytest.mark.parametrize(("spelling", "verdict"), [("list[int] | None", "migrate"), ("list[str] | None", "review")])
def test_a_respelled_annotation_is_no_change_to_a_message_that_is_used_whole(tmp_path, spelling, verdict):
    messages = "from typing import List, Optional\nclass Other:\n    sizes: Optional[List[int]] = None\n"
    files = {"app.py": edited(FILES["app.py"], "or messages.Verdict()", "", "verdict.score", "repr(verdict)")}
    project = Project(tmp_path, "dbos", files | {"messages.py": messages}).on_dbos()
    project.drive("start('run', app.main)")
    write(project.new, {"messages.py": edited(messages, "Optional[List[int]]", spelling)})
    assert project.check(*BY_SOURCE).verdicts == {"run": verdict}


GRADED = """
import enum
from dataclasses import dataclass
from dbos import DBOS
from kit import a, b, stop
class Grade(enum.Enum):
    PASS = 1
@dataclass
class Verdict:
    grade: Grade
FEES = {{Grade.PASS: 0}}
@DBOS.workflow(name="flow")
def main():
    a(Verdict(Grade.PASS))
    stop()
    {}
"""
TAKEN = {
    "declared": ("verdict: Verdict = DBOS.recv()\n    b(bool(verdict))", "review"),
    "read": ("b(FEES[DBOS.recv().grade])", "review"),
    "looked up": ("b(FEES[DBOS.recv()])", "review"),
    "of another type": ("size: int = DBOS.recv()\n    b(size, FEES[Grade.PASS])", "migrate"),
}


@pytest.mark.parametrize("name", TAKEN)
def test_an_enums_new_member_counts_if_a_message_can_bring_it(tmp_path, name):
    source, expected = GRADED.format(TAKEN[name][0]), TAKEN[name][1]
    candidate = edited(source, "= 1", "= 1\n    FAIL = 2", ": 0}", ": 0, Grade.FAIL: 9}")
    project = Project(tmp_path, "dbos", {"app.py": source}, {"app.py": candidate})
    project.on_dbos().drive("start('run', app.main)")
    assert project.check(*BY_SOURCE).verdicts == {"run": expected}


DESK = """
from dbos import DBOS
from pydantic import BaseModel
from kit import b, stop
class Order(BaseModel):
    size: int = 1
class Desk:
    def source_of(self, order):
        return order.source
@DBOS.workflow(name="flow")
def main(order: Order):
    stop()
    b(DBOS.recv().{}(order.size))
"""


@pytest.mark.parametrize(("method", "is_found"), [("source_of", True), ("count", False)])
def test_a_method_may_miss_a_new_field_only_if_a_workflow_names_it(tmp_path, method, is_found):
    source = DESK.format(method)
    candidate = edited(source, "= 1", "= 1\n    source: str = ''")
    project = Project(tmp_path, "dbos", {"app.py": source}, {"app.py": candidate})
    project.on_dbos().drive("start('run', app.main, app.Order())")
    findings = project.check(*BY_SOURCE).runs["run"]["findings"]
    assert any(each["kind"].startswith("payload-") for each in findings) == is_found

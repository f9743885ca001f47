"""No annotation describes a DBOS run's input, and the file of its class is edited."""

import pytest

from tests.support.project import BY_SOURCE, Project, edited, write

FILES = {
    "app.py": """
from dbos import DBOS
from kit import b, stop
import domain
@DBOS.workflow(name="flow")
def main(ticket):
    stop()
    b(repr(ticket), [ticket][0].LIMIT)
""",
    "domain.py": """
from dataclasses import dataclass
from typing import Optional
MOST = 5
@dataclass
class Ticket:
    note: Optional[str] = None
    LIMIT = 5
def other():
    return 1
""",
}
EDITS = {
    "another definition": (["return 1", "return 2"], "migrate"),
    "the spelling of an annotation": (["Optional[str]", "str | None"], "migrate"),
    "a value of the class": (["LIMIT = 5", "LIMIT = 6"], "review"),
    "a new field": (["LIMIT = 5", "LIMIT = 5\n    desk: int = 0"], "review"),
    "an option": (["@dataclass", "@dataclass(repr=False)"], "review"),
    "a store into the class": (["def other", "Ticket.LIMIT = 6\ndef other"], "review"),
}


def parked(folder, domain):
    project = Project(folder, "dbos", FILES | {"domain.py": domain}).on_dbos()
    project.drive("start('run', app.main, app.domain.Ticket())")
    return project


def verdict(project, domain):
    write(project.new, {"domain.py": domain})
    return project.check(*BY_SOURCE).verdicts["run"]


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    return parked(tmp_path_factory.mktemp("input"), FILES["domain.py"])


@pytest.mark.parametrize("name", EDITS)
def test_it_counts_if_the_class_may_act_otherwise(project, name):
    edit, expected = EDITS[name]
    assert verdict(project, edited(FILES["domain.py"], *edit)) == expected


def test_a_value_that_the_class_names_counts(tmp_path):
    domain = edited(FILES["domain.py"], "LIMIT = 5", "LIMIT = MOST")
    assert verdict(parked(tmp_path, domain), edited(domain, "MOST = 5", "MOST = 6")) == "review"


@pytest.mark.parametrize(("logged", "expected"), [("ticket.note", "migrate"), ("ticket.desk", "review")])
def test_a_new_log_may_read_the_fields_of_the_class_that_the_run_was_given(tmp_path, logged, expected):
    source = edited(FILES["app.py"], "b(repr(ticket), [ticket][0].LIMIT)", "b()\n    b(ticket.note)")
    project = Project(tmp_path, "dbos", FILES | {"app.py": source}).on_dbos()
    project.drive("start('run', app.main, app.domain.Ticket())")
    write(project.new, {"app.py": edited(source, "b()", f"print({logged})\n    b()")})
    assert project.check(*BY_SOURCE).verdicts["run"] == expected

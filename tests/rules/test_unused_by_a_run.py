"""On DBOS: the checks of an input's model, which unpickling does not run, and the rows that only a child reads."""

import pytest

from tests.support.project import BY_SOURCE, Project, edited, write

FILES = {
    "app.py": """
from dbos import DBOS
from kit import b, stop
from domain import TEXTS, Tenant
@DBOS.workflow(name="child")
def child(name) -> None:
    b(TEXTS["farewell"])
@DBOS.workflow(name="flow")
def main(tenant: Tenant):
    stop()
    child(tenant.name)
@DBOS.workflow(name="remaking")
def remaking(tenant: Tenant):
    stop()
    b(Tenant(name=tenant.name).name)
@DBOS.workflow(name="assigning")
def assigning(tenant: Tenant):
    stop()
    tenant.name = "B"
    b(tenant.name)
""",
    "domain.py": """
from pydantic import BaseModel, Field, field_validator
TEXTS = {"greeting": "hello", "farewell": "bye"}
class Tenant(BaseModel, validate_assignment=True):
    name: str
""",
}
RUNS = ("main", "remaking", "assigning")
TIDYING = "name: str\n    @field_validator('name')\n    @classmethod\n    def tidy(cls, name): return name.lower()"
# Each edit, with the runs that it holds back.
EDITS = {
    "a validator": (["name: str", TIDYING], {"remaking", "assigning"}),
    "a limit": (["name: str", "name: str = Field(max_length=20)"], {"remaking", "assigning"}),
    "a row that no workflow reads": (["hello", "hi"], set()),
    "a row that the child reads": (["bye", "so long"], {"main"}),
}


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("unused"), "dbos", FILES).on_dbos()
    project.drive(f"for run in {RUNS}: start(run, getattr(app, run), app.Tenant(name='A'))")
    return project


@pytest.mark.parametrize("name", EDITS)
def test_only_the_runs_that_can_feel_it_are_held(project, name):
    edit, held = EDITS[name]
    write(project.new, {"domain.py": edited(FILES["domain.py"], *edit)})
    assert project.check(*BY_SOURCE).verdicts == {run: "review" if run in held else "migrate" for run in RUNS}

import json

import pytest

from tests.support.project import MARKER, Project
from tests.support.shop import export

APPS = {
    "dbos": """
        from dbos import DBOS
        @DBOS.step()
        def look_up(value):
            return value
        @DBOS.workflow()
        def main(number):
            look_up(ANSWERS[number])
        """,
    "temporal": """
        from temporalio import activity, workflow
        from kit import T
        @activity.defn
        async def look_up(number: int) -> dict:
            return ANSWERS[number]
        @workflow.defn(name="main")
        class Main:
            @workflow.run
            async def run(self, number: int):
                await workflow.execute_activity(look_up, number, **T)
        """,
}
USUAL = {"status": "paid", "tier": "gold", "card": MARKER, "total": 3, "note": "", "by_email": {f"{MARKER}@x": 1}}
DRIFTED = {"status": "void", "tier": "tin", "card": None, "total": "3", "tax": 1, "by_email": {"other@x": 1}}
ENUMERATIONS = ["--enum-fields=status", "--enum-fields=tier", "--volatile-fields=tier"]


@pytest.fixture(scope="module", params=APPS)
def project(request, tmp_path_factory):
    engine = request.param
    source = f"{APPS[engine]}ANSWERS = {[USUAL] * 3 + [DRIFTED] * 2}"
    project = Project(tmp_path_factory.mktemp("shapes"), engine, {"app.py": source})
    if engine == "dbos":
        project.on_dbos().drive("for n in range(5): start(f'run-{n}', app.main, n).get_result(); time.sleep(0.01)")
    else:
        project.on_temporal(*request.getfixturevalue("temporal").new_namespace())
        project.drive("for n in range(5): await start(f'run-{n}', 'main', n)")
    for name, flags in (("before", ["--per-workflow=3"]), ("after", ["--per-workflow=2", "--order=newest"])):
        assert export(project, name, "--payload-policy=full", *flags, command="export-batch").code == 0
    assert project.cli("shapes", "freeze", "before", *ENUMERATIONS).code == 0
    return project


def test_the_baseline_holds_only_listed_values(project):
    baseline = (project.new / "upgrade-check.shapes.json").read_text()
    assert "paid" in baseline and MARKER not in baseline
    assert project.cli("shapes", "check", "before").code == 0


def test_each_drift_is_told_once(project):
    assert project.cli("shapes", "check", "after", "--handoff=handoff.json").code == 1
    causes = json.loads((project.new / "handoff.json").read_text())["causes"]
    assert sorted((each["kind"], each["detail"].split("$.")[1].split()[0], each["runs"]) for each in causes) == [
        ("field-added", "tax", 2),
        ("field-removed", "note", 2),
        ("new-null", "card", 2),
        ("new-value", "status", 2),
        ("type-changed", "total", 2),
    ]
    assert "5 changes of shape" in project.cli("report", "handoff.json", "--format=markdown").out


def test_nothing_to_compare_is_never_green(project, tmp_path):
    assert project.cli("shapes", "check", "after", "--baseline=none.json").is_refusal("There is no baseline")
    assert project.cli("shapes", "check", tmp_path).is_refusal("no readable recordings")
    assert project.cli("shapes", "freeze", "after", "--baseline=few.json").is_refusal("--min-samples")

"""What `harvest-verify diff` says of each edit, beside what the engine does with a real run."""

import json
import re

import pytest

from tests.compatibility.cases import EDITS
from tests.support import table
from tests.support.dialects import module_in
from tests.support.project import command

GATES = {"dbos": "await DBOS.patch_async(", "temporal": "workflow.patched("}
START = {"dbos": "start(run, getattr(app, run).main)", "temporal": "await start(run, run)"}
RECOVER = """
while DBOS.list_workflows(status=["PENDING", "ENQUEUED"]):
    time.sleep(0.2)
print(json.dumps({each.workflow_id: each.status == "SUCCESS" for each in DBOS.list_workflows()}))
"""
REPLAY = """
from temporalio.worker import Replayer
found = {{}}
for run in {runs}:
    history = await client.get_workflow_handle(run).fetch_history()
    replayer = Replayer(workflows=[getattr(app, run).Flow], debug_mode=True)
    found[run] = not (await replayer.replay_workflow(history, raise_on_replay_failure=False)).replay_failure
print(json.dumps(found))
"""


def _module(engine, name, source):
    source = source.replace("await gate(", GATES[engine]).replace("NAME", name)
    return module_in("async" if engine == "dbos" else engine, name, source)


def _replayed_by_the_candidate(project, runs):
    if project.engine == "temporal":
        return project.drive(REPLAY.format(runs=runs), build="v2", queue="none")
    return project.drive(RECOVER, build="v2", application_version="v1", executor_id="v1", parking=False)


@pytest.fixture(scope="module")
def outcomes(request, tmp_path_factory):
    engine = request.param
    edits = [each for each in EDITS if engine in each.engines]
    runs = [each.name for each in edits]
    project = table.build(tmp_path_factory.mktemp(engine), engine, edits, lambda *each: _module(engine, *each))
    if engine == "dbos":
        project.on_dbos()
    else:
        project.on_temporal(*request.getfixturevalue("temporal").new_namespace())
    settle = "time.sleep(1)" if engine == "dbos" else "await asyncio.sleep(2)"  # for the timers
    project.drive(f"for run in {runs}: {START[engine]}\n{settle}")
    diff = command(project.root, "structure", "diff", "v1", "v2", "--format=json").json
    replayed = _replayed_by_the_candidate(project, runs).splitlines()[-1]  # after the SDK's log
    return {each["name"]: each for each in diff["workflows"]}, json.loads(replayed)


@pytest.mark.parametrize(
    ("outcomes", "edit"),
    [
        pytest.param(engine, each, id=f"{engine}-{each.name}")
        for engine in GATES
        for each in EDITS
        if engine in each.engines
    ],
    indirect=["outcomes"],
    scope="module",
)
def test_the_answer_agrees_with_the_engine(outcomes, edit):
    answers, replays = outcomes
    answer = answers[edit.name]
    assert (answer["compatibility"], replays[edit.name]) == (edit.gives, edit.replays), answer["why"]
    told = f"{answer['why']['reason']}. {answer['why'].get('fix')}"
    assert re.search(".*".join(map(re.escape, edit.says.split("..."))), told), told

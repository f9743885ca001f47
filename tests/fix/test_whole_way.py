"""Break, fix, deploy, deprecate and delete, on each engine, with runs open at every deploy."""

import json
import shutil

import pytest

from tests.support.project import Project, command, edited

# A run waits for a message before the edit, between its two halves, and after it.
DBOS = """
from dbos import DBOS
from kit import a_async as a, b_async as b, c_async as c

@DBOS.workflow(name="order")
async def order():
    await DBOS.recv_async("go", 3600)
    done = [await a()]
    await DBOS.recv_async("go", 3600)
    done.append(await c())
    await DBOS.recv_async("go", 3600)
    return done
"""
TEMPORAL = """
from temporalio import workflow
from kit import a, b, c

@workflow.defn(name="order")
class Order:
    def __init__(self):
        self.messages = 0

    @workflow.signal
    def go(self):
        self.messages += 1

    @workflow.query
    def heard(self):
        return self.messages

    @workflow.run
    async def run(self):
        await workflow.wait_condition(lambda: self.messages > 0)
        done = [await a()]
        await workflow.wait_condition(lambda: self.messages > 1)
        done.append(await c())
        await workflow.wait_condition(lambda: self.messages > 2)
        return done
"""
# Each starts the runs that are new, sends each run its messages, and prints the results of those that end.
ON_DBOS = """
for run, (had, has) in RUNS.items():
    start(run, app.order) if had is None else started.append(run)
    for _ in range(had or 0, has):
        DBOS.send(run, "", "go")
    while sum(each["function_name"] == "DBOS.recv" for each in DBOS.list_workflow_steps(run)) < has:
        assert DBOS.get_workflow_status(run).status != "ERROR"
        time.sleep(0.05)
print(json.dumps({run: DBOS.retrieve_workflow(run).get_result() for run, (_, has) in RUNS.items() if has == 3}))
"""
ON_TEMPORAL = """
for run, (had, has) in RUNS.items():
    if had is None:
        await start(run, "order")
    for _ in range(had or 0, has):
        await signal(run, "go")
    await rest(run)
print(json.dumps({run: await client.get_workflow_handle(run).result() for run, (_, has) in RUNS.items() if has == 3}))
"""
ANOTHER_TEAMS = "await client.start_workflow('theirs', id='theirs', task_queue='elsewhere')"
OLD, NEW = [1, 3], [3, 2, 1]


@pytest.mark.parametrize("engine", ["dbos", "temporal"])
def test_a_patch_is_written_and_retired_while_runs_are_open(engine, request, tmp_path):
    is_dbos, sent = engine == "dbos", {}
    source = DBOS if is_dbos else TEMPORAL
    authors = edited(source, "[await a()]", "[await c(), await b()]", "append(await c())", "append(await a())")
    project = Project(tmp_path, engine, {"app.py": source}, {"app.py": authors})
    project.on_dbos() if is_dbos else project.on_temporal(*request.getfixturevalue("temporal").new_namespace())
    file, scope = project.new / "app.py", ["--application=shop"] if is_dbos else ["--task-queue=orders"]

    def deploy(**messages):
        runs = {run: (sent.get(run), count) for run, count in messages.items()}
        sent.update(messages)
        return json.loads(project.drive(f"RUNS = {runs}{ON_DBOS if is_dbos else ON_TEMPORAL}").splitlines()[-1])

    def next_step(*flags):
        """What it leaves in the source is what the next worker runs."""
        given = ["--app=app", *project.where, "--deployed-as=v1", "--jobs=1", "--format=json", "--fix", *flags]
        result = project.cli("patches", *given)
        [patch] = result.json["patches"]
        shutil.copy(file, project.old)
        if partial := result.json["partial"]:
            return result.code, patch["next_step"], partial[0].partition(" leaves")[0]
        return result.code, patch["next_step"], patch.get("closed_runs", {}).get("examples")

    deploy(before=0, between=1, after=2)
    if not is_dbos:
        project.drive(ANOTHER_TEAMS)
    assert command(tmp_path, "structure", "diff", "v1", "v2", "--fix").code == 0
    patched = file.read_text()
    assert next_step(*scope) == (0, "keep", None) and file.read_text() == patched

    assert deploy(before=2, between=3, after=3, marked=1, early=0) == {"between": OLD, "after": OLD}
    flag, value = ("--workflow-name", "order") if is_dbos else ("--task-queue", "elsewhere")
    assert next_step(flag, value) == (2, "keep", flag) and file.read_text() == patched
    assert next_step(*scope) == (0, "deprecate", None if is_dbos else ["after", "between"])
    assert "deprecate_patch" in file.read_text() and "[await a()]" not in file.read_text()

    assert deploy(before=3, marked=3, early=1, late=0) == {"before": NEW, "marked": NEW}
    assert next_step(*scope) == (0, "delete", None if is_dbos else ["before", "marked"])
    assert file.read_text() == authors.lstrip()

    assert deploy(early=3, late=3) == {"early": NEW, "late": NEW}

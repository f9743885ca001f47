import pytest

from tests.structure.trees import manifest_of

ON_DBOS = """
#: a.py
@DBOS@
import functools
SEEN = {{}}
@DBOS.step()
def send(name):
    SEEN[name] = True
@functools.cache
def send_once(name):
    send(name)
@DBOS.workflow()
def flow(names):
    {}
"""
ON_TEMPORAL = """
#: a.py
@TEMPORAL@
import asyncio
@workflow.defn
class Flow:
    @workflow.run
    async def run(self, tasks):
        {}
"""


@pytest.mark.parametrize(
    ("source", "kinds"),
    [
        (ON_DBOS.format("for each in set(names): send(each)"), {"order"}),
        (ON_DBOS.format("[send(each) for each in list({*names} - {1})]"), {"order"}),
        (ON_DBOS.format("for each in sorted(set(names)): send(each)"), set()),
        (ON_DBOS.format("send(sum(each for each in set(names)))"), set()),
        (ON_DBOS.format("send_once(names[0])"), {"cache"}),
        (ON_DBOS.format("if names[0] not in SEEN: send(names[0])"), {"cache"}),
        (ON_TEMPORAL.format("await asyncio.wait(tasks)"), {"order"}),
        (ON_TEMPORAL.format("for each in asyncio.as_completed(tasks): await each"), {"order"}),
        (ON_TEMPORAL.format("await workflow.wait(tasks)"), set()),
    ],
)
def test_commands_that_depend_on_the_process(tmp_path, source, kinds):
    [workflow] = manifest_of(tmp_path, source).workflows
    assert {each.kind for body in workflow.bodies for each in body.hazards} == kinds

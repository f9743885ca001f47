import tomllib

import pytest

from tests.structure.trees import write_tree
from tests.support.project import command

TEMPORAL = """
#: pyproject.toml
[project]
name = "shop"
#: shop/__init__.py
#: shop/flows.py
@TEMPORAL@
class Mail:
    def __init__(self, session): ...
    @activity.defn
    async def send(self): ...
@workflow.defn
class Order:
    @workflow.run
    async def run(self): ...
#: shop/connection.py
from temporalio.client import Client
from temporalio.contrib.pydantic import pydantic_data_converter as converter
async def connect():
    return await Client.connect("host", data_converter=converter)
#: shop/worker.py
from temporalio.plugin import SimplePlugin
from temporalio.worker import Worker
from . import flows
from .connection import connect
QUEUE = "orders"
async def main(tracer):
    mail = flows.Mail(await connect())
    audit = SimplePlugin("audit")
    Worker(await connect(), task_queue=QUEUE, workflows=[flows.Order], activities=[mail.send], plugins=[audit],
           interceptors=[tracer])
"""
TEMPORAL_GATE = """\
check = UpgradeCheck.temporal(
    workflows=[flows.Order],
    activities=[Mail.send],
    task_queue=QUEUE,
    # TODO: give interceptors= as shop/worker.py:9 does. It needs `tracer`.
    data_converter=converter,
    plugins=[SimplePlugin('audit')],
)
"""
DBOS = """
#: .venv/bin/python
#: flows.py
@DBOS@
class Codec: ...
@DBOS.workflow()
def order():
    return limit
if __name__ == "__main__":
    limit, config = 5, {"name": "shop"}
    settings = {"name": "shop", "serializer": Codec()}
    DBOS(config=settings)
"""
DBOS_GATE = """\
check = UpgradeCheck.dbos(
    modules=['flows'],
    config={'serializer': Codec()},
    # TODO: give start_up=, a function that sets limit in flows.py.
)
"""


def init(folder):
    return command(folder, "upgrade_check", "init")


@pytest.mark.parametrize(("source", "gate"), [(TEMPORAL, TEMPORAL_GATE), (DBOS, DBOS_GATE)], ids=["temporal", "dbos"])
def test_the_gate_imports_and_is_no_change(tmp_path, source, gate, monkeypatch):
    monkeypatch.delenv("VIRTUAL_ENV", raising=False)
    old, new = (write_tree(tmp_path / each, source) for each in ("old", "new"))
    assert "marked TODO in it: 1" in init(new).out
    assert (new / "upgrade_gate.py").read_text().endswith(gate)
    assert command(new, "upgrade_gate").code == 0
    python = {"python": ".venv/bin/python"} if source is DBOS else {}
    assert tomllib.loads((new / "pyproject.toml").read_text())["tool"] == {
        "upgrade-check": {"app": "upgrade_gate:check", **python}
    }
    assert command(tmp_path, "structure", "diff", old, new).code == 0


def test_nothing_is_overwritten(tmp_path):
    files = {"upgrade_gate.py": "mine", "pyproject.toml": "[tool.upgrade-check]\napp = 'mine'"}
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    assert init(tmp_path).out.count("left as it is") == 2
    assert {each.name: each.read_text() for each in tmp_path.iterdir()} == files


def test_a_folder_with_no_workflow(tmp_path):
    assert init(tmp_path).is_refusal("workflow was found") and not list(tmp_path.iterdir())

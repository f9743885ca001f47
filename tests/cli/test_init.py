import tomllib

import pytest

from tests.structure.trees import write_tree
from tests.support.project import command, edited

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
DBOS = """
#: .venv/bin/python
#: flows.py
@DBOS@
@DBOS.workflow()
def order(): ...
if __name__ == "__main__":
    DBOS.launch()
"""
SCRIPT = "#: run.py\nimport shop.worker\nif __name__ == '__main__':\n    shop.worker.main()\n"
FOUND = {
    "a module": ("", "python -m shop.worker"),
    "a script that imports it": (SCRIPT, "python run.py"),
    "a Procfile": (
        "#: Procfile\nweb: uvicorn other:app\nworker: python -m shop.worker -v\n",
        "python -m shop.worker -v",
    ),
    "a Dockerfile": (
        '#: Dockerfile\nENTRYPOINT ["python"]\nCMD ["shop/worker.py", "a b"]\n',
        "python shop/worker.py 'a b'",
    ),
    "a compose file, before a Dockerfile": (
        "#: Dockerfile\nCMD python shop/worker.py\n#: compose.yaml\n"
        "services:\n  a: {command: [python, -m, shop.worker, a]}\n"
        '  b: {command: sh -c "alembic upgrade head && exec python -m shop.worker b"}\n',
        ["python -m shop.worker a", "python -m shop.worker b"],
    ),
    "a shell script": ("#: start.sh\nset -e\nuv run uvicorn \\\n  shop.worker:app\n", "uv run uvicorn shop.worker:app"),
    "a damaged YAML file": ("#: chart.yaml\n{{ .Values\n", "python -m shop.worker"),
}


def init(folder, *flags):
    return command(folder, "upgrade_check", "init", *flags)


def table(folder):
    return tomllib.loads((folder / "pyproject.toml").read_text())["tool"]["upgrade-check"]


@pytest.fixture(autouse=True)
def _no_environment(monkeypatch):
    monkeypatch.delenv("VIRTUAL_ENV", raising=False)


@pytest.mark.parametrize(("more", "expected"), FOUND.values(), ids=FOUND)
def test_the_command_is_found(tmp_path, more, expected):
    assert init(write_tree(tmp_path, TEMPORAL + more)).code == 0
    assert table(tmp_path) == {"worker": expected}


def test_an_entry_point_and_one_worker_of_several(tmp_path):
    source = edited(TEMPORAL, 'name = "shop"', 'scripts = {shop-worker = "shop.worker:main"}')
    write_tree(tmp_path, f"{source}#: mail.py\nfrom temporalio.worker import Worker\nWorker(None, task_queue='mail')\n")
    assert init(tmp_path, "--worker", "shop/flows.py").is_refusal("starts no worker")
    assert init(tmp_path, "--worker", "shop/worker.py").code == 0 and table(tmp_path) == {"worker": "shop-worker"}


def test_a_nearby_environment_is_named_and_nothing_is_overwritten(tmp_path):
    assert init(write_tree(tmp_path, DBOS)).code == 0
    assert table(tmp_path) == {"worker": "python flows.py", "python": ".venv/bin/python"}
    before = (tmp_path / "pyproject.toml").read_text()
    assert "left as it is" in init(tmp_path).out and (tmp_path / "pyproject.toml").read_text() == before


def test_a_folder_with_no_workflow(tmp_path):
    assert init(tmp_path).is_refusal("workflow was found") and not list(tmp_path.iterdir())


@pytest.mark.parametrize("module", ["upgrade_check", "structure"])
def test_the_help_names_the_version_flag(tmp_path, module):
    assert "  --version  " in command(tmp_path, module, "--help").out

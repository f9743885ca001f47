"""A shop with a real worker on each engine, a run that it parked, and candidates that are edits of it."""

import itertools

from tests.support.project import Project, edited, write

DBOS = {
    "app.py": """
from dbos import DBOS

RATES = {}

@DBOS.step()
def hold(item):
    return item

@DBOS.step()
def ship(fee):
    return fee

@DBOS.workflow()
def order(item):
    hold(item)
    DBOS.recv("approval", timeout_seconds=3600)
    return ship(RATES.get("fee"))
""",
    "rates.py": """
import sys

def load():
    next(each for name, each in sys.modules.items() if name == "app").RATES.update(fee=1)
""",
    "worker.py": """
import asyncio, logging, os, signal, sys, threading, time
from dbos import DBOS
import app, rates

def main():
    DBOS(config={"name": "shop", "executor_id": "v1", "log_level": "WARNING"})
    pass  # before
    DBOS.launch()
    pass  # after
    DBOS.register_queue("orders", concurrency=5)
    rates.load()
    threading.Event().wait()

if __name__ == "__main__":
    main()
""",
}
TEMPORAL = {
    "app.py": """
from datetime import timedelta
from temporalio import activity, workflow

@activity.defn
async def hold(item: str) -> str:
    return item

@activity.defn
async def ship() -> None: ...

@workflow.defn
class Order:
    def __init__(self):
        self.is_approved = False

    @workflow.signal
    def approve(self):
        self.is_approved = True

    @workflow.run
    async def run(self, item: str) -> None:
        await workflow.execute_activity(hold, item, start_to_close_timeout=timedelta(seconds=60))
        await workflow.wait_condition(lambda: self.is_approved)
        await workflow.execute_activity(ship, start_to_close_timeout=timedelta(seconds=60))
""",
    "worker.py": """
import asyncio, os, sys
from temporalio.client import *
from temporalio.worker import Worker
import app

async def main():
    client = await Client.connect("temporal.example.invalid:7233", namespace=os.environ["NAMESPACE"])
    pass  # before
    activities = [getattr(app, name) for name in ("hold", "ship")]
    worker = Worker(client, task_queue=sys.argv[1], workflows=[app.Order], activities=activities)
    await worker.run()

if __name__ == "__main__":
    asyncio.run(main())
""",
}
_numbers = itertools.count()


class Shop(Project):
    def __init__(self, root, engine, files, command):
        super().__init__(root, engine, files)
        self.files, self.command = files, command

    def build(self, *edits):
        """Each edit is a file's name, then what to replace in it and with what. `None` for the first adds the file."""
        files = dict(self.files)
        for name, old, new in zip(edits[::3], edits[1::3], edits[2::3], strict=True):
            files[name] = new if old is None else edited(files[name], old, new)
        folder = self.root / f"build-{next(_numbers)}"
        write(folder, {"kit.py": (self.old / "kit.py").read_text()} | files)
        return folder

    def judge(self, *edits, both=(), flags=None, more=(), **options):
        """Checks a candidate with the edits. The baseline has only those in `both`."""
        baseline, candidate = self.build(*both), self.build(*both, *edits)
        builds = ["--baseline-source", baseline, "--baseline-build", "v1", "--jobs", "1"]
        given = ["--worker", self.command] if flags is None else flags
        return self.cli(*given, *self.where, *builds, *more, "--format", "json", folder=candidate, **options)


def dbos_shop(root, **options):
    shop = Shop(root, "dbos", DBOS, "python worker.py").on_dbos()
    script = """
        queue = DBOS.register_queue("orders", polling_interval_sec=0.1)
        with SetWorkflowID("waiting"):
            queue.enqueue(app.order, "MARKER")
        while len(DBOS.list_workflow_steps("waiting")) < 2:
            time.sleep(0.05)
    """
    shop.drive(script, **options)
    return shop


def temporal_shop(root, server, files=TEMPORAL):
    address, namespace = server.new_namespace()
    shop = Shop(root, "temporal", files, f"NAMESPACE={namespace} python worker.py orders")
    shop.on_temporal(address, namespace).drive("await start('waiting', 'Order', 'MARKER')")
    return shop


def outcome(result):
    """The waiting run's verdict, and each of its findings."""
    run = result.runs["waiting"]
    return run["verdict"], [f"{each['kind']}: {each['detail']}" for each in run["findings"]]


def has(result, verdict, words):
    found = outcome(result)
    assert found[0] == verdict and any(words in each for each in found[1]), found
    return True

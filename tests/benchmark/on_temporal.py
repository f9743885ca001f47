"""The peer is `Replayer.replay_workflows` with its defaults, reading from the same server or the same files."""

import re
from functools import partial
from urllib.request import urlopen

from tests.benchmark.timing import beside_the_peer, check, partitioned, timed
from tests.support.project import BY_MANIFESTS, BY_SOURCE, Project, edited
from tests.support.shop import export
from tests.support.temporal import temporal_server
from upgrade_check.engines.temporal.dev_server import free_port

READS = re.compile(
    r'(?m)^service_requests{.*operation="(?:GetWorkflowExecutionHistory|(?:List|Count)\w+)".*"frontend".* (\d+)$'
)
UNCAPPED = "--requests-per-second=100000"
APP = """
from dataclasses import dataclass
from temporalio import workflow
with workflow.unsafe.imports_passed_through():
    from kit import a, b, c
@dataclass
class Order:
    number: int
    steps: int
    items: list[str]
@workflow.defn
class Flow:
    is_approved = False
    @workflow.run
    async def run(self, order: Order) -> int:
        total = await b("v1")
        for index in range(order.steps - 1):
            total += await a(order.number, index)
        await workflow.wait_condition(lambda: self.is_approved)
        return await c(order.items, total)
    @workflow.signal
    def approve(self) -> None:
        self.is_approved = True
"""
START = """
async def park(n):
    handle = await start(f"run-{{n}}", "Flow", app.Order(n, {steps}, [str(n)] * (n % 5)))
    while (await handle.describe()).history_length < 4 + 6 * {steps}:
        await asyncio.sleep(max(0.5, {steps} / 50))
for first in range(0, {runs}, 50):
    await asyncio.gather(*map(park, range(first, first + 50)))
"""
PEER = """
import asyncio, json, pathlib, sys
from temporalio.client import Client, WorkflowHistory
from temporalio.worker import Replayer
import app
async def from_files(folder):
    for path in pathlib.Path(folder).glob("run-*.json"):
        yield WorkflowHistory.from_json(path.stem, json.loads(path.read_text())["history"])
async def main(source, namespace=None):
    if namespace:
        client = await Client.connect(source, namespace=namespace)
    histories = client.list_workflows("CloseTime IS NULL").map_histories() if namespace else from_files(source)
    await Replayer(workflows=[app.Flow]).replay_workflows(histories)
asyncio.run(main(*sys.argv[1:]))
"""


def parked(folder, server, runs, steps):
    """The candidate changes an argument that is in every history, so only the frontier proof clears the runs."""
    project = Project(folder, "temporal", {"app.py": APP}, {"app.py": edited(APP, '"v1"', '"v2"')})
    project.on_temporal(*server.new_namespace()).drive(START.format(runs=runs, steps=steps), seconds=3600)
    project.emit_manifests()
    return project


def _against_the_peer(project, what, flags, source, runs, rounds):
    return beside_the_peer(
        what,
        rounds,
        partial(timed, project.new, "-c", PEER, *source),
        partial(check, project, *flags, *BY_MANIFESTS, verdict="review", runs=runs),
        partial(check, project, *flags, *BY_SOURCE, verdict="migrate", runs=runs),
    )


def _from_the_server(project, runs, steps, rounds):
    what = f"Temporal, {runs:,} runs of {4 + 6 * steps:,} events"
    return _against_the_peer(project, what, project.where, project.where[1::2], runs, rounds)


def _requests(port):
    with urlopen(f"http://127.0.0.1:{port}/metrics") as page:
        return sum(map(int, READS.findall(page.read().decode())))


def short_runs(folder, rounds):
    with temporal_server(2, f"--metrics-port={(port := free_port())}") as server:
        for runs in (200, 2000):
            yield _from_the_server(project := parked(folder / str(runs), server, runs, 4), runs, 4, rounds)
        flags = [*project.where, UNCAPPED]
        yield from partitioned("Temporal, 2,000 runs", project, flags, 2000, partial(_requests, port))
        export(project, "../bundle", "--payload-policy=full", "--per-workflow=500", UNCAPPED)
    what = "Temporal, 500 of those, from files"
    yield _against_the_peer(project, what, ["--bundle=../bundle"], ["../bundle"], 500, rounds)


def long_runs(folder, rounds):
    with temporal_server(2) as server:
        for steps in (8, 83):
            yield _from_the_server(parked(folder / str(steps), server, 50, steps), 50, steps, rounds)

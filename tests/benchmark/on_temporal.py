"""The peer is `Replayer.replay_workflows` with its defaults, reading from the same server or the same files."""

from tests.benchmark.timing import check, median, timed
from tests.support.project import BY_MANIFESTS, BY_SOURCE, Project, edited
from tests.support.shop import export
from tests.support.temporal import temporal_server

UNCAPPED = "--requests-per-second=100000"  # as the peer is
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
FINISH = """
async for each in client.list_workflows():
    await signal(each.id, "approve")
    await client.get_workflow_handle(each.id).result()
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


def _against_the_peer(project, what, flags, source, runs):
    ours = median(lambda: check(project, *flags, *BY_MANIFESTS, verdict="review", runs=runs))
    yield f"check of {what}", ours
    peer = median(lambda: timed(project.new, "-c", PEER, *source))
    yield "the SDK's Replayer on them", f"{peer}, {peer.seconds / ours.seconds:.2f} times as long"
    proved = median(lambda: check(project, *flags, *BY_SOURCE, verdict="migrate", runs=runs))
    yield "check with the frontier proof on every run", f"{proved}, {proved.seconds / ours.seconds:.2f} times as long"


def _fleet(project, runs, steps):
    what = f"{runs:,} runs of {4 + 6 * steps:,} events"
    yield from _against_the_peer(project, what, [*project.where, UNCAPPED], project.where[1::2], runs)
    export(project, "../bundle", "--payload-policy=full", "--per-workflow=500", UNCAPPED)
    sample = min(runs, 500)
    yield from _against_the_peer(
        project, f"{sample} of them, from files", ["--bundle=../bundle"], ["../bundle"], sample
    )


def short_runs(folder):
    with temporal_server(1) as server:
        yield from _fleet(parked(folder, server, 2000, 4), 2000, 4)


def long_runs(folder):
    with temporal_server(1) as server:
        project = parked(folder, server, 100, 166)
        yield from _fleet(project, 100, 166)
        project.drive(FINISH, build="v2", seconds=900)
        export(project, "../finished", "--payload-policy=full", "--per-workflow=100", command="export-batch")
    project.new = project.old
    timing = median(lambda: check(project, "replay-verify", "--fixtures-dir=../finished", verdict="migrate", runs=100))
    yield "replay-verify of them, once finished", timing

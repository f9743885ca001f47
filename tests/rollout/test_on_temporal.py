"""A live fleet goes through a ramp, a bad build, a rollback and a drain, by what the tool prints."""

import asyncio
import time

from tests.deploys.on_temporal import OnTemporal
from tests.rollout.releases import BY_BUILD, Releases
from tests.support.plans import execute
from tests.support.project import edited, write
from upgrade_check.engines.temporal import deployments
from upgrade_check.engines.temporal.store import open_stores
from upgrade_check.options import Options

# It works for runs that take the patch, and wedges older ones once they are woken.
BAD = (
    "class follows:\n    result = None\n    @workflow.run\n    async def run(self):\n        await a()",
    "class follows:\n    result = None\n    @workflow.run\n    async def run(self):\n"
    "        self.share = int(workflow.patched('share'))\n        await a()",
)
WOKEN = "        return self.result\n", "        return self.result * (1 // getattr(self, 'share', 1))\n"


def test_every_run_finishes_after_a_ramp_is_rolled_back(tmp_path, quick_polls, monkeypatch):
    def carry_out():
        done = execute(fleet.project, "bash", "plan", TEMPORAL_ADDRESS=fleet.address)
        assert done.returncode == 0, done
        return done.stdout

    def wake(run, *, until_it_fails=False):
        async def woken(client):
            await (handle := client.get_workflow_handle(run)).signal("go", "done")
            while until_it_fails and (await handle.describe()).raw_description.pending_workflow_task.attempt < 2:
                await asyncio.sleep(0.1)
            return until_it_fails or await handle.result()

        return fleet._client(woken)

    def start(run):
        fleet._client(lambda client: client.start_workflow("follows", id=run, task_queue="orders"))
        while "TemporalChangeVersion" not in fleet._cli("workflow", "list", f"--query=WorkflowId = '{run}'"):
            time.sleep(0.1)

    with OnTemporal(tmp_path, quick_polls, {"v1": "aa", "v2": "aa"}) as fleet:
        first, _, second = (tmp_path / "v2/app.py").read_text().rpartition("@workflow.defn")
        write(tmp_path / "v2", {"app.py": f"{first}@workflow.defn{edited(second, *BAD, *WOKEN)}"})
        releases = Releases(fleet.project)
        for run, workflow in {"pinned": 0, "older": 1}.items():
            fleet.start_run(run, workflow)
        releases.tag("v1")
        releases.tag("v2")

        _, text = releases.check("v2")
        assert "No way back" in text and "records patch share" in text
        releases.accept_as_printed(text)
        assert releases.check("v2")[0].code == 0
        fleet.launch("v2")
        releases.plan("--ramp=100")
        assert "ramped 'v2' to 100%" in carry_out() and fleet.current == "v1"
        time.sleep(1)  # for the server's matching service to learn of it
        start("newer")
        wake("older", until_it_fails=True)

        result, text = releases.check("v1", "--candidate-ref=release-v1")
        assert result.verdicts == {"pinned": "migrate", "older": "migrate", "newer": "pin"}, text
        assert "frees 1 run that the baseline has stuck (older)" in text and "keeps their branch" in text
        assert "Keep workers of v2 running: it still holds 1 run" in releases.plan()
        assert {"held on 'v2': 'newer'", f"ended the ramp of 'v2' in {fleet.namespace!r}"} <= {
            *carry_out().splitlines()
        }
        assert fleet._client(lambda client: client.get_workflow_handle("older").result()) == "done"

        result, text = releases.check("v1", "--candidate-ref=release-v1")
        builds = {
            each["build"]: (each["runs"], each["can_move"], each["has_live_worker"]) for each in result.json["by_build"]
        }
        assert builds == {"v1": (1, 1, True), "v2": (1, 0, True)}
        assert "Build v2: 1 run, of which 0 can move now. The others are held by: follows.run() changed" in text
        assert [wake("newer"), wake("pinned")] == ["done", "done"]
        watch = ["watch", "--until-safe", "--every=0.2", "--deadline=60", "--app=app", "--candidate-ref=release-v1"]
        assert releases.cli(*watch, BY_BUILD, *fleet.project.where).code == 0

        fleet.kill("v2")
        monkeypatch.setattr(deployments, "LIVE_FOR", 4)  # twice this server's longest poll
        [store] = open_stores(Options.of({"temporal_address": fleet.address}), fleet.namespace)
        while (live := store.live_builds("orders")) != {"v1"}:
            assert live == {"v1", "v2"}
            time.sleep(0.3)

"""A live fleet goes through a rolling deploy, a bad build, a rollback and a drain, by what the tool prints."""

import sys
import time
from concurrent.futures import ThreadPoolExecutor

from tests.deploys.on_dbos import OnDbos
from tests.rollout.releases import BY_BUILD, Releases
from tests.support.plans import execute
from tests.support.project import edited, write

# It works for runs that take the patch, and would fail older ones once they are woken.
BAD = (
    'def follows():\n    a()\n    return DBOS.recv("go", 3600)',
    'def follows():\n    share = int(DBOS.patch("share"))\n    a()\n    return DBOS.recv("go", 3600) * (1 // share)',
)


def test_every_run_finishes_after_a_deploy_is_rolled_back(tmp_path, postgres):
    def carry_out():
        return execute(fleet.project, sys.executable, "plan", DBOS_SYSTEM_DATABASE_URL=fleet.url)

    def builds():
        return {run: build for run, (build,) in fleet.takers().items() if run}

    with OnDbos(tmp_path, postgres, {"v1": "aa", "v2": "ba"}) as fleet:
        write(tmp_path / "v2", {"app.py": edited((tmp_path / "v2/app.py").read_text(), *BAD)})
        releases = Releases(fleet.project)
        for run, workflow in {"pinned": 0, "older": 1}.items():
            fleet.start_run(run, workflow)
        releases.tag("v1")
        releases.tag("v2")

        releases.accept_as_printed(releases.check("v2")[1])
        releases.check("v2")
        assert "Keep workers of v1 running" in releases.plan()
        fleet.launch("v2")
        assert carry_out().stdout == "moved: 'older'\n"
        fleet.send_new_runs_to("v2")
        fleet.start_run("newer", 1)

        result, text = releases.check("v1", "--candidate-ref=release-v1")
        assert result.verdicts == {"pinned": "migrate", "older": "review", "newer": "pin"}, text
        assert "cannot go back" in text and "Build v2: 2 runs, of which 0 can move now" in text
        releases.accept_as_printed(text)
        releases.check("v1", "--candidate-ref=release-v1")
        assert "Keep workers of v2 running: it still holds 1 run" in releases.plan()
        assert "call DBOS.set_latest_application_version" in carry_out().stderr
        fleet._client(lambda client: client.set_latest_application_version("v1"))
        assert "moved: 'older'" in carry_out().stdout
        assert builds() == {"pinned": "v1", "older": "v1", "newer": "v2"}

        watch = [
            "watch",
            "--until-safe",
            "--every=0.2",
            "--app=app",
            "--candidate-ref=release-v1",
            "--jobs=1",
            BY_BUILD,
        ]
        with ThreadPoolExecutor(1) as beside:
            waiting = beside.submit(releases.cli, *watch, *fleet.project.where, "--deadline=100", "--output=../watched")
            while not (tmp_path / "watched").exists():
                assert not waiting.done(), waiting.result()
                time.sleep(0.1)
            assert "Build v2: 1 run, of which 0 can move now" in (tmp_path / "watched").read_text()
            assert fleet.finish() == dict.fromkeys(["pinned", "older", "newer"], "done")
            assert waiting.result().code == 0

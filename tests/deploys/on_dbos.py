"""The model's fleet on DBOS and PostgreSQL. New runs go to the version that the operator names."""

import sys
import time

from dbos import DBOSClient

from tests.deploys.model import WORKFLOWS, Fleet
from tests.support.postgres import execute

FLOW = """
@DBOS.workflow()
def {}():
    {}()
    return DBOS.recv("go", 3600)
"""


class OnDbos(Fleet):
    def __init__(self, root, server, builds):
        super().__init__(root, "dbos", builds)
        self.url = self.project.on_dbos(server.new_database()).url

    def source(self, letters):
        return "from dbos import DBOS\nfrom kit import a, b\n" + "".join(map(FLOW.format, WORKFLOWS, letters))

    def launch(self, build):
        if build not in self.workers:
            self.workers[build] = self.project.driver("print(flush=True)\nsys.stdin.read()", build=build)
            assert self.workers[build].stdout.readline()

    def _client(self, work):
        client = DBOSClient(system_database_url=self.url)
        try:
            return work(client)
        finally:
            client.destroy()

    def send_new_runs_to(self, build):
        self.current = build

    def ramp(self, build):
        """DBOS has no ramp."""

    def following(self):
        return []

    def start_run(self, run, workflow):
        options = {"workflow_name": WORKFLOWS[workflow], "workflow_id": run, "app_version": self.current}
        self._client(lambda client: client.enqueue(options | {"queue_name": "_dbos_internal_queue"}))
        while len(execute(self.url, f"SELECT 1 FROM dbos.operation_outputs WHERE workflow_uuid = '{run}'")) < 2:
            time.sleep(0.1)
        self.runs[run] = workflow, self.builds[self.current][workflow]

    def takers(self):
        rows = execute(self.url, "SELECT workflow_uuid, application_version FROM dbos.workflow_status")
        return {None: {self.current}} | {run: {build} for run, build in rows if run in self.runs}

    def prepare(self, build):
        """Whether there is a script. If every run passes, the plan only says to keep the version."""
        if not self.write_plan(build).startswith("#!"):
            return False
        self.launch(build)
        self._client(lambda client: client.set_latest_application_version(build))
        return True

    def execute(self, build, **options):
        done = self.run_script(sys.executable, f"plan-{build}", DBOS_SYSTEM_DATABASE_URL=self.url, **options)
        if done and "Stopped" not in done.stderr:
            self.current = build
        return done

    def finish(self):
        self._client(lambda client: [client.send(run, "done", "go") for run in self.runs])
        deadline, query = (
            time.monotonic() + 60,
            "SELECT workflow_uuid FROM dbos.workflow_status WHERE status = 'SUCCESS'",
        )
        while len(ended := execute(self.url, query)) < len(self.runs) and time.monotonic() < deadline:
            time.sleep(0.2)
        return {
            run: self._client(lambda client, run=run: client.retrieve_workflow(run).get_result()) for (run,) in ended
        }

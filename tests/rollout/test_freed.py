"""Runs that a bad build has stuck, judged for the way back, on workers with no deployment."""

from tests.support.dialects import module_in
from tests.support.project import Project, edited
from tests.support.table import expect

WAITS = "async def main():\n    {}\n    await workflow.wait_condition(lambda: self.note)\n    {}\n"
HANDLER = "note = None\n@workflow.signal\ndef go(self, note):\n    self.note = note\n"
REFUSES = "raise ApplicationError('no', non_retryable=True)"
# The good build's first and last lines, the bad build's edit, the build that starts the run, and its verdict.
ROWS = {
    "departed": ("await a()", "pass", ("await a()", "await b()"), "v1", "migrate freed"),
    "own_run": ("await a()", "await b(int(self.note))", ("int(self.note)", "{}[1]"), "v1", "migrate freed"),
    "their_run": ("await a()", "await b(); int(self.note)", ("await b(); int(self.note)", "{}[1]"), "v2", "review"),
    "would_fail": ("await a()", REFUSES, (REFUSES, "{}[1]"), "v1", "review"),
    "asleep": ("await a()", "pass", ("await a()", "await b()"), "v1", "review"),
}
WHY = {"their_run": "may fail on further on", "would_fail": "end as failed", "asleep": "not show it stuck yet"}
WAKE = """
for name in RUNS:
    await rest(name); await signal(name, "go", "1")
for each in map(client.get_workflow_handle, RUNS):
    while (await each.describe()).raw_description.pending_workflow_task.attempt < 2: await asyncio.sleep(0.1)
"""


def test_a_stuck_run_is_cleared_only_for_a_build_that_cannot_ruin_it(tmp_path, temporal):
    def modules(*, is_bad):
        head = "from temporalio.exceptions import ApplicationError\n"
        sources = {name: edited(WAITS.format(*row[:2]), *row[2] * is_bad) for name, row in ROWS.items()}
        files = {f"{name}.py": module_in("temporal", name, head + each + HANDLER) for name, each in sources.items()}
        return files | {"app.py": f"import {', '.join(ROWS)}\n"}

    def starts(build):
        names = [name for name, row in ROWS.items() if row[3] == build]
        return f"for name in {names}: await client.start_workflow(name, id=name, task_queue=QUEUE); await rest(name)\n"

    project = Project(tmp_path, "temporal", modules(is_bad=False), modules(is_bad=True))
    project.on_temporal(*temporal.new_namespace()).drive(starts("v1"))
    project.drive(f"{starts('v2')}RUNS = {[name for name in ROWS if name != 'asleep']}\n{WAKE}", build="v2")
    runs = project.check("--baseline-source=../v2", "--build-id=v1", folder=project.old).runs
    for name, row in ROWS.items():
        assert runs[name]["is_freed"], runs[name]
        if name in WHY:
            assert runs[name]["verdict"] == "review" and WHY[name] in runs[name]["findings"][0]["detail"], runs[name]
        else:
            expect(runs[name], row[4])

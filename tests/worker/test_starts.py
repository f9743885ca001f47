"""A real worker can take many seconds to start, so a check starts it no more often than it must."""

import contextlib
import socket

import pytest

from tests.support.project import write
from tests.support.workers import outcome
from upgrade_check.check.checker import QUICK_FILES

NEW_WORKFLOW = "from dbos import DBOS\n@DBOS.workflow()\ndef later(): ...\n"


@pytest.fixture
def starts(on_dbos):
    """Checks the same two builds whenever it is called. Each start of a worker connects to a server of the test's."""

    def count(tool):
        write(candidate, {"tool.py": tool})
        flags = "--worker", on_dbos.command, "--allow-connect", f"127.0.0.1:{port}", "--format=json", *on_dbos.where
        result = on_dbos.cli(*flags, "--baseline-source", baseline, "--baseline-build=v1", folder=candidate)
        assert outcome(result) == ("migrate", [])
        found = 0
        with contextlib.suppress(BlockingIOError):
            while server.accept()[0].close() is None:
                found += 1
        return found, result.json

    with socket.create_server(("127.0.0.1", 0)) as server:
        server.setblocking(False)
        port = server.getsockname()[1]
        edit = "worker.py", "pass  # before", f"__import__('socket').create_connection(('127.0.0.1', {port})).close()"
        baseline, candidate = on_dbos.build(*edit), on_dbos.build(*edit)
        for each in (baseline, candidate):
            write(each, {"tool.py": "", **{f"large/{number}.py": "" for number in range(QUICK_FILES)}})
        yield count


def test_an_edit_that_the_worker_does_not_load_costs_one_start_once_the_cache_is_warm(starts):
    assert [starts(f"LIMIT = {number}")[0] for number in (1, 2)] == [2, 1]
    # The worker that started during the analysis was told of too few files, and is replaced.
    assert [each["workflow_name"] for each in starts(NEW_WORKFLOW)[1]["rollout"]] == ["later"]

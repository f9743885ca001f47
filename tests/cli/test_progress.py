import contextlib
import json
import os
import subprocess
import sys

from tests.support.project import BY_SOURCE, MARKER


def test_a_terminal_is_shown_each_stage_and_the_report_stays_clean(dbos_shop):
    ours, theirs = os.openpty()
    command = [sys.executable, "-m", "upgrade_check", "--app=app", *dbos_shop.where, *BY_SOURCE, "--format=json"]
    environment, shown = os.environ | {"TERM": "xterm", "COLUMNS": "120"}, b""
    with subprocess.Popen(command, cwd=dbos_shop.new, env=environment, stdout=subprocess.PIPE, stderr=theirs) as check:
        os.close(theirs)
        with contextlib.suppress(OSError), open(ours, "rb", buffering=0) as terminal:  # which ends with an error
            while more := terminal.read(4096):
                shown += more
        assert json.load(check.stdout)["pin"] == 1
    stages = "Analysing the baseline", "Listing the runs", "Starting the application", "Comparing", "Replaying"
    assert [each for each in (*stages, "Drawing conclusions") if each.encode() not in shown] == []
    assert MARKER.encode() not in shown

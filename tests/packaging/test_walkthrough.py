"""docs/walkthrough.md, as it is typed."""

import os
import re
import subprocess

from tests.packaging.formats import ROOT

AUTHOR = {f"GIT_{role}_{part}": "test" for role in ("AUTHOR", "COMMITTER") for part in ("NAME", "EMAIL")}
ID, NEXT = re.compile(r"\b[0-9a-f]{12}\b"), "-- next command --"


def test_each_command_prints_what_the_page_shows(tmp_path):
    """An id depends on the version of Python, so the one that the check printed is pasted."""
    blocks = "".join(re.findall(r"(?s)```console\n(.*?)```", (ROOT / "docs/walkthrough.md").read_text()))
    steps = [each.splitlines() for each in re.split(r"(?m)^\$ ", blocks)[1:]]
    script = "".join(f"{typed}\necho {NEXT}\n" for typed, *_ in steps)
    log, environment = tmp_path / "log", os.environ | AUTHOR | {"CLONE": str(ROOT)}
    script = ID.sub(f"$(grep -oP 'accept \\\\K[0-9a-f]{{12}}' {log})", script)
    with log.open("w") as out:
        subprocess.run(["bash", "-c", script], cwd=tmp_path, env=environment, stdout=out, stderr=out)
    for (typed, *shown), printed in zip(steps, ID.sub("ID", log.read_text()).split(NEXT)[:-1], strict=True):
        expected = [ID.sub("ID", each) for each in shown]
        assert [each for each in printed.splitlines() if each in expected] == expected, (typed, printed)
        assert shown or not printed.strip(), (typed, printed)

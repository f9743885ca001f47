"""The walk-throughs, as they are typed."""

import os
import re
import subprocess

import pytest

from tests.packaging.formats import ROOT

AUTHOR = {f"GIT_{role}_{part}": "test" for role in ("AUTHOR", "COMMITTER") for part in ("NAME", "EMAIL")}
ID, NEXT = re.compile(r"\b[0-9a-f]{12}\b"), "-- next command --"


@pytest.mark.parametrize("page", ["walkthrough.md", "walkthrough-temporal.md"])
def test_each_command_prints_what_the_page_shows(tmp_path, request, page):
    """An id depends on the version of Python, so the one that the check printed is pasted."""
    blocks = "".join(re.findall(r"(?s)```console\n(.*?)```", (ROOT / "docs" / page).read_text()))
    steps = [each.splitlines() for each in re.split(r"(?m)^\$ ", blocks)[1:]]
    script = "".join(f"{typed}\necho {NEXT}\n" for typed, *_ in steps)
    log, environment = tmp_path / "log", os.environ | AUTHOR | {"CLONE": str(ROOT)}
    if "temporal" in page:
        environment["TEMPORAL_ADDRESS"] = request.getfixturevalue("temporal").address
    script = ID.sub(f"$(grep -oP 'accept \\\\K[0-9a-f]{{12}}' {log})", script)
    with log.open("w") as out:
        subprocess.run(["bash", "-c", script], cwd=tmp_path, env=environment, stdout=out, stderr=out)
    for (typed, *shown), printed in zip(steps, ID.sub("ID", log.read_text()).split(NEXT)[:-1], strict=True):
        expected = [ID.sub("ID", each) for each in shown]
        assert [each for each in printed.splitlines() if each in expected] == expected, (typed, printed)
        assert shown or not printed.strip(), (typed, printed)

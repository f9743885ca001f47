import os
from unittest.mock import patch

import pytest

from tests.soundness.ahead_respellings import AHEAD
from tests.soundness.member_respellings import MEMBERS
from tests.soundness.mutants import resumed
from tests.soundness.respellings import IN_PRODUCTION, INPUT, RESPELLINGS
from tests.soundness.typed_respellings import TYPED
from tests.soundness.wired_respellings import WIRED
from tests.support.project import BY_SOURCE, Project, write

# With a real change behind the run, only the proof from where it stands can clear it.
BEHIND = [
    each._replace(name=f"{each.name}_behind", candidate=each.candidate.replace("a(0)", "a(9)"))
    for index, each in enumerate(RESPELLINGS)
    if index % 8 == 0 or "stop()\n        " in each.source
]
EDITS = RESPELLINGS + WIRED + AHEAD + MEMBERS + TYPED + BEHIND
APPLICATIONS = 4  # in one, each workflow would be checked against the changed files of all the others
WORKER = "import app\nfrom dbos import DBOS\nDBOS(config={'name': 'respellings'})\nDBOS.launch()\n"


@pytest.fixture(scope="module")
def outcomes(request, tmp_path_factory):
    """Each run's verdict, and whether it really ends alike under both builds."""
    edits = EDITS[request.param :: APPLICATIONS]
    names = [each.name for each in edits]
    old, new = (
        {f"{each.name}.py": getattr(each, build).replace("NAME", each.name) for each in edits}
        for build in ("source", "candidate")
    )
    start_up = {"app.py": f"import {', '.join(names)}\n", "worker.py": WORKER}
    project = Project(tmp_path_factory.mktemp("respellings"), "dbos", old | start_up)
    project.on_dbos().drive(f"for run in {names}: start(run, (module := getattr(app, run)).main, {INPUT})")
    write(project.new, new)
    verdicts = project.cli("--worker", "python worker.py", *project.where, *BY_SOURCE, "--format=json").verdicts
    with patch.dict(os.environ, IN_PRODUCTION):
        ends = [resumed(project, each) for each in ("v1", "v2")]
    return {each: (verdicts[each], ends[0][each] == ends[1][each]) for each in names}


@pytest.mark.parametrize(
    ("outcomes", "edit"),
    [pytest.param(part, each, id=each.name) for part in range(APPLICATIONS) for each in EDITS[part::APPLICATIONS]],
    indirect=["outcomes"],
    scope="module",
)
def test_a_run_migrates_only_if_it_ends_alike(outcomes, edit):
    verdict, ends_alike = outcomes[edit.name]
    assert ends_alike == edit.is_alike
    assert (verdict == "migrate") == edit.is_alike

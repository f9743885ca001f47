"""Changes whose effect is the sandbox's doing."""

import pytest

from tests.support.dialects import module_in
from tests.support.project import BY_MANIFESTS, BY_SOURCE, Project, edited, write

PASSED_THROUGH = "with workflow.unsafe.imports_passed_through():\n    import house\n"
FLOW = """
import shutil
async def main():
    await stop()
    import stamps
    await a(house.STYLE, stamps.PREFIX)
"""
FILES = {
    "flow.py": module_in("temporal", "flow", PASSED_THROUGH + FLOW),
    "house.py": "STYLE = {}\n",
    "stamps.py": "PREFIX = 'a'\n",
    "app.py": "import flow, house\nvars(house)['STYLE'].update(paper='silk')\n",
}
REFUSED = "import datetime\nLOADED = datetime.datetime.now()\n"


@pytest.fixture(scope="module")
def parked(folder, temporal):
    project = Project(folder, "temporal", FILES).on_temporal(*temporal.new_namespace())
    project.drive("await start('run', 'flow')")
    return project


def kinds(project, changes, builds):
    write(project.new, FILES | changes)
    project.emit_manifests()
    return {each["kind"] for each in project.check(*builds).runs["run"]["findings"]}


@pytest.mark.parametrize("builds", [BY_MANIFESTS, BY_SOURCE])
def test_a_module_that_is_no_longer_passed_through_loses_its_wiring(parked, builds):
    changed = edited(FILES["flow.py"], PASSED_THROUGH, "import house\n")
    assert kinds(parked, {"flow.py": changed}, builds) == {"wiring-changed"}


@pytest.mark.parametrize("builds", [BY_MANIFESTS, BY_SOURCE])
def test_an_import_ahead_that_the_sandbox_refuses(parked, builds):
    assert "breaks-ahead" in kinds(parked, {"stamps.py": FILES["stamps.py"] + REFUSED}, builds)


def test_a_module_that_the_sandbox_restricts_whole_is_no_obstacle(parked):
    assert kinds(parked, {"app.py": FILES["app.py"] + "UNUSED = 1\n"}, BY_SOURCE) == set()


def test_a_refusal_at_start_up_names_the_file(parked):
    write(parked.new, FILES | {"flow.py": "import stamps\n" + FILES["flow.py"], "stamps.py": REFUSED})
    assert parked.check(*BY_SOURCE).is_refusal("sandbox refuses to import stamps.py (line 2)")

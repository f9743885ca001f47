"""Runs of one workflow may share a sandbox, and none may see what another did to it."""

import pytest

from tests.support.dialects import module_in
from tests.support.project import BY_SOURCE, Project, edited, write

RUNS = 5
# What the module defines, what each run does to that, and a test that holds only the first time.
STATES = {
    "rebound": ("SEEN = 0", "globals()['SEEN'] += 1", "SEEN == 1"),
    "moved": ("FREE, USED = ['slot'], []", "USED.extend([FREE.pop()] if FREE else ['more'])", "len(USED) == 1"),
    "rekeyed": ("TURN = {'a': True}", "key = min(TURN); TURN[key + 'a'] = TURN.pop(key)", "'aa' in TURN"),
    "on_a_class": ("class Box:\n    size = 0", "Box.size += 1", "Box.size == 1"),
    "in_a_model": ("class Box(BaseModel):\n    size: int\nBOX = Box(size=0)", "BOX.size += 1", "BOX.size == 1"),
    "on_an_instance": ("class Box: ...\nBOX = Box()", "BOX.size = getattr(BOX, 'size', 0) + 1", "BOX.size == 1"),
    "of_a_library_class": (
        "import collections\nSEEN = collections.UserDict()",
        "SEEN[len(SEEN)] = 1",
        "len(SEEN) == 1",
    ),
    "hash": ("import hashlib\nSUM = hashlib.md5()", "SUM.update(b'a')", "SUM.digest() == hashlib.md5(b'a').digest()"),
    "in_a_default": ("def log(lines=[]):\n    return lines", "log().append(1)", "log() == [1]"),
    "iterator": ("NUMBERS = itertools.count()", "pass", "next(NUMBERS) == 0"),
    "in_c": ("BUFFER = bytearray(1)", "BUFFER[0] += 1", "BUFFER[0] == 1"),
    "subclass": ("class Base: ...", "Base.__subclasses__() or type('Own', (Base,), {})", "not HAD"),
    "imported_late": ("", "import late; late.LINES.append(1)", "late.LINES == [1]"),
}
FLOW = """
{0}
async def main():
    HAD = "Base" in globals() and Base.__subclasses__()
    {1}
    await (a() if {2} else b())
    await stop()
"""
COUNTED = """
import datetime
with workflow.unsafe.imports_passed_through():
    import tally
tally.imported()
@dataclass
class Order:
    size: int = 1
class Tier(enum.Enum):
    LOW = 1
class Quote(BaseModel):
    cents: int = 0
async def main():
    await a(Order(), Tier.LOW.value, Quote().cents)
    if workflow.info().workflow_id.endswith("4"):
        pass
    await stop()
"""
TALLY = """
import os
def imported():
    os.write(2, b"imported\\n")
"""


@pytest.fixture(scope="module")
def parked(folder, temporal):
    sources = {name: FLOW.format(*each) for name, each in STATES.items()} | {"counted": COUNTED}
    files = {f"{name}.py": module_in("temporal", name, each) for name, each in sources.items()}
    files |= {"app.py": f"import {', '.join(sources)}", "late.py": "LINES = []", "tally.py": TALLY}
    project = Project(folder, "temporal", files).on_temporal(*temporal.new_namespace())
    project.drive(f"for name in {list(sources)}:\n for n in range({RUNS}): await start(f'{{name}}-{{n}}', name)")
    return project


def test_no_run_sees_the_state_of_another(parked):
    runs = parked.check(*BY_SOURCE, "--jobs=1").runs
    assert len(runs) == RUNS * (len(STATES) + 1)
    assert {name: each["findings"] for name, each in runs.items() if each["findings"]} == {}


def test_a_sandbox_that_stays_clean_is_imported_no_more(parked):
    def imports(limit):
        flags = ["--jobs=1", "--workflow-name=counted", f"--limit={limit}"]
        result = parked.check(*flags, env={"UPGRADE_CHECK_DEBUG": "1"})
        assert len(result.runs) == limit
        return result.err.count("imported\n")

    assert imports(1) + 1 == imports(RUNS)


def test_its_restrictions_still_apply(parked):
    source = (parked.old / "counted.py").read_text()
    write(parked.new, {"counted.py": edited(source, "        pass\n", "        datetime.datetime.now()\n")})
    runs = parked.check(*BY_SOURCE, "--jobs=1", "--workflow-name=counted").runs
    write(parked.new, {"counted.py": source})
    assert [name for name, each in runs.items() if each["verdict"] == "pin"] == ["counted-4"]

"""A decorator below `activity.defn` is a part of the activity's body, if it keeps the name and the signature."""

import pytest

from tests.support import table
from tests.support.dialects import module_in
from tests.support.project import BY_SOURCE

SOURCE = """
import functools
from temporalio import activity
def timed(step):
    {}
    async def inner(*given): return await step(*given)
    return inner
@activity.defn(name="NAME")
async def fetch(size: int): ...
async def main():
    await stop()
    await workflow.execute_activity(fetch, 1, **T)
"""
WRAPPED = "async def fetch", "@timed\nasync def fetch"
CASES = {"keeping": ("@functools.wraps(step)", "migrate unchanged"), "hiding": ("", "review root-changed")}
CASES["copying_less"] = "@functools.wraps(step, assigned=())", "review root-changed"


@pytest.fixture(scope="module")
def verdicts(folder, temporal):
    rows = [
        table.row(
            name, source=SOURCE.format(copying).replace("NAME", name), old=WRAPPED[0], new=WRAPPED[1], gives=gives
        )
        for name, (copying, gives) in CASES.items()
    ]
    project = table.build(folder, "temporal", rows, lambda *each: module_in("temporal", *each))
    table.park(project.on_temporal(*temporal.new_namespace()), rows)
    return project.check(*BY_SOURCE).verdicts


def test_only_one_that_keeps_them_is_no_change(verdicts):
    assert verdicts == {name: gives.split()[0] for name, (_, gives) in CASES.items()}

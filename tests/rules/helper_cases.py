"""Changes to a helper. In each failing row, one rule of the proof alone stands between the run and `migrate`."""

import dataclasses

from tests.support.project import edited
from tests.support.table import row

PASSED = """
async def helper():
    await b(1)
    return 5
async def main():
    size = await helper()
    await a()
    await stop()
    return size
"""
EDIT = ("b(1)", "b(2)")


def failing(rule, name, *differences, edit=EDIT, kind="step-not-passed"):
    """`differences` turn the source that passes into this row's."""
    source = edited(PASSED, *differences)
    return row(name, source, *edit, gives=f"review {kind}", says=f"rule {rule}:")


ROWS = [
    row("passed", PASSED, *EDIT, gives="migrate passed-helper"),
    row("shared_pure_callee", "def unit():\n    return 1" + PASSED.replace("b(1)", "b(1, unit())").replace("a()", "a(unit())"), "b(1,", "b(2,", gives="migrate passed-helper"),
    failing(2, "in_a_loop", "size = await helper()", "for size in [await helper() for _ in range(1)]: pass"),
    failing(2, "two_sites", "return size", "return await helper()"),
    failing(3, "shared_callee", "async def helper():\n    await b(1)", "async def inner():\n    await c()\nasync def helper():\n    await b(1)\n    await inner()", "return size", "return await inner()"),
    failing(4, "no_command", "await b(1)", "abs(1)", edit=("abs(1)", "abs(2)")),
    failing(4, "command_in_a_loop", "await b(1)", "for _ in range(1): await b(1)"),
    failing(5, "same_name_elsewhere", "return size", "return await b()"),
    failing(6, "not_reached", "size = await helper()", "size = 0", "return size", "return await helper()"),
    failing(7, "no_sign_of_going_on", "    await a()\n", ""),
    failing(8, "return_value", edit=("return 5", "return 6"), kind="value-drift"),
    failing(8, "written_argument", "helper():\n    await b(1)", "helper(seen):\n    await b(1)\n    seen.append(3)", "helper()", "helper([])", edit=("append(3)", "append(4)"), kind="value-drift"),
]  # fmt: skip
ON_TEMPORAL = [
    *(each for each in ROWS if each.name != "no_sign_of_going_on"),
    failing(1, "from_a_handler", "return size", "return size\n@workflow.signal\nasync def again(self):\n    await helper()"),
    failing(4, "unnamed_wait", "await b(1)", "await b(1)\n    await workflow.wait_condition(lambda: True)"),
    failing(8, "random_draw", edit=("return 5", "workflow.uuid4()\n    return 5"), kind="value-drift"),
    dataclasses.replace(
        failing(7, "result_not_delivered", "await b(1)", "await stop(1)", "    await stop()\n", "", edit=("stop(1)", "stop(2)")),
        later="await finish(run, '1', 0)",
    ),
]  # fmt: skip

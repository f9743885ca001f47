"""Edits ahead of an open run, and what five finished runs show of each. They were started with n from 0 to 4."""

from typing import NamedTuple

PARCEL = "@dataclass\nclass Parcel:\n    weight: int\n    note: str\n"
BILLING = {
    "dbos": "from dbos import DBOS\n@DBOS.step()\ndef charge(amount, parcel=None):\n    return 1\n",
    "temporal": """
from temporalio import activity, workflow
from kit import QUICK
@activity.defn(name="charge")
async def charging(amount, parcel=None):
    return 1
async def charge(*values):
    return await workflow.execute_activity(charging, args=values, **QUICK)
""",
}


class Row(NamedTuple):
    source: str
    edit: tuple[str, ...]
    counts: tuple[int, int, int, int] | None  # of its one change: same, differ, broken and reached
    says: str = ""
    likelihood: tuple[int, int] | None = None  # those that went on to differ, and those that stood there
    verdict: str = "review"
    risk: str | None = "behaviour"


def main(*lines, above="", before=()):
    return above + "async def main():\n" + "".join(f"    {each}\n" for each in (*before, "await stop()", *lines))


def of_both(patch, sleep):
    return {
        "other_fee": Row(
            main("await charge(5 if n < 2 else 0)"),
            ("5 if", "6 if"),
            (3, 2, 0, 5),
            "Of 5 finished runs, 5 ran this edit, and 2 would have called charge with other arguments (amount). "
            "Of those that stood where this run stands, 40% would have.",
            (2, 5),
        ),
        "other_threshold": Row(
            main("await charge(5 if n < 20 else 0)"), ("20", "30"), (5, 0, 0, 5), "which proves nothing", (0, 5)
        ),
        "raises": Row(
            main("await charge(1)"),
            ("charge(1)", "charge(n // n)"),
            (4, 0, 1, 5),
            "1 would have broken, since the code raises ZeroDivisionError",
            (1, 5),
            risk="breakage",
        ),
        "unreached": Row(
            main("if n > 5:", "    await charge(1)"), ("(1)", "(2)"), (5, 0, 0, 0), "none of the 5 that were", (0, 5)
        ),
        "inner_line": Row(
            main("if n < 1:", "    await charge(", "        1,", "    )"), ("1,", "2,"), (4, 1, 0, 1), "1 ran", (1, 5)
        ),
        "constant": Row(
            main("if n < 2:", "    await charge(FEE)", above="FEE = 5\n"), ("= 5", "= 6"), (3, 2, 0, 2), "2 ran", (2, 5)
        ),
        "a_field": Row(
            main("await charge(1, Parcel(n, SECRET))", above=PARCEL),
            ("(n, S", "(n * n, S"),
            (2, 3, 0, 5),
            "other arguments (parcel.weight).",
            (3, 5),
        ),
        "keys": Row(
            main("await charge({'total': n, SECRET: n})"),
            ("n, SECRET: n", "-n, SECRET: -n"),
            (1, 4, 0, 5),
            "other arguments (amount.total, amount).",
            (4, 5),
        ),
        "result": Row(main("return n > 2"), ("2", "3"), (4, 1, 0, 5), "1 would have returned another result.", (1, 5)),
        "longer_sleep": Row(
            main(f"await {sleep}(0.01)"), ("0.01", "0.02"), (0, 5, 0, 5), "5 would have called", (5, 5)
        ),
        "elsewhere": Row(  # the open run, whose n is 9, stands in a branch that only two finished runs took
            "async def main():\n    if n > 2:\n        await stop()\n    await charge(1 if n % 2 else 0)\n",
            ("1 if", "2 if"),
            (3, 2, 0, 5),
            "50% would have",
            (1, 2),
        ),
        "behind_it": Row(  # every finished run differs, but before the place where the open run stands
            main("await charge(2)", before=["await charge(1)"]),
            ("(1)", "(3)", "(2)", "(2 + n // 9)"),
            (0, 5, 0, 5),
            "0% would have",
            (0, 5),
        ),
        "patched": Row(
            main("await charge(1)"),
            ("await charge(1)", f"if {patch}('new'):\n        await b()\n    await charge(1)"),
            (5, 0, 0, 5),
            "behind a new patch",
            (0, 0),
        ),
        "passed": Row(
            main("await c()", before=["await charge(1)"]), ("(1)", "(2)"), None, verdict="migrate", risk=None
        ),
        "unset_field": Row(
            main("await charge(1, Parcel(n, SECRET))", above=PARCEL),
            ("note: str", "note: str\n    is_urgent: bool = False"),
            None,
            verdict="migrate",
            risk=None,
        ),
    }


TWO_CHANGES = Row(
    main(
        "await (low(n) if n < 2 else high(n))",
        above="async def low(n):\n    await charge(n + 1)\nasync def high(n):\n    await charge(n > 3)\n",
    ),
    ("n + 1", "n + 2", "n > 3", "n > 2"),
    None,
    likelihood=(3, 5),
)
CHILD = "@DBOS.workflow(name='its_child')\ndef child(size):\n    pass\n"
ROWS = {
    "dbos": of_both("DBOS.patch", "DBOS.sleep")
    | {
        "two_changes": TWO_CHANGES,
        "clock": Row(
            main("await charge(n > 7, time.time())", above="import time\n"), ("7", "8"), (5, 0, 0, 5), "", (0, 5)
        ),
        "noise_ahead": Row(
            main(
                "await charge(os.getpid(), [random.random() < 0.5, DBOS.application_version])",
                above="import os, random\n",
                before=["await c(1)"],
            ),
            ("c(1)", "c(2)"),
            None,
            verdict="migrate",
            risk=None,
        ),
        "stack_trace": Row(
            main(
                "try:",
                "    {}[n]",
                "except KeyError:",
                "    await charge(traceback.format_exc())",
                above="import traceback\n",
            ),
            ("import traceback", "import traceback\n# a comment"),
            None,
            verdict="migrate",
            risk=None,
        ),
        "step_default": Row(
            main("tip()", above="@DBOS.step()\ndef tip(size=5):\n    pass\n"),
            ("=5", "=6"),
            (0, 5, 0, 5),
            "tip with other arguments (size)",
            (5, 5),
        ),
        "started_child": Row(
            main("DBOS.start_workflow(child, n > 2).get_result()", above=CHILD.replace("its_", "a_")),
            ("2", "3"),
            (4, 1, 0, 5),
            "a_child with other arguments (size)",
            (1, 5),
        ),
        "of_a_child": Row(
            main("child(n > 2)", above=CHILD), ("2", "3"), (4, 1, 0, 5), "its_child with other arguments (size)", (1, 5)
        ),
    },
    "temporal": of_both("workflow.patched", "workflow.sleep")
    | {
        "two_changes": TWO_CHANGES,
        "memo": Row(
            main("workflow.upsert_memo({'size': n > 2})"), ("2", "3"), (4, 1, 0, 5), "upsert_memo with other", (1, 5)
        ),
    },
}

"""Edits to the code and data around a workflow, and to workflows that are too large to inline."""

import pytest

from structure.analysis import points_to
from structure.analysis.cfg_builder import cursor
from structure.comparison.compatibility import graphs
from tests.structure.trees import compared, write_tree
from tests.support.project import command, edited, git

AROUND = """
#: limits.py
LIMITS = {"size": 1}
def widen(table, by): table["size"] += by
#: flows.py
@DBOS@
from limits import LIMITS
@DBOS.step()
def ship(): ...
@DBOS.workflow()
def order(size):
    if size > LIMITS["size"]:
        ship()
#: modes.py
MODE, PORT = 1, 80
STATE = {}
#: tuning.py
import os
import limits, modes
from defaults import *
def tune():
    if modes.MODE == 1 and IS_ON and modes.STATE and os.getenv("TUNE"):
        limits.widen(limits.LIMITS, 2)
#: defaults.py
import region
if region.NAME == "eu":
    IS_ON = True
#: region.py
NAME = "eu"
#: plugin.py
import limits
limits.LIMITS["size"] = 5
#: bundle.py
import plugin
#: banner.py
def greet(): print("hello")
#: worker.py
import flows, tuning
def main():
    tuning.tune()
#: retired.py
from limits import LIMITS
LIMITS["size"] = 9
#: Dockerfile
CMD python -m worker
#: other/pyproject.toml
#: other/main.py
#: other/settings.ini
rate = 1
#: data/settings.ini
size = 1
"""
DELETED = '#: retired.py\nfrom limits import LIMITS\nLIMITS["size"] = 9\n', ""
SHARED = edited(AROUND, "    if size", "    from limits import widen\n    widen({'size': 0}, 1)\n    if size")
HOOKED = edited(AROUND, "    if size", "    for hook in HOOKS:\n        hook(size)\n    if size").replace(
    "@DBOS.step()", "HOOKS = [print]\ndef register(hook): HOOKS.append(hook)\n@DBOS.step()"
)
DRAWN = edited(AROUND, "    if size >", "    any(IDS)\n    if sum(IDS) >").replace(
    "@DBOS.step()", "IDS = (each for each in range(9))\n@DBOS.step()"
)
NESTED = edited(
    AROUND,
    *('LIMITS = {"size": 1}', 'LIMITS = {"size": {"size": 1}}', 'LIMITS["size"]:', 'LIMITS["size"]["size"]:'),
    *("limits.LIMITS, 2", 'limits.LIMITS["size"], 2', 'limits.LIMITS["size"] = 5', "", 'LIMITS["size"] = 9', ""),
)
RECORD = """
#: config.py
import dataclasses, os
@dataclasses.dataclass
class Config:
    most: int = 1
    port: int = 80
    @classmethod
    def load(cls):
        return cls(most=int(os.getenv("MOST", "1")))
config = Config.load()
#: flows.py
@DBOS@
from config import config
@DBOS.step()
def ship(): ...
@DBOS.workflow()
def order(size):
    if size > config.most:
        ship()
#: serve.py
from config import config
def serve(): print(config.port, "up")
"""
SET_RECORD = f"{RECORD}def tune(): config.most = 2\n"
GREETS = 'print("hello")'
OF_START_UP = {
    "code that names nothing of the workflow's": (AROUND, GREETS, 'print("hi")', "compatible"),
    "the code that sets it": (AROUND, "+= by", "-= by", "undecided"),
    "a constant that the setter tests": (AROUND, "= 1, 80", "= 2, 80", "undecided"),
    "through a block and a star": (AROUND, 'NAME = "eu"', 'NAME = "us"', "undecided"),
    "state that the setter reads": (AROUND, GREETS, "import modes; modes.STATE[1] = 1", "undecided"),
    "the environment that it reads": (AROUND, GREETS, 'import os; os.environ["TUNE"] = "1"', "undecided"),
    "a module that another hands on": (AROUND, GREETS, "from tuning import limits; limits.LIMITS.clear()", "undecided"),
    "a function that a module imported": (AROUND, GREETS, "import worker; worker.tuning.tune()", "undecided"),
    "a namesake in a module that it imports": (
        AROUND,
        GREETS,
        "from modes import PORT; print(PORT.LIMITS)",
        "compatible",
    ),
    "a helper that start-up calls too": (SHARED, "+= by", "-= by", "undecided"),
    "the workflow's own code": (AROUND, "        ship()", "        ship()\n    return 1", "compatible"),
    "whether the setter is called": (AROUND, "tuning.tune()", "pass", "undecided"),
    "an import that leads to a setter": (AROUND, "import flows, tuning", "import flows, tuning, bundle", "undecided"),
    "another project's data": (AROUND, "rate = 1", "rate = 2", "compatible"),
    "data of a project in its process": (
        edited(AROUND, "other/main.py\n", "other/main.py\nimport flows\n"),
        "rate = 1",
        "rate = 2",
        "undecided",
    ),
    "its own data": (AROUND, "size = 1", "size = 2", "undecided"),
    "no call of what start-up may register": (HOOKED, "hook(size)", "pass", "undecided"),
    "no call of a listed function": (edited(HOOKED, "HOOKS.append(hook)", "pass"), "hook(size)", "pass", "compatible"),
    "no use of a module's iterator": (DRAWN, "any(IDS)", "pass", "undecided"),
    "no use of the list made from it": (edited(DRAWN, "IDS = ", "IDS = list"), "any(IDS)", "pass", "compatible"),
    "code that is handed a row": (NESTED, "+= by", "-= by", "undecided"),
    "code that reads a record": (RECORD, '"up"', '"ready"', "compatible"),
    "code that reads a record which other code sets": (SET_RECORD, '"up"', '"ready"', "compatible"),
    "code that sets a record": (SET_RECORD, "most = 2", "most = 3", "undecided"),
    "code that hands a record on": (RECORD, 'print(config.port, "up")', "tune(config)", "undecided"),
    "the variable that a record reads": (RECORD, "print(", 'import os; os.environ["MOST"] = "2"; print(', "undecided"),
    "a setter that only a framework may load": (AROUND, *DELETED, "undecided"),
}


@pytest.mark.parametrize("name", OF_START_UP)
def test_a_guard_rests_on_what_start_up_can_set(tmp_path, name):
    source, old, new, expected = OF_START_UP[name]
    [found] = compared(tmp_path, source, edited(source, old, new)).workflows
    assert found.compatibility == expected, found.why


STORED = """
#: flows.py
@DBOS@
import boto3, enum, queue
s3 = boto3.client("s3")
spool = queue.Queue()
class Status(enum.Enum):
    NEW = 1
@DBOS.step()
def listing(bucket: str):
    return s3.list_objects(Bucket=bucket)["Contents"]
@DBOS.workflow()
def child(status: Status): ...
@DBOS.workflow()
def order(bucket: str):
    status: Status = Status.NEW
    listing(bucket)
    DBOS.start_workflow(child, status)
"""
TIMED = """
#: flows.py
@DBOS@
@DBOS.scheduled("* * * * *")
@DBOS.workflow()
def order(due, actual): ...
"""
CLASS, PARAMETER = ("Status", "State"), ("actual", "context")
OF_STORED_DATA = {
    "a class that no step can get at": (STORED, *CLASS, "compatible"),
    "a class that a step may be given": (edited(STORED, "listing(bucket: str", "listing(bucket"), *CLASS, "undecided"),
    "a class that a step may take from a queue": (edited(STORED, "s3.list_objects", "spool.get"), *CLASS, "undecided"),
    "a class that a step makes": (edited(STORED, '["Contents"]', " and Status.NEW"), *CLASS, "undecided"),
    "a class of the input": (edited(STORED, "order(bucket: str", "order(bucket: Status"), *CLASS, "undecided"),
    "a parameter that only a schedule fills": (TIMED, *PARAMETER, "compatible"),
    "a parameter that code may name": (f"{TIMED}def now(): order(1, actual=2)\n", *PARAMETER, "undecided"),
    "a parameter with no schedule": (edited(TIMED, '@DBOS.scheduled("* * * * *")\n', ""), *PARAMETER, "undecided"),
}


@pytest.mark.parametrize("name", OF_STORED_DATA)
def test_a_rename_counts_if_a_history_can_hold_the_old_name(tmp_path, name):
    source, old, new, expected = OF_STORED_DATA[name]
    found = compared(tmp_path, source, source.replace(old, new)).workflows[-1]
    assert (found.name, found.compatibility) == ("order", expected), found.why


LARGE = """
#: flows.py
@DBOS@
@DBOS.step()
def ship(note): ...
@DBOS.step()
def refund(): ...
def note(into, text, **details):
    into.append([text, text, text, details, details, text, text, text, text, text, text, text])
def double(number):
    return [number, number, number, number, number, number, number, number, number, number][0] * 2
def check(size):
    if [size, size, size, size, size, size, size, size, size, size][0] > 9:
        raise ValueError
    ship(size)
@DBOS.workflow()
def order(size):
    log, todo = [], []
    REPEATED
    note(log, "placed", size=size)
    if double(size + 1) > 4 or todo:
        ship(log)
    try:
        check(size - 1)
    except ValueError:
        refund()
    ship(None)
""".replace("REPEATED", "; ".join(["note(log, 'x'); double(1); check(0)"] * 8))
OF_SUMMARIES = {
    "an argument that feeds no guard": ('"placed"', '"taken"', "compatible"),
    "a patch": ("    ship(None)", '    if DBOS.patch("new"):\n        refund()\n    ship(None)', "compatible"),
    "an argument whose result guards": ("size + 1", "size + 2", "undecided"),
    "an argument that it writes to": ('note(log, "placed"', 'note(todo, "placed"', "undecided"),
    "an argument on which it raises": ("size - 1", "size - 2", "undecided"),
    "the handler of what it raises": ("        refund()", "        pass", "breaking"),
    "a call that issues a command": ("    ship(None)", "    check(0)\n    ship(None)", "undecided"),
}


@pytest.mark.parametrize("name", OF_SUMMARIES)
def test_a_large_workflows_unchanged_functions_are_summarised(tmp_path, monkeypatch, name):
    monkeypatch.setattr(cursor, "MOST_NODES", 600)  # which inlining each call overruns
    monkeypatch.setattr(graphs, "WORTH_A_SUMMARY", 30)
    old, new, expected = OF_SUMMARIES[name]
    [found] = compared(tmp_path, LARGE, edited(LARGE, old, new)).workflows
    assert found.compatibility == expected and "too much" not in found.why.reason, found.why


SERVICE = """
#: flows.py
@TEMPORAL@
import logging, os, uuid, vendor
from dataclasses import dataclass
from typing import get_args, get_type_hints
from pydantic import BaseModel, model_validator
from shapes import Parcel, Ticket
log = logging.getLogger()
KEY = os.getenv("SHOP_KEY")
class Refused(Exception):
    def __init__(self, sizes):
        super().__init__(sizes)
def traced(function):
    @workflow.run
    async def inner(self, order):
        vendor.note(function.__name__)
        return await function(self, order)
    return inner
def label(parcel: Parcel):
    return parcel.route
class Order(BaseModel):
    sizes: list[int]
    @model_validator(mode="after")
    def check(self) -> "Order":
        return self
@workflow.defn
class Flow:
    @traced
    async def run(self, order: Order):
        log.info("got %s", order.sizes)
        Refused(order.sizes).args, 1
        vendor.note(get_args(get_type_hints(label)))
        if KEY and order.sizes and label(await workflow.execute_activity("pack")) and vendor.test(Ticket()):
            await workflow.execute_activity("ship")
#: shapes.py
import json, typing, uuid
from dataclasses import dataclass
from rates import RATE
@dataclass
class Box:
    route: str
@dataclass
class Tube:
    size: int
Parcel = Box | Tube
class Planner:
    def route(self):
        return open("routes").read() and 1
Code = typing.Annotated[str, 'code']
class Ticket(uuid.UUID):
    kind = Code
    def price(self, planner: Planner):
        return RATE["low"]
#: rates.py
RATE = {"low": 1}
#: service.py
import json, os, rates, shapes, uuid
class Tool:
    def tune(self):
        uuid.reset()
def serve(text):
    assert text is not Tool
    print("served")
#: probe.py
import logging
from temporalio.worker import Worker
import flows
class Keeper(logging.Filter):
    def filter(self, record):
        record.args[0].clear()
if __name__ == "__main__":
    Worker(None, task_queue="probe", workflows=[])
"""
SERVED = 'print("served")'
BY_KEY = edited(SERVICE, " and vendor.test(Ticket())", "")
UNSURE_RATE = edited(SERVICE, SERVED, f"{SERVED}; rates.RATE.update(text)")
OF_A_SERVICE = {
    "a log call, with a hook in another program": (SERVICE, '"got %s"', '"has %s"', "compatible"),
    "a log call, with a hook where the workflow runs": (
        edited(SERVICE, "workflows=[]", "workflows=[flows.Flow]"),
        '"got %s"',
        '"has %s"',
        "undecided",
    ),
    "a log call, with a hook that other code imports": (
        edited(SERVICE, "import json, os,", "import probe, json, os,"),
        '"got %s"',
        '"has %s"',
        "undecided",
    ),
    "another variable of the environment": (BY_KEY, SERVED, 'os.environ["TZ_NAME"] = text', "compatible"),
    "the variable that a guard reads": (BY_KEY, SERVED, 'os.environ.setdefault("SHOP_KEY", text)', "undecided"),
    "a variable by a computed name": (BY_KEY, SERVED, 'os.environ[text] = ""', "undecided"),
    "the whole environment": (BY_KEY, SERVED, "os.environ = {}", "undecided"),
    "what an error keeps": (SERVICE, "Refused(order.sizes)", "Refused([order.sizes])", "compatible"),
    "what a library's error is handed": (
        edited(SERVICE, "Refused(Exception)", "Refused(vendor.Error)"),
        "Refused(order.sizes)",
        "Refused([order.sizes])",
        "undecided",
    ),
    "a namesake of a union's field": (SERVICE, "read() and 1", "read() and 2", "compatible"),
    "a namesake, where the union is open": (
        edited(SERVICE, "Box | Tube", "Box | object"),
        "read() and 1",
        "read() and 2",
        "undecided",
    ),
    "code far from a class that a library is handed": (SERVICE, SERVED, 'print("done")', "compatible"),
    "code that can set what such a class reads": (UNSURE_RATE, "update(text)", "clear()", "undecided"),
    "a method that such a class loses": (
        SERVICE,
        "    def price(self, planner: Planner):",
        "    def cost(self, planner: Planner):",
        "undecided",
    ),
    "a field of a model with a validator": (SERVICE, "list[int]\n", "list[int]\n    note: str = ''\n", "compatible"),
    "a field that the validator reflects on": (
        edited(SERVICE, "return self\n", "return get_type_hints(self.check) and self\n"),
        "list[int]\n",
        "list[int]\n    note: str = ''\n",
        "undecided",
    ),
}


@pytest.mark.parametrize("name", OF_A_SERVICE)
def test_doubt_stays_local_in_a_larger_application(tmp_path, name):
    source, old, new, expected = OF_A_SERVICE[name]
    [found] = compared(tmp_path, source, edited(source, old, new)).workflows
    assert found.compatibility == expected, found.why


def test_an_analysis_that_uses_up_its_budget_gives_doubt(tmp_path, monkeypatch):
    monkeypatch.setattr(points_to, "MOST_VISITS", 1)
    source, old, new, _ = OF_START_UP["the workflow's own code"]
    [found] = compared(tmp_path, source, edited(source, old, new)).workflows
    assert found.compatibility == "undecided" and "too much" in found.why.reason


def test_newer_syntax_in_a_file_rebinds_none_of_its_words(tmp_path):
    newer = """type Size = int\nclass Box[T]:\n    def show[U](self): return f"{LIMITS["size"]}"\n"""
    source = edited(AROUND, "def greet", f"{newer}def greet").replace("{LIMITS[", "{order[")
    [found] = compared(tmp_path, source, edited(source, GREETS, 'print("hi")')).workflows
    assert (found.status, found.compatibility) == ("unchanged", "compatible"), found.why


def test_a_root_package_does_not_differ_from_its_own_commit(tmp_path):
    shop = write_tree(tmp_path / "shop", edited(AROUND, "> LIMITS[", "> open(size).read()[") + "#: __init__.py\n")
    for each in (["init"], ["add", "."], ["commit", "-m", "first"]):
        git(shop, *each)
    assert "nothing changed" in command(shop, "structure", "diff", "HEAD", "--format=json").out


@pytest.mark.parametrize(
    "name", ["code that names nothing of the workflow's", "a constant that the setter tests", "its own data"]
)
def test_a_workflow_that_cannot_be_followed_is_judged_by_what_changed_around_it(tmp_path, monkeypatch, name):
    monkeypatch.setattr(cursor, "MOST_NODES", 0)
    test_a_guard_rests_on_what_start_up_can_set(tmp_path, name)


MESSAGES = """
#: flows.py
@DBOS@
import messages
@DBOS.step()
def ship(): ...
@DBOS.workflow()
def order():
    if DBOS.recv("verdict"):
        ship()
#: messages.py
class Refusal:
    def __bool__(self):
        return False
    def words(self):
        return "no"
"""


@pytest.mark.parametrize(("old", "expected"), [("False", "undecided"), ('"no"', "compatible")])
def test_a_class_that_the_workflow_never_names_may_be_in_a_message(tmp_path, old, expected):
    [found] = compared(tmp_path, MESSAGES, edited(MESSAGES, old, "True")).workflows
    assert found.compatibility == expected, found.why

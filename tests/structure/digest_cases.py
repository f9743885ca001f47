"""Edits that change a workflow, and edits that do not."""

SHOP = """
#: shop/__init__.py
#: shop/api.py
from .rates import RATE, fee, TABLE
#: shop/rates.py
import json, pathlib
RATE = 3
UNUSED = 1
TABLE = {}
LIMITS = json.loads((pathlib.Path(__file__).parent / "limits.json").read_text())
def fee(amount, minimum=1):
    return max(amount * RATE, minimum, LIMITS["low"])
def unused():
    return 1
#: shop/limits.json
{"low": 10}
#: shop/plugins.py
from shop.rates import TABLE
def register(function):
    TABLE[len(TABLE)] = function
    return function
@register
def express():
    return 40
TABLE["flat"] = lambda: 50
#: shop/types.py
import enum
from dataclasses import dataclass
class Size(enum.Enum):
    BIG = 60
@dataclass
class Order:
    size: Size
    count: int = 70
    def total(self):
        return self.count + 80
    @property
    def weight(self):
        return 90
class Rush(Order):
    def total(self):
        return 100
class Stranger:
    def total(self):
        return 110
#: shop/flows.py
@DBOS@
import functools, logging
from shop.api import TABLE, fee
from shop.types import Order
log = logging.getLogger(__name__)
def audited(function):
    @functools.wraps(function)
    def wrapper(*arguments):
        return function(*arguments) + 120
    return wrapper
@audited
def discount(price: int):
    'Docs.'
    rebate = 130
    return (lambda: price - rebate)()
@DBOS.step(retries_allowed=False)
def charge(amount):
    return 140
@DBOS.workflow(name="child")
def child():
    return 150
@DBOS.workflow(name="flow")
def flow(order: Order):
    price = fee(order.total()) + order.weight
    log.info("priced at %s", price)
    charge(discount(price))
    DBOS.run_step(None, lambda: 160 + price)
    DBOS.start_workflow(child)
    return TABLE["flat"]()
def endpoint():
    return 170
"""
IN_SHOP = {
    "a constant behind a re-export": ("RATE = 3", "RATE = 4"),
    "a default": ("minimum=1", "minimum=2"),
    "a data file": ('{"low": 10}', '{"low": 11}'),
    "a function that a decorator registers": ("return 40", "return 41"),
    "a write at import": ("lambda: 50", "lambda: 51"),
    "an enum's value": ("= 60", "= 61"),
    "a field's default": ("= 70", "= 71"),
    "a method": ("+ 80", "+ 81"),
    "a property": ("return 90", "return 91"),
    "a subclass's method": ("return 100", "return 101"),
    "a decorator": ("+ 120", "+ 121"),
    "a captured value": ("= 130", "= 131"),
    "a step's option": ("allowed=False", "allowed=True"),
    "a step's parameters": ("charge(amount)", "charge(amount, currency)"),
    "a step's name": ("charge", "bill"),
    "a child": ("return 150", "return 151"),
    "what an inline step captures": ("160 + price", "160 + order"),
    "a log line with an effect": ('%s", price)', '%s", charge(1))'),
    "a log line that can raise": ('%s", price)', '%s", order.typo)'),
}
BESIDE_SHOP = {
    "layout and comments": ("charge(discount(price))", "charge(\n        discount( price ),  # net\n    )"),
    "quoting": ('"flat"]()', "'flat']()"),
    "a docstring": ("'Docs.'", '"""Other docs."""'),
    "an annotation that nothing evaluates": ("price: int", "price: float"),
    "a local's name": ("rebate", "cut"),
    "a helper's name": ("fee", "cost"),
    "a helper's file": (
        "import RATE, fee, TABLE",
        "import RATE, TABLE\nfrom .moved import fee",
        "def fee(",
        "#: shop/moved.py\nfrom .rates import *\ndef fee(",
    ),
    "a log line": ('"priced at %s", price', 'f"{order.count} at {price}"'),
    "a step's body": ("return 140", "return 141"),
    "an inline step's body": ("160 +", "161 +"),
    "other code in the file": ("return 170", "return 171"),
    "an unused constant": ("UNUSED = 1", "UNUSED = 2"),
    "a method of a class that is never held": ("return 110", "return 111"),
}

DESK = """
#: desk.py
@TEMPORAL@
from dataclasses import dataclass
from temporalio.worker import Interceptor, Worker, WorkflowInboundInterceptor
@dataclass
class Ticket:
    number: int
class Ops:
    @activity.defn
    async def inspect(self) -> Ticket:
        return self.lookup()
    def lookup(self):
        return 10
@activity.defn(name="by-string")
async def named(text: str):
    return 20
class Audit(WorkflowInboundInterceptor):
    async def execute_workflow(self, input):
        return await self.next.execute_workflow(input) or 30
class Base:
    async def run(self):
        return 40
    @workflow.signal
    def inherited(self):
        self.size = 50
@workflow.defn
class Child:
    @workflow.run
    async def run(self):
        return 60
@workflow.defn(name="flow")
class Flow(Base):
    def __init__(self):
        self.size = 70
    @workflow.run
    async def run(self):
        workflow.set_signal_handler("late", self.late)
        await workflow.execute_activity_method(Ops.inspect)
        await workflow.execute_activity("by-string")
        await workflow.execute_child_workflow("Child")
        return await super().run()
    def late(self):
        self.size = 80
    @workflow.signal(dynamic=True)
    def anything(self, name, args):
        self.size = 90
    @workflow.update
    def resize(self):
        self.size = 100
    @resize.validator
    def check(self):
        assert self.size < 110
    @workflow.query
    def peek(self):
        return 120
def serve(client):
    return Worker(client, activities=[Ops().inspect, named], workflow_failure_exception_types=[KeyError])
"""
IN_DESK = {
    "an activity's result type": ("number: int", "number: str"),
    "the parameters of an activity named by a string": ("text: str", "text: int"),
    "an activity that the worker drops": (", named]", "]"),
    "an interceptor": ("or 30", "or 31"),
    "a body reached by super()": ("return 40", "return 41"),
    "an inherited handler": ("= 50", "= 51"),
    "a child named by a string": ("return 60", "return 61"),
    "the constructor": ("= 70", "= 71"),
    "a handler set at run time": ("= 80", "= 81"),
    "a dynamic handler": ("= 90", "= 91"),
    "an update": ("= 100", "= 101"),
    "a validator": ("< 110", "< 111"),
    "the failure types": ("[KeyError]", "[OSError]"),
}
BESIDE_DESK = {
    "a method of an activity's class": ("return 10\n", "return 11\n"),
    "an activity's body": ("return 20", "return 21"),
    "a query": ("return 120", "return 121"),
}

BLIND = """
#: blind.py
@DBOS@
import importlib
class Actions:
    def ship(self):
        return 10
def far():
    return 20
@DBOS.workflow(name="flow")
def flow(name):
    importlib.import_module(f"plugins.{name}")
    return getattr(Actions(), name)()
#: plugins/__init__.py
#: plugins/post.py
RATE = 30
"""
IN_BLIND = {"what getattr can reach": ("return 10", "return 11"), "what an import can reach": ("= 30", "= 31")}
BESIDE_BLIND = {"what no boundary can reach": ("return 20", "return 21")}

TUNED = """
#: tuned.py
@TEMPORAL@
import dataclasses, os
@dataclasses.dataclass
class Settings:
    size: int = 10
    level: str = "info"
settings = Settings(size=20, level=os.getenv("LEVEL"))
def fields_of(record: int):
    return len(dataclasses.fields(record))
@dataclasses.dataclass
class Order:
    count: bytes
@workflow.defn(name="flow")
class Flow:
    @workflow.run
    async def run(self):
        workflow.metric_meter().create_counter("runs").add(30, {"kind": "new"})
        return settings.size + fields_of(Order)
"""
IN_TUNED = {
    "a setting that it reads": ("size=20", "size=21"),
    "a setting that the application's code computes": ('os.getenv("LEVEL")', "fields_of(Order)"),
    "a count that may be negative": ("add(30", "add(-30"),
    "a count whose attributes may raise": ('"new"', "1 / settings.size"),
    "a count whose attribute is no text": ('"new"', "None"),
    "a field's annotation, where fields are read": ("count: bytes", "count: str"),
}
BESIDE_TUNED = {
    "a setting that it does not read": ('"LEVEL"', '"LOG_LEVEL"'),
    "a count": ('"runs").add(30', '"starts").add(31'),
    "a function's annotation, where only fields are read": ("record: int", "record: type"),
}

TABLES = [
    (SHOP, IN_SHOP, BESIDE_SHOP),
    (DESK, IN_DESK, BESIDE_DESK),
    (BLIND, IN_BLIND, BESIDE_BLIND),
    (TUNED, IN_TUNED, BESIDE_TUNED),
]

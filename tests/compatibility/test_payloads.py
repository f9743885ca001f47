"""Edits to what old histories hold: inputs, results and messages."""

import pytest

from tests.structure.trees import write_tree
from tests.support.project import command, edited

TEMPORAL = """
#: NAME.py
@TEMPORAL@
import enum
from dataclasses import dataclass
class Tier(str, enum.Enum):
    PLAIN = "plain"
    GOLD = "gold"
@dataclass
class Order:
    tier: Tier
    size: int = 1
    sizes: tuple = ()
@dataclass
class Parcel:
    weight: int
@activity.defn(name="ship_NAME")
async def ship(parcel: Parcel): ...
@activity.defn(name="quote_NAME")
async def quote(order: Order) -> int: ...
@workflow.defn(name="NAME")
class Flow:
    @workflow.signal
    def approve(self, by: str):
        self.is_approved = True
    @workflow.run
    async def run(self, order: Order):
        self.is_approved = False
        await workflow.execute_activity(quote, order)
        await workflow.execute_activity(ship, Parcel(*order.sizes))
        await workflow.wait_condition(lambda: self.is_approved)
"""
DBOS = """
#: NAME.py
@DBOS@
@DBOS.workflow(name="NAME")
def order(item, size=1):
    DBOS.recv("approval")
"""
OPTIONAL = """
#: NAME.py
@TEMPORAL@
@activity.defn(name="price_NAME")
async def quote(given) -> str | None: ...
@workflow.defn(name="NAME")
class Flow:
    @workflow.run
    async def run(self, options: dict):
        price = await workflow.execute_activity(quote, dict(size=1))
        await workflow.execute_activity(quote, (price or '').upper())
"""
NEW_HANDLER = "    @workflow.signal\n    def nudge(self): ...\n    @workflow.run"
EDITS = {
    "optional_field": (TEMPORAL, "size: int = 1", "size: int = 1\n    note: str = ''", "compatible"),
    "required_field": (TEMPORAL, "tier: Tier", "tier: Tier\n    note: str", "breaking"),
    "default_dropped": (TEMPORAL, "size: int = 1", "size: int", "undecided"),
    "member_added": (TEMPORAL, '    GOLD = "gold"', '    GOLD = "gold"\n    TIN = "tin"', "compatible"),
    "member_revalued": (TEMPORAL, '"gold"', '"GOLD"', "breaking"),
    "result_retyped": (TEMPORAL, "-> int", "-> str", "breaking"),
    "result_widened": (TEMPORAL, "-> int", "-> int | None", "compatible"),
    "second_input": (TEMPORAL, "self, order: Order", "self, order: Order, rush: bool = False", "breaking"),
    "message_retyped": (TEMPORAL, "by: str", "by: int", "breaking"),
    "handler_added": (TEMPORAL, "    @workflow.run", NEW_HANDLER, "compatible"),
    "handler_renamed": (TEMPORAL, "def approve", "def accept", "breaking"),
    "activitys_optional_field": (TEMPORAL, "weight: int", "weight: int\n    code: int = 0", "compatible"),
    "activitys_required_field": (TEMPORAL, "weight: int", "weight: int\n    code: int", "undecided"),
    "activitys_second_input": (TEMPORAL, "parcel: Parcel", "parcel: Parcel, rush=False", "undecided"),
    "optional_result_used": (OPTIONAL, "(price or '')", "price", "undecided"),
    "optional_result_tested": (OPTIONAL, "(price or '')", "(price or '0')", "compatible"),
    "key_only_sent_on": (OPTIONAL, "size=1)", "size=1, extra={'fee': 1}, fee=options['fee'])", "undecided"),
    "optional_parameter": (DBOS, "size=1", "size=1, note=None", "compatible"),
    "required_parameter": (DBOS, "item,", "item, buyer,", "breaking"),
    "parameter_dropped": (DBOS, ", size=1", "", "breaking"),
    "parameter_renamed": (DBOS, "item", "sku", "undecided"),
    "another_topic": (DBOS, "approval", "decision", "undecided"),
}


@pytest.fixture(scope="module")
def answers(folder):
    for name, (source, old, new, _) in EDITS.items():
        write_tree(folder / "old", source.replace("NAME", name))
        write_tree(folder / "new", edited(source, old, new).replace("NAME", name))
    found = command(folder, "structure", "diff", "old", "new", "--format=json").json["workflows"]
    return {each["name"]: each for each in found}


@pytest.mark.parametrize("name", EDITS)
def test_stored_payloads_must_still_fit(answers, name):
    assert answers[name]["compatibility"] == EDITS[name][-1], answers[name]["why"]

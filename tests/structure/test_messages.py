"""How much a DBOS workflow does with a message that no annotation describes, which decides the classes that count."""

import pytest

from structure.program import Program
from structure.source.folders import Folder
from tests.support.project import write

SOURCE = """
from dbos import DBOS
class Parcel:
    weight: int
class Packing:
    extras: dict
class Crate:
    label: str
    inside: list[Packing]
def weigh(scale, parcel):
    return parcel.weight
def look_into(parcel):
    return parcel["weight"]
def show(parcel):
    return repr(parcel)
def pass_on(parcel):
    return weigh(1, parcel=parcel)
def again(parcel):
    return again(parcel)
def each_of(*parcels):
    return parcels
@DBOS.workflow()
def flow():
    {}
"""
EXTENTS = {
    "message = DBOS.recv(); weigh(1, message)": "attributes",
    "message = DBOS.recv(); pass_on(message)": "attributes",
    "message = DBOS.recv() or Parcel(); return message.weight": "attributes",
    "message: Parcel = DBOS.recv() or Parcel(); show(message)": "declared",
    "DBOS.recv()": "declared",
    "message: Crate = DBOS.recv(); return message.label": "declared",
    "message: Crate = DBOS.recv(); return message.inside": "items",
    "message: Crate = DBOS.recv(); show(message)": "items",
    "message = DBOS.recv(); return message.inside": "items",
    "message = DBOS.recv(); look_into(message)": "items",
    "message = DBOS.recv() or {}; return message['weight']": "items",
    "message = DBOS.recv(); weigh(1, message); show(message)": "whole",
    "message = DBOS.recv() or Parcel(); show(message)": "whole",
    "message = DBOS.recv(); weigh(*[], message)": "whole",
    "message = DBOS.recv(); each_of(message)": "whole",
    "message = DBOS.recv(); again(message)": "whole",
    "message = show(DBOS.recv()) or 1": "whole",
}


@pytest.mark.parametrize("body", EXTENTS)
def test_it_is_followed_through_a_default_and_into_helpers(tmp_path, body):
    write(tmp_path, {"flows.py": SOURCE.replace("{}", body)})
    (workflow,) = Program(Folder(tmp_path)).manifest.workflows
    assert [each.uses_message for each in workflow.commands] == [EXTENTS[body]]

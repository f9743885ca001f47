"""A payload that no longer fits is told by its field and type, with the SDK's own converters."""

import json
from dataclasses import dataclass

import pytest
from pydantic import BaseModel, Field
from temporalio.api.common.v1 import Payload
from temporalio.contrib.pydantic import pydantic_data_converter
from temporalio.converter import DataConverter

from upgrade_check.replay.misfit import misfit


@dataclass
class Line:
    cents: int


@dataclass
class Order:
    lines: list[Line]
    by_name: dict[str, Line] | None = None


class Quote(BaseModel):
    price: int = Field(gt=0)


@pytest.mark.parametrize(
    ("hint", "data", "told"),
    [
        (Order, {"lines": []}, None),
        (Order, {}, "field Order.lines, of type list[Line], is missing"),
        (Order, {"lines": [{"cents": "MARKER"}]}, "field Order.lines[...].cents must be int"),
        (Order, {"lines": [], "by_name": {"MARKER": {}}}, "field Order.by_name[...].cents, of type int, is missing"),
        (Quote, {"price": -7}, "field Quote.price, of type int, fails its validation"),
        (Quote, "MARKER", "it must be Quote"),
    ],
)
def test_the_field_is_named_and_no_value_or_key_is(hint, data, told):
    converter = (pydantic_data_converter if hint is Quote else DataConverter.default).payload_converter

    def decode(value, kind):
        payload = Payload(metadata={"encoding": b"json/plain"}, data=json.dumps(value).encode())
        return converter.from_payloads([payload], [kind])

    assert misfit(data, hint, decode) == told

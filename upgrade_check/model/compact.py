"""A report holds a few models for each run, and pydantic gives each its own table of keys and set of fields."""

import sys
from functools import cache
from typing import TypeVar

from pydantic import BaseModel

Model = TypeVar("Model", bound=BaseModel)


@cache
def _shared_by(kind: type[BaseModel]) -> tuple[type, set[str]]:
    return type(kind.__name__, (), {}), set(kind.model_fields)


def compact(model: Model) -> Model:
    """Shrinks it to about a third. The instances of a plain class share their keys, so it takes the dict of one."""
    plain, fields = _shared_by(type(model))
    values = plain()
    for name, each in vars(model).items():
        is_repeated = type(each) is str and not name.endswith("_id")
        setattr(values, name, sys.intern(each) if is_repeated else each)
    object.__setattr__(model, "__dict__", vars(values))
    object.__setattr__(model, "__pydantic_fields_set__", fields)
    return model

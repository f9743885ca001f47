"""The options that say where the runs are, for every engine. Their names are the command's flags."""

from typing import Annotated, TypeVar

from pydantic import BaseModel, BeforeValidator, Field, PositiveFloat

Item = TypeVar("Item")
Many = Annotated[list[Item], BeforeValidator(lambda given: given if isinstance(given, list | tuple) else [given])]


class StoreOptions(BaseModel):
    database_url: Many[str] = Field(default=[], repr=False)
    database_url_env: Many[str] = []
    schema_name: str | None = Field(default=None, alias="schema")
    application: str | None = None

    temporal_address: str | None = None
    namespace: Many[str] = []
    requests_per_second: PositiveFloat = 200
    query: str | None = None

    store_timeout: PositiveFloat = 60

"""The options of a check. Their names are the command's flags."""

from pathlib import Path
from typing import Any, Self, TypeVar

from pydantic import BaseModel, ConfigDict, Field, NonNegativeInt, PositiveFloat, PositiveInt, field_validator

from structure.common.cores import available_cores
from structure.common.files import validate
from upgrade_check.engines.options import Many, StoreOptions
from upgrade_check.model.kinds import FailOn
from upgrade_check.model.run import Selection

Part = TypeVar("Part", bound=BaseModel)


class BuildOptions(BaseModel):
    """Where the builds are."""

    baseline_structure: Many[Path] = []
    baseline_build: Many[str] = []
    baseline_source: Many[Path] = []
    baseline_ref: Many[str] = []
    baseline_python: Many[str] = []
    candidate_structure: Path | None = None
    candidate_ref: str | None = None


class WorkerOptions(BaseModel):
    """How replay workers run."""

    python: str | None = None
    allow_connect: Many[str] = []
    build_id: str | None = None
    jobs: PositiveInt = Field(default_factory=available_cores)
    timeout: PositiveFloat = 30
    memory_limit: PositiveInt = 4096


class FleetOptions(StoreOptions):
    """Which runs to read."""

    bundle: Path | None = None
    workflow_name: Many[str] = []
    task_queue: Many[str] = []
    states: Many[str] = []
    limit: PositiveInt = 10_000
    partition: tuple[int, int] | None = None

    @field_validator("partition", mode="before")
    @classmethod
    def _part_of_whole(cls, given: Any) -> tuple[int, int]:
        parts = given.split("/") if isinstance(given, str) else given
        numbers = [int(each) if str(each).isdigit() else 0 for each in parts]
        if len(numbers) != 2 or not 1 <= numbers[0] <= numbers[1]:
            raise ValueError("write K/N, with K from 1 to N")
        return numbers[0], numbers[1]

    def selection(self, **more: Any) -> Selection:
        states = tuple(state.strip() for each in self.states for state in each.split(","))
        names, queues = tuple(self.workflow_name), tuple(self.task_queue)
        return Selection(names, queues, self.application, self.query, states, **more)


class Options(BuildOptions, WorkerOptions, FleetOptions):
    """All that a command was given. A stage gets only its part."""

    model_config = ConfigDict(extra="forbid")

    accept: Path | None = None
    fail_on: FailOn = "review"
    rehearse: NonNegativeInt = 100

    @classmethod
    def of(cls, given: dict[str, Any]) -> Self:
        chosen = {name: each for name, each in given.items() if each is not None and each != ()}
        return validate(cls, chosen, "An option")

    def part(self, kind: type[Part]) -> Part:
        return kind.model_construct(**{name: getattr(self, name) for name in kind.model_fields})

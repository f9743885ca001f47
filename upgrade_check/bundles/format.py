"""The files of a bundle."""

from typing import Any, Literal

from pydantic import BaseModel

from upgrade_check.engines.seam import EngineName

MANIFEST_NAME = "harvest-sample-manifest.json"
FINISHED = "finished"  # the folder of a bundle that holds a second one, of finished runs
Policy = Literal["redacted", "full"]


class RunFile(BaseModel):
    format: Literal["upgrade-check-run/1"] = "upgrade-check-run/1"
    engine: EngineName
    execution_id: str
    workflow_name: str
    shard: str
    state: str
    build: str | None = None
    deployment: str | None = None
    engine_run_id: str | None = None
    payload_policy: Policy
    history: Any


class Entry(BaseModel):
    sha256: str
    execution_id: str
    workflow_name: str


class PerWorkflow(BaseModel):
    workflow_name: str
    sampled: int
    in_flight_total: int
    sampled_execution_ids: list[str]


class ExportFailure(BaseModel):
    execution_id: str
    workflow_name: str
    reason: str


class SampleManifest(BaseModel):
    format: Literal["harvest-sample-manifest/1"] = "harvest-sample-manifest/1"
    engine: EngineName
    status: Literal["complete", "partial", "unavailable"]
    states: list[str]
    payload_policy: Policy
    narrowed: bool  # a filter left part of the fleet out
    sampled_total: int
    in_flight_total: int
    per_workflow: list[PerWorkflow]
    inspected_shards: list[str]
    unavailable_shards: list[str]
    export_failures: list[ExportFailure]
    truncated_by_size: bool
    files: dict[str, Entry]
    has_finished_runs: bool = False

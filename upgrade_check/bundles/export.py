"""Writes runs to a bundle. It needs no application code."""

import contextlib
import hashlib
import json
import os
import re
import shutil
import signal
import tempfile
import threading
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import cast

from structure.common.errors import InputError
from structure.common.files import load, to_json, write_whole
from structure.common.progress import with_progress
from upgrade_check.bundles.format import (
    FINISHED,
    MANIFEST_NAME,
    Entry,
    ExportFailure,
    PerWorkflow,
    Policy,
    RunFile,
    SampleManifest,
)
from upgrade_check.engines import ENGINES
from upgrade_check.engines.seam import EngineName
from upgrade_check.fleet import Fleet
from upgrade_check.model.run import Run


@dataclass
class Sampling:
    per_workflow: int
    order: str
    payload_policy: Policy
    max_bytes: int
    max_total_bytes: int
    narrowed: bool


def run_file(run: Run, policy: Policy) -> str:
    fields = {
        name: getattr(run, name)
        for name in ("engine", "workflow_name", "shard", "state", "build", "deployment", "engine_run_id")
    }
    history = ENGINES[run.engine].history_format().dump(run, redacted=policy == "redacted")
    file = RunFile(**fields, execution_id=run.id, payload_policy=policy, history=history)
    return json.dumps(vars(file), sort_keys=True) + "\n"


def _file_name(run: Run) -> str:
    identity = hashlib.sha256(repr((run.shard, run.id, run.engine_run_id)).encode()).hexdigest()[:12]
    return f"run-{re.sub(r'[^A-Za-z0-9]+', '-', run.id)[:60].strip('-')}-{identity}.json"


def _json_files(folder: Path) -> list[Path]:
    return [
        each for each in folder.iterdir() if each.suffix.lower() == ".json" and (each.is_symlink() or not each.is_dir())
    ]


def require_replaceable(folder: Path) -> None:
    if folder.exists() and not folder.is_dir():
        raise InputError(f"{folder} is not a folder. Choose another --output-dir.")
    manifest = folder / MANIFEST_NAME
    if folder.is_dir() and _json_files(folder) and (manifest.is_symlink() or not manifest.is_file()):
        raise InputError(
            f"{folder} holds JSON files and is not a bundle, so nothing was written. Choose an empty --output-dir."
        )


def export(fleet: Fleet, folder: Path, sampling: Sampling, finished: Fleet | None = None) -> SampleManifest:
    """The `finished` runs become a bundle of their own, inside it."""
    try:
        folder.mkdir(parents=True, exist_ok=True, mode=0o700 if sampling.payload_policy == "full" else 0o777)
        with tempfile.TemporaryDirectory(dir=folder, prefix=".exporting-") as staging:
            manifest = _stage(fleet, Path(staging), sampling, has_finished_runs=finished is not None)
            if manifest.status != "unavailable" or not (folder / MANIFEST_NAME).exists():  # an outage keeps the old one
                if finished is not None:
                    export(finished, folder / FINISHED, replace(sampling, per_workflow=len(finished), narrowed=True))
                elif _has_finished_runs(folder):
                    shutil.rmtree(folder / FINISHED)
                _replace(folder, Path(staging))
    except OSError as error:
        raise InputError(f"Cannot write to {folder}: {error.strerror}. Choose another folder, or free space.") from None
    return manifest


def _has_finished_runs(folder: Path) -> bool:
    """By its own manifest's word, so that no folder is deleted that an export did not write."""
    with contextlib.suppress(InputError):
        is_there = (folder / FINISHED / MANIFEST_NAME).is_file() and not (folder / FINISHED).is_symlink()
        return is_there and load(SampleManifest, folder / MANIFEST_NAME).has_finished_runs
    return False


def _choose(fleet: Fleet, sampling: Sampling) -> None:
    """In rounds over the workflows, so that a budget which runs out has treated them alike."""
    runs = [(store, each) for store, listed in fleet.listed.items() for each in listed]
    runs.sort(key=lambda run: (run[1].started_ms, run[1].id), reverse=sampling.order == "newest")
    seen, rounds = Counter[str](), defaultdict(list)
    for store, each in runs:
        rounds[seen[each.workflow_name]].append((store, each))
        seen[each.workflow_name] += 1
    chosen = [run for number in range(sampling.per_workflow) for run in rounds[number]]
    fleet.listed = {store: [each for owner, each in chosen if owner is store] for store in fleet.listed}


def _stage(fleet: Fleet, staging: Path, sampling: Sampling, *, has_finished_runs: bool) -> SampleManifest:
    listed = [each for runs in fleet.listed.values() for each in runs]
    totals = Counter(each.workflow_name for each in listed)
    states = sorted({*(each.state for each in listed), *fleet.selection.states})
    _choose(fleet, sampling)
    files, failures = dict[str, Entry](), list[ExportFailure]()
    left, is_private = sampling.max_total_bytes, sampling.payload_policy == "full"
    for run in with_progress(fleet.runs(), len(fleet), "Exporting"):
        text = run_file(run, sampling.payload_policy)
        if len(text) > min(sampling.max_bytes, left):
            limit = "--max-bytes" if len(text) > sampling.max_bytes else "--max-total-bytes"
            reason = f"{len(text)} bytes is over {limit}"
            failures.append(ExportFailure(execution_id=run.id, workflow_name=run.workflow_name, reason=reason))
            continue
        left -= len(text)
        write_whole(staging / _file_name(run), text, private=is_private)
        files[_file_name(run)] = Entry(
            sha256=hashlib.sha256(text.encode()).hexdigest(), execution_id=run.id, workflow_name=run.workflow_name
        )
    sampled = {
        name: sorted(each.execution_id for each in files.values() if each.workflow_name == name)
        for name in sorted(totals)
    }
    inspected = [store.label for store in fleet.stores if store.label not in fleet.unavailable]
    manifest = SampleManifest(
        engine=cast(EngineName, fleet.stores[0].engine),
        states=states,
        payload_policy=sampling.payload_policy,
        narrowed=sampling.narrowed,
        status="unavailable" if not inspected else "partial" if fleet.unavailable or failures else "complete",
        sampled_total=len(files),
        in_flight_total=totals.total(),
        inspected_shards=inspected,
        unavailable_shards=list(fleet.unavailable),
        per_workflow=[
            PerWorkflow(workflow_name=name, sampled=len(ids), in_flight_total=totals[name], sampled_execution_ids=ids)
            for name, ids in sampled.items()
        ],
        export_failures=failures,
        truncated_by_size=bool(failures),
        files=files,
        has_finished_runs=has_finished_runs,
    )
    write_whole(staging / MANIFEST_NAME, to_json(manifest), private=is_private)
    return manifest


@contextlib.contextmanager
def _uninterrupted() -> Iterator[None]:
    signals = (signal.SIGINT, signal.SIGTERM) if threading.current_thread() is threading.main_thread() else ()
    handlers = {each: signal.signal(each, signal.SIG_IGN) for each in signals}
    try:
        yield
    finally:
        for each, handler in handlers.items():
            signal.signal(each, handler)


def _replace(folder: Path, staging: Path) -> None:
    """Only renames, which need no space. A kill in between leaves files that no gate takes for a whole bundle."""
    new = sorted(staging.iterdir(), key=lambda each: each.name != MANIFEST_NAME)
    linked_to = {each.resolve() for each in folder.iterdir() if each.is_symlink()}
    old = [each for each in _json_files(folder) if each.is_symlink() or each.resolve() not in linked_to]
    with _uninterrupted():
        for each in new:
            os.replace(each, folder / each.name)
        for each in set(old) - {folder / each.name for each in new}:
            each.unlink()

"""A folder of runs as a store, with an inventory of how it differs from its manifest."""

import hashlib
from collections import Counter
from collections.abc import Hashable, Iterable, Iterator
from contextlib import suppress
from functools import cached_property
from pathlib import Path

from structure.common.errors import InputError
from structure.common.files import MAX_JSON_BYTES, load, parse_json, read_bytes, validate
from upgrade_check.bundles.folder import files_in
from upgrade_check.bundles.format import FINISHED, MANIFEST_NAME, Entry, RunFile, SampleManifest
from upgrade_check.engines import ENGINES
from upgrade_check.model.report import Coverage, Report
from upgrade_check.model.run import CurrentBuild, Listed, Run, Selection, Store

# A file with no format of ours is taken for a history that this engine's own tools saved.
UNMARKED = next(each.name for each in ENGINES.values() if each.saves_histories)
PACKED = (".gz", ".tgz", ".zip", ".bz2", ".xz", ".zst", ".tar", ".7z")


def _some(names: Iterable[str]) -> str:
    ordered = sorted(names)
    return ", ".join(ordered[:5]) + (f" and {len(ordered) - 5} more" if len(ordered) > 5 else "")


class Bundle:
    place = "a bundle"

    label, out_of_scope = "bundle", 0

    def __init__(self, folder: Path) -> None:
        if not folder.is_dir():
            raise InputError(f"{folder} is not a folder. Give the bundle's folder.")
        self._folder = folder
        self.problems: list[str] = []
        path = folder / MANIFEST_NAME
        self.manifest = load(SampleManifest, path) if path.exists() or path.is_symlink() else None
        self.engine: str = self.manifest.engine if self.manifest else ""
        self._entries: dict[str, Entry] = {}
        self._listed: dict[str, Listed] = {}
        self._has_finished = bool(self.manifest and self.manifest.has_finished_runs)
        self._names, passed_over = files_in(folder, [FINISHED] * self._has_finished)
        self.notes = [f"Taken for no histories, and not read: {_some(passed_over)}."] if passed_over else []
        redacted = [name for name in self._names if self._take_stock(name) == "redacted"]
        if redacted:
            self.problems.append(
                f"Redacted files cannot be replayed ({_some(redacted)}). Export again with --payload-policy full"
            )
        if self.manifest:
            self.problems += _differences(self.manifest, self._names, self._entries)

    def _open(self, name: str) -> tuple[bytes, RunFile | None, object]:
        if Path(name).suffix.lower() in PACKED:
            raise InputError(f"{name} is compressed. Unpack it, or move it out of the folder.")
        content = read_bytes(self._folder / name, MAX_JSON_BYTES)
        data = parse_json(content, name)
        file = validate(RunFile, data, name) if isinstance(data, dict) and "format" in data else None
        return content, file, file.history if file else data

    def _run(self, name: str, file: RunFile | None, history: object) -> Run:
        engine = file.engine if file else UNMARKED
        shard, run_id = (file.shard, file.execution_id) if file else ("", None)
        try:
            run = ENGINES[engine].history_format().load(history, name, shard, run_id)
        except ModuleNotFoundError:
            raise InputError(
                f"{name} is no exported run, or needs the extra upgrade-check[{engine}]. Remove it, or install that."
            ) from None
        if file:
            run.build, run.deployment = file.build, file.deployment
            run.engine_run_id, run.state = file.engine_run_id, file.state
            if (run.id, run.workflow_name) != (file.execution_id, file.workflow_name):
                raise InputError(f"{name} holds the history of another run than it names. Export it again.")
        return run

    def _take_stock(self, name: str) -> str | None:
        try:
            content, file, history = self._open(name)
            if file is None:
                run = self._run(name, None, history)
                file = RunFile(
                    engine=UNMARKED,
                    execution_id=run.id,
                    workflow_name=run.workflow_name,
                    shard="",
                    state=run.state,
                    build=run.build,
                    deployment=run.deployment,
                    engine_run_id=run.engine_run_id,
                    payload_policy="full",
                    history=None,
                )
            self.engine = self.engine or file.engine
            if file.engine != self.engine:
                raise InputError(
                    f"{name} is from {file.engine}, and the other files are from {self.engine}. "
                    "Keep one engine to a folder."
                )
        except InputError as error:
            self.problems.append(str(error).removesuffix("."))
            return None
        # Git may change line endings on checkout, and the file has only the one at its end.
        self._entries[name] = Entry(
            sha256=hashlib.sha256(content.replace(b"\r\n", b"\n")).hexdigest(),
            execution_id=file.execution_id,
            workflow_name=file.workflow_name,
        )
        if file.payload_policy == "full":
            self._listed[name] = Listed(
                file.execution_id, file.workflow_name, file.state, 0, file.engine_run_id, file.build, file=name
            )
        return file.payload_policy

    def stores(self) -> list[Store]:
        return [self] if self._listed else []

    @cached_property
    def finished(self) -> list[Store]:
        """The runs that it holds for a rehearsal. Whatever is wrong with those, the bundle is still whole."""
        with suppress(InputError):
            return Bundle(self._folder / FINISHED).stores() if self._has_finished else []
        return []

    def listing(self, selection: Selection) -> list[Listed]:
        if selection.query or selection.application:
            raise InputError("--query and --application do not apply to a bundle. Give them to the export.")
        states = {each.lower() for each in selection.states}
        return [
            each
            for each in self._listed.values()
            if selection.takes(each.workflow_name)
            and selection.id in (None, each.id)
            and (not states or each.state.lower() in states)
        ]

    def read(self, listed: Iterable[Listed], selection: Selection) -> Iterator[Run]:
        for name in (each.file for each in listed):
            try:
                run = self._run(name, *self._open(name)[1:])
            except InputError as error:
                self.problems.append(str(error).removesuffix("."))
                continue
            if not selection.task_queues or run.task_queue in selection.task_queues:
                yield run
            else:
                self.out_of_scope += 1

    def runs(self) -> Iterator[Run]:
        return self.read(self._listed.values(), Selection())

    def schedules(self, selection: Selection) -> Iterator[Run]:
        return iter(())

    def current_builds(self) -> dict[str, CurrentBuild]:
        return {}

    def marks(self, listed: list[Listed]) -> list[Hashable]:
        return [None] * len(listed)

    def next_builds(self, listed: Iterable[Listed], selection: Selection) -> list[str]:
        return []

    def live_builds(self, task_queue: str) -> set[str] | None:
        return None

    def has_search_attribute(self, name: str) -> bool:
        return False

    def knows(self, filter_name: str, value: str) -> bool:
        if filter_name == "task queue":
            return any(each.task_queue == value for each in self.runs())
        promised = self.manifest.per_workflow if self.manifest else ()
        return any(each.workflow_name == value for each in (*self._listed.values(), *promised))

    def close(self) -> None:
        pass

    @property
    def coverage(self) -> Coverage:
        manifest = self.manifest
        return Coverage(
            sampled=len(self._names),
            in_flight=manifest.in_flight_total if manifest else None,
            is_lower_bound=bool(manifest and manifest.unavailable_shards),
        )

    @property
    def gaps(self) -> list[str]:
        """What keeps the bundle from speaking for every workflow of the fleet."""
        if self.manifest is None:
            return [
                f"There is no {MANIFEST_NAME}, so coverage is unknown. "
                "Export with `upgrade-check history export-sample`"
            ]
        unsampled = [
            each.workflow_name for each in self.manifest.per_workflow if each.in_flight_total and not each.sampled
        ]
        return [
            *self.missed_shards,
            *([f"These workflows have runs and no sample: {_some(unsampled)}. Export again"] if unsampled else []),
        ]

    @property
    def missed_shards(self) -> list[str]:
        missed = self.manifest.unavailable_shards if self.manifest else []
        return [f"The export could not read {_some(missed)}. Export again when every shard is up"] if missed else []

    def qualify(self, report: Report) -> None:
        """For the full check, which must see all that it was asked to."""
        report.coverage = self.coverage
        report.notes += self.notes
        report.narrowed |= bool(self.manifest and self.manifest.narrowed)
        report.shards = self.manifest.inspected_shards if self.manifest else sorted({run.shard for run in report.runs})
        report.incomplete += dict.fromkeys([*self.problems, *self.missed_shards])
        if not self._names and not (self.manifest and self.manifest.in_flight_total == 0):
            report.incomplete.append(
                "The bundle holds no runs, and nothing shows that the fleet was idle. Export again"
            )


def _differences(manifest: SampleManifest, names: list[str], found: dict[str, Entry]) -> Iterator[str]:
    def runs(entries: Iterable[Entry]) -> Counter[str]:
        return Counter(f"{each.execution_id} ({each.workflow_name})" for each in entries)

    promised = Counter(
        f"{name} ({each.workflow_name})" for each in manifest.per_workflow for name in each.sampled_execution_ids
    )
    kinds = {
        "missing files": manifest.files.keys() - set(names),
        "unexpected files": set(names) - manifest.files.keys(),
        "files with another hash": [
            name for name, each in found.items() if manifest.files.get(name, each).sha256 != each.sha256
        ],
        "missing runs": promised - runs(found.values()),
        "unexpected runs": runs(found.values()) - promised,
        "another count for": [
            each.workflow_name for each in manifest.per_workflow if each.sampled != len(each.sampled_execution_ids)
        ],
        "another total": [f"{len(names)} files for {manifest.sampled_total}"] * (manifest.sampled_total != len(names)),
    }
    if differences := [f"{kind}: {_some(members)}" for kind, members in kinds.items() if members]:
        yield (
            f"The folder differs from its manifest ({'; '.join(differences)}). Export again, and copy the whole folder"
        )
    if manifest.export_failures or manifest.truncated_by_size:
        dropped = _some([each.execution_id for each in manifest.export_failures] or ["some"])
        yield f"The export dropped runs ({dropped}). Export again with a higher --max-bytes or --max-total-bytes"

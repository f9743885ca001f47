"""The runs to check: which stores the options name, and a stream of what they hold."""

import zlib
from collections.abc import Callable, Container, Hashable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import replace
from itertools import chain, islice
from operator import attrgetter
from typing import Self

from structure.common.errors import InputError
from structure.common.progress import stage
from upgrade_check.engines import ENGINES
from upgrade_check.model.app import App, Loaded
from upgrade_check.model.packed import Packed
from upgrade_check.model.run import BuildsInUse, CurrentBuild, Key, Listed, Run, Selection, Store, StoreError
from upgrade_check.options import FleetOptions

BY_AGE = attrgetter("started_ms", "id")


class Outage(InputError):
    """A store could not be read, where no report can be made without it."""


def engine_named_by(options: FleetOptions) -> str | None:
    given = {
        engine.name: flag.name
        for engine in ENGINES.values()
        for flag in engine.flags
        if flag.locates and getattr(options, flag.option)
    }
    if len(given) > 1:
        raise InputError(f"One check reads one engine. Give {' or '.join(given.values())}, not both.")
    if options.bundle and given:
        raise InputError("Runs come from a bundle or from an engine. Give --bundle alone.")
    return next(iter(given), None)


def open_stores(options: FleetOptions, engine: str, scope: str | None = None) -> list[Store]:
    foreign = (flag for name, other in ENGINES.items() if name != engine for flag in other.flags if flag.is_exclusive)
    if wrong := [flag.name for flag in foreign if getattr(options, flag.option)]:
        raise InputError(f"{wrong[0]} means nothing to {engine}. Leave it out.")
    try:
        return ENGINES[engine].open_stores(options, scope)
    except ModuleNotFoundError:
        raise InputError(f"This needs the {engine} extra. Install upgrade-check[{engine}].") from None


def stores_of(app: App, options: FleetOptions, loaded: Callable[[], Loaded], cleanup: ExitStack) -> list[Store]:
    """Those that the options name. `loaded` waits for a worker, whose own settings say the rest."""
    may_imply = app.has_settings and not (options.namespace or options.schema_name)
    stores = open_stores(
        options, engine_named_by(options) or loaded().engine, loaded().namespace if may_imply else None
    )
    for store in stores:
        cleanup.callback(store.close)
    return stores


def key_of(store: Store, run: Listed | Run) -> Key:
    return store.label, run.id, run.engine_run_id or ""


class Fleet:
    def __init__(self, stores: list[Store], selection: Selection) -> None:
        self.stores, self.selection = stores, selection
        self.listed: dict[Store, Packed[Listed] | list[Listed]] = {}
        self.unavailable: dict[str, str] = {}  # a store's label -> why
        self.over_limit: list[str] = []
        self._partition: tuple[int, int] | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        for store in self.stores:
            store.close()

    @contextmanager
    def _reading(self, what: str) -> Iterator[None]:
        """If the store fails, the block ends there, and the fleet is incomplete."""
        try:
            yield
        except StoreError as error:
            self.unavailable[what] = str(error)

    def survey(self) -> None:
        for store in self.stores:
            with self._reading(store.label), stage(f"Listing the runs of {store.label}"):
                self.listed[store] = Packed(store.listing(self.selection), BY_AGE)
        if self.selection.latest is not None:  # of all the stores together
            runs = [(each.started_ms, key_of(store, each)) for store, own in self.listed.items() for each in own]
            self.leave_out({key for _, key in sorted(runs, reverse=True)[self.selection.latest :]})

    def finished_runs(self, most: int) -> "Fleet":
        """The latest so many of each workflow that has runs here."""
        whole = Fleet(self.stores, replace(self.selection, states=(), finished=True))
        for name in sorted({each.workflow_name for listed in self.listed.values() for each in listed}):
            part = Fleet(self.stores, replace(whole.selection, workflow_names=(name,), latest=most))
            part.survey()
            whole.unavailable |= part.unavailable
            for store, listed in part.listed.items():
                whole.listed[store] = [*whole.listed.get(store, ()), *listed]
        return whole

    def builds(self) -> BuildsInUse:
        following = list[str]()
        for store, listed in self.listed.items():
            with self._reading(f"the deployments of {store.label}"):
                following += store.next_builds(listed, self.selection)
        latest = dict[str | None, int]()
        for each in chain(*self.listed.values()):
            latest[each.build] = max(each.started_ms, latest.get(each.build, 0))
        own = sorted(latest, key=lambda build: -latest[build])
        return BuildsInUse(following, list(filter(None, own)), not all(own))

    def unmoved(self, marks: Mapping[Key, Hashable]) -> set[Key]:
        """The runs that still have those marks."""
        found = set[Key]()
        for store, listed in self.listed.items():
            known = {key: each for each in listed if marks.get(key := key_of(store, each))}
            with self._reading(store.label), stage(f"Finding the runs of {store.label} that have moved"):
                now = zip(known, store.marks(list(known.values())), strict=True)
                found.update(key for key, mark in now if marks[key] == mark)
        return found

    def live_builds(self, shard: str, task_queue: str) -> set[str] | None:
        """None where that is not known. No verdict rests on it, so a failure leaves the fleet complete."""
        with suppress(StoreError):
            return next((each.live_builds(task_queue) for each in self.listed if each.label == shard), None)
        return None

    def keys(self) -> set[Key]:
        return {key_of(store, each) for store, listed in self.listed.items() for each in listed}

    def leave_out(self, keys: Container[Key]) -> None:
        for store, listed in self.listed.items():
            self.listed[store] = Packed((each for each in listed if key_of(store, each) not in keys), BY_AGE)

    def narrow(self, limit: int, partition: tuple[int, int] | None) -> None:
        self._partition = partition
        for store, listed in self.listed.items():
            if partition:
                own = (each for each in listed if self._is_in_this_part(each.id))
                self.listed[store] = listed = Packed(own, BY_AGE)
            if len(listed) > limit:
                self.over_limit.append(
                    f"{store.label} holds {len(listed):,} runs, and only the oldest {limit:,} were checked. "
                    "Raise --limit"
                )
                self.listed[store] = Packed(islice(listed, limit), BY_AGE)

    def _is_in_this_part(self, name: str) -> bool:
        part, parts = self._partition or (1, 1)
        return zlib.crc32(name.encode(errors="replace")) % parts == part - 1

    def require_known_filters(self, is_workflow: Callable[[str], bool] = lambda _: False) -> None:
        """A misspelt filter matches nothing, which must not pass for an idle fleet."""
        selection = self.selection
        filters = [("task queue", each) for each in selection.task_queues]
        filters += [("application", selection.application)] if selection.application is not None else []
        filters += [("workflow name", each) for each in selection.workflow_names if not is_workflow(each)]
        for kind, value in filters if not self.unavailable else ():
            try:
                if not any(store.knows(kind, value) for store in self.stores):
                    raise InputError(
                        f"No run, in any state, has that {kind}. Check its spelling, or leave the filter out."
                    )
            except StoreError as error:
                raise Outage(f"The {kind} could not be looked up: {error}.") from None

    def __len__(self) -> int:
        return sum(map(len, self.listed.values()))

    def runs(self) -> Iterator[Run]:
        for store, listed in self.listed.items():
            with self._reading(store.label):
                for run in store.read(listed, self.selection):
                    run.key = key_of(store, run)
                    yield run

    def schedules(self) -> Iterator[Run]:
        queues = self.selection.task_queues
        for store in (each for each in self.listed if each.label not in self.unavailable):
            with self._reading(f"the schedules of {store.label}"):
                for each in store.schedules(self.selection):
                    if self._is_in_this_part(each.id) and (not queues or each.task_queue in queues):
                        yield each

    def current_builds(self) -> dict[str, dict[str, CurrentBuild]]:
        """By store, and then by deployment."""
        found = {}
        for store in (each for each in self.listed if each.label not in self.unavailable):
            with self._reading(f"the deployments of {store.label}"):
                found[store.label] = store.current_builds()
        return {label: each for label, each in found.items() if each}

    def has_search_attribute(self, name: str) -> bool:
        try:
            return all(store.has_search_attribute(name) for store, listed in self.listed.items() if listed)
        except StoreError as error:
            raise Outage(f"A search attribute could not be looked up: {error}.") from None

    @property
    def incomplete(self) -> list[str]:
        return [*(f"{label} could not be read: {why}" for label, why in self.unavailable.items()), *self.over_limit]

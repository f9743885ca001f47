"""The runs to check: which stores the options name, and a stream of what they hold."""

import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Self

from structure.common.errors import InputError
from upgrade_check.engines import ENGINES
from upgrade_check.model.run import CurrentBuild, Listed, Run, Selection, Store, StoreError
from upgrade_check.options import FleetOptions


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


class Fleet:
    def __init__(self, stores: list[Store], selection: Selection) -> None:
        self.stores, self.selection = stores, selection
        self.listed: dict[Store, list[Listed]] = {}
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
            with self._reading(store.label):
                self.listed[store] = sorted(store.listing(self.selection), key=lambda each: (each.started_ms, each.id))

    def narrow(self, limit: int, partition: tuple[int, int] | None) -> None:
        self._partition = partition
        for store, listed in self.listed.items():
            listed[:] = [each for each in listed if self._is_in_this_part(each.id)]
            if len(listed) > limit:
                self.over_limit.append(
                    f"{store.label} holds {len(listed):,} runs, and only the oldest {limit:,} were checked. "
                    "Raise --limit"
                )
                del listed[limit:]

    def _is_in_this_part(self, name: str) -> bool:
        part, parts = self._partition or (1, 1)
        return zlib.crc32(name.encode(errors="replace")) % parts == part - 1

    def require_known_filters(self, is_workflow: Callable[[str], bool] = lambda _: False) -> None:
        """A misspelt filter matches nothing, which must not pass for an idle fleet."""
        selection = self.selection
        filters = [("task queue", each) for each in selection.task_queues]
        filters += [("application", selection.application)] if selection.application is not None else []
        if selection.workflow_name is not None and not is_workflow(selection.workflow_name):
            filters.append(("workflow name", selection.workflow_name))
        for kind, value in filters if not self.unavailable else ():
            try:
                if not any(store.knows(kind, value) for store in self.stores):
                    raise InputError(
                        f"No run, in any state, has that {kind}. Check its spelling, or leave the filter out."
                    )
            except StoreError as error:
                raise InputError(f"The {kind} could not be looked up: {error}.") from None

    def __len__(self) -> int:
        return sum(map(len, self.listed.values()))

    def runs(self) -> Iterator[Run]:
        for store, listed in self.listed.items():
            with self._reading(store.label):
                yield from store.read(listed, self.selection)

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
            raise InputError(f"A search attribute could not be looked up: {error}.") from None

    @property
    def incomplete(self) -> list[str]:
        return [*(f"{label} could not be read: {why}" for label, why in self.unavailable.items()), *self.over_limit]

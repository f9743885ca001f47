"""The runs to check: which stores the options name, and a stream of what they hold."""

import zlib
from collections.abc import Callable, Iterator
from typing import Self

from structure.common.errors import InputError
from upgrade_check.engines import ENGINES
from upgrade_check.model.run import Listed, Run, Selection, Store, StoreError
from upgrade_check.options import Options


def engine_named_by(options: Options) -> str | None:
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


def open_stores(options: Options, engine: str, scope: str | None = None) -> list[Store]:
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

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        for store in self.stores:
            store.close()

    def survey(self) -> None:
        for store in self.stores:
            try:
                self.listed[store] = sorted(store.listing(self.selection), key=lambda each: (each.started_ms, each.id))
            except StoreError as error:
                self.unavailable[store.label] = str(error)

    def narrow(self, limit: int, partition: tuple[int, int] | None) -> None:
        for store, listed in self.listed.items():
            if partition:
                listed[:] = [
                    each
                    for each in listed
                    if zlib.crc32(each.id.encode(errors="replace")) % partition[1] == partition[0] - 1
                ]
            if len(listed) > limit:
                self.over_limit.append(
                    f"{store.label} holds {len(listed):,} runs, and only the oldest {limit:,} were checked. "
                    "Raise --limit"
                )
                del listed[limit:]

    def require_known_filters(self, is_workflow: Callable[[str], bool] = lambda _: False) -> None:
        """A misspelt filter matches nothing, which must not pass for an idle fleet."""
        selection = self.selection
        filters = [("task queue", each) for each in selection.task_queues]
        filters += [("application", selection.application)] if selection.application is not None else []
        filters += (
            [("workflow name", name)] if (name := selection.workflow_name) is not None and not is_workflow(name) else []
        )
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
            try:
                yield from store.read(listed, self.selection)
            except StoreError as error:
                self.unavailable[store.label] = str(error)

    @property
    def incomplete(self) -> list[str]:
        return [*(f"{label} could not be read: {why}" for label, why in self.unavailable.items()), *self.over_limit]

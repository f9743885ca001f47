"""Owns the stages that do not depend on the runs: load, start and compare."""

import os
from contextlib import ExitStack
from functools import cache, partial
from itertools import islice
from pathlib import Path
from typing import Any

from structure.common.hashing import digest
from structure.source import cache as disk
from structure.source.folders import files_under, repository_of
from upgrade_check.builds.by_id import pattern_in, with_each_build
from upgrade_check.builds.commands import python_named_by
from upgrade_check.builds.interpreters import interpreter
from upgrade_check.builds.launches import candidate_launch
from upgrade_check.bundles.store import Bundle
from upgrade_check.check.compare import Compared
from upgrade_check.check.compare.judges import Judges
from upgrade_check.check.load import load
from upgrade_check.check.start import Starter
from upgrade_check.engines.options import StoreOptions
from upgrade_check.fleet import Fleet, Outage, engine_named_by, stores_of
from upgrade_check.model.app import App, Loaded
from upgrade_check.model.run import BuildsInUse
from upgrade_check.options import BuildOptions, Options, WorkerOptions
from upgrade_check.pool import Pool
from upgrade_check.pool.process import Launch

QUICK_FILES = 100  # so many are analysed in about the time that a trial start would take


class Checker:
    def __init__(
        self,
        app: App,
        options: Options,
        cleanup: ExitStack,
        overrides: dict[str, Any] | None = None,
        *,
        every_frontier: bool = False,
    ) -> None:
        self.app, self.cleanup, key = app, cleanup, os.urandom(32)
        of_workers = options.part(WorkerOptions).model_copy(update={"python": options.python or python_named_by(app)})
        launch_of = partial(candidate_launch, app, of_workers, options.part(StoreOptions), key, overrides=overrides)
        engine_named_by(options)  # flags that contradict each other fail before the analysis, which can take minutes
        self.pattern, self.builds_in_use = pattern_in(options), BuildsInUse([], [], False)
        if self.pattern:
            self.builds_in_use = _builds_in_use(app, options, launch_of())
            options = with_each_build(options, self.builds_in_use)
        analysed = "analysed-" + digest(Path.cwd().name, [each.label for each in app.commands])
        if app.commands and not (options.candidate_ref or disk.get(analysed)) and _is_large():
            _loaded_by(launch_of())  # and so does a bad command, unless the cache is warm
        self.options = options
        starter = Starter(launch_of, options.jobs, cleanup, every_frontier=every_frontier)
        python = interpreter(of_workers.python, "--python")
        self.builds = load(options.part(BuildOptions), python, cleanup, starter.start_early)
        if self.builds.baselines and self.builds.candidate and self.builds.candidate.program:
            disk.kept(analysed, lambda: True)
        for each in self.builds.baselines:
            each.leave_out_a_new_gate(app)
        self.workers = starter.start(self.builds)
        self.pool = self.workers.pool
        self.compared = Compared(self.builds, self.workers)
        self.judges = Judges(self.builds, self.pool, key, self.compared.wirings)


def _is_large() -> bool:
    sources = (each for each in files_under(repository_of(Path.cwd())) if each.suffix == ".py")
    return any(islice(sources, QUICK_FILES, None))


def _loaded_by(launch: Launch) -> Loaded:
    with Pool(launch, 1) as trial:
        return trial.loaded()


def _builds_in_use(app: App, options: Options, launch: Launch) -> BuildsInUse:
    loaded = cache(partial(_loaded_by, launch))
    with ExitStack() as cleanup:
        stores = Bundle(options.bundle).stores() if options.bundle else stores_of(app, options, loaded, cleanup)
        fleet = Fleet(stores, options.selection())
        fleet.survey()
        in_use = fleet.builds()
    if fleet.unavailable:
        raise Outage(f"{fleet.incomplete[0]}.")
    return in_use

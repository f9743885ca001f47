"""Owns the stages that do not depend on the runs: load, start and compare."""

import os
from contextlib import ExitStack
from functools import partial
from typing import Any

from upgrade_check.builds.commands import python_named_by
from upgrade_check.builds.interpreters import interpreter
from upgrade_check.builds.launches import candidate_launch
from upgrade_check.check.compare import Compared
from upgrade_check.check.compare.judges import Judges
from upgrade_check.check.load import load
from upgrade_check.check.start import start
from upgrade_check.engines.options import StoreOptions
from upgrade_check.fleet import engine_named_by
from upgrade_check.model.app import App
from upgrade_check.options import BuildOptions, Options, WorkerOptions
from upgrade_check.pool import Pool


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
        if app.commands:  # and so does a bad command
            with Pool(launch_of(), 1, []) as trial:
                trial.loaded()
        self.builds = load(options.part(BuildOptions), interpreter(of_workers.python, "--python"), cleanup)
        for each in self.builds.baselines:
            each.leave_out_a_new_gate(app)
        self.workers = start(self.builds, launch_of, options.jobs, cleanup, every_frontier=every_frontier)
        self.pool = self.workers.pool
        self.compared = Compared(self.builds, self.workers)
        self.judges = Judges(self.builds, self.pool, key, self.compared.wirings)

"""The second stage: starts the replay workers of the candidate, and of each baseline that is likely to be needed."""

from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass

from upgrade_check.builds import Baseline, Build, Builds
from upgrade_check.builds.launches import launch_of_another
from upgrade_check.pool import Pool
from upgrade_check.pool.process import Launch


@dataclass(frozen=True)
class Workers:
    pool: Pool
    launches: dict[Baseline, Launch]  # of the baselines whose source is at hand


class Starter:
    def __init__(
        self, launch_of: Callable[..., Launch], jobs: int, cleanup: ExitStack, *, every_frontier: bool
    ) -> None:
        """`launch_of` takes the candidate, the workflows whose frontiers are wanted, and the changed files."""
        self._launch_of, self._jobs, self._cleanup, self._every_frontier = launch_of, jobs, cleanup, every_frontier
        self._early: Pool | None = None

    def start_early(self, guess: Build, changed: frozenset[str]) -> None:
        """While the candidate is analysed. The workers are kept only if that would have started them just so."""
        if not self._every_frontier:
            self._early = self._cleanup.enter_context(Pool(self._launch_of(guess, set(), changed), self._jobs))

    def start(self, builds: Builds) -> Workers:
        watched = {
            each: {one.name for one in each.build.manifest.workflows}
            if self._every_frontier
            else each.changed_workflows()
            for each in builds.baselines
            if each.build.program
        }
        files = frozenset(path for each in builds.baselines for path in each.files.paths)
        wanted = set[str]().union(*watched.values())
        launch = self._launch_of(builds.candidate, wanted, files)
        launches = {
            each: launch_of_another(launch, "the baseline", each.build, next(iter(each.ids), None), watched[each])
            for each in watched
        }
        if builds.committed:
            launch = launch_of_another(launch, launch.name, builds.committed, launch.setup.build_id, wanted)
        likely = [launches[each] for each in watched if watched[each] or files & each.build.manifest.sources.keys()]
        if self._early:
            if self._early.candidate == launch:
                return Workers(self._early, launches)
            self._early.close()
        return Workers(self._cleanup.enter_context(Pool(launch, self._jobs, likely[: self._jobs - 1])), launches)

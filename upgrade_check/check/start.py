"""The second stage: starts the replay workers of the candidate, and of each baseline that is likely to be needed."""

from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass

from upgrade_check.builds import Baseline, Builds
from upgrade_check.builds.launches import launch_of_another
from upgrade_check.pool import Pool
from upgrade_check.pool.process import Launch


@dataclass(frozen=True)
class Workers:
    pool: Pool
    launches: dict[Baseline, Launch]  # of the baselines whose source is at hand


def start(
    builds: Builds, launch_of: Callable[..., Launch], jobs: int, cleanup: ExitStack, *, every_frontier: bool
) -> Workers:
    """`launch_of` takes the candidate, the workflows whose frontiers are wanted, and the changed files."""
    watched = {
        each: {one.name for one in each.build.manifest.workflows} if every_frontier else each.changed_workflows()
        for each in builds.baselines
        if each.build.program
    }
    files = frozenset(path for each in builds.baselines for path in each.files.paths)
    wanted = set[str]().union(*watched.values())
    launch = launch_of(builds.candidate, wanted, files)
    launches = {
        each: launch_of_another(launch, "the baseline", each.build, next(iter(each.ids), None), watched[each])
        for each in watched
    }
    if builds.committed:
        launch = launch_of_another(launch, launch.name, builds.committed, launch.setup.build_id, wanted)
    likely = [launches[each] for each in watched if watched[each] or files & each.build.manifest.sources.keys()]
    return Workers(cleanup.enter_context(Pool(launch, jobs, likely[: jobs - 1])), launches)

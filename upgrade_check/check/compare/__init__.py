"""The third stage: what differs for each workflow, in the manifests and in the started application."""

from collections.abc import Callable
from dataclasses import replace

from upgrade_check.builds import Baseline, Builds
from upgrade_check.builds.platforms import platform_upgrades
from upgrade_check.check.compare.wirings import Wirings
from upgrade_check.check.start import Workers
from upgrade_check.engines import ENGINES


class Compared:
    def __init__(self, builds: Builds, workers: Workers) -> None:
        self._candidate, self._baselines = builds.candidate, builds.baselines
        self._pool, self._launches = workers.pool, workers.launches
        self.wirings = Wirings(workers.pool, builds.candidate, workers.launches) if builds.candidate else None

    def walk(self, names: set[str], has_attribute: Callable[[str], bool]) -> None:
        """Workers note frontiers only where something differs, so what this finds may need them started again."""
        if not (self.wirings and self._candidate):
            return
        manifests = [self._candidate.manifest, *(each.build.manifest for each in self._baselines)]
        loaded = self._pool.loaded()
        for name in [name for name in loaded.of_libraries if not any(each.named(name) for each in manifests)]:
            for manifest in manifests:
                manifest.add_library_workflow(name, loaded.engine)
        self.wirings.survey(names, self._baselines, has_attribute)
        for baseline, launch in self._launches.items():
            comparisons = (each for name in {*names, "*"} for each in baseline.comparisons(name))
            differing = {each.new.name for each in comparisons if self.wirings.of(baseline, each).differences}
            for each, build in ((self._pool.candidate, self._candidate), (launch, baseline.build)):
                if more := differing - each.setup.watched.keys():
                    each.setup = replace(each.setup, watched=each.setup.watched | build.watched(more))
                    self._pool.follow_the_setup(each)

    def has_changed(self, baseline: Baseline | None, name: str) -> bool:
        """A workflow that neither manifest has belongs to another application."""
        if baseline is None or self.wirings is None:
            return True
        manifests, comparisons = baseline.against_candidate, baseline.comparisons(name)
        is_paired = len(manifests.old.named(name)) == len(manifests.new.named(name)) == len(comparisons)
        return not is_paired or any(each.is_changed for each in comparisons) or self.wirings.has_changed(baseline, name)

    def unchanged_workflows(self) -> list[str]:
        if not ((candidate := self._candidate) and self.wirings):
            return []
        return sorted(
            name
            for name in filter(self.wirings.is_surveyed, {each.name for each in candidate.manifest.workflows})
            if all(
                not self.has_changed(each, name)
                and not each.has_upgrades(name)
                and not platform_upgrades(each, candidate, ENGINES[self._pool.loaded().engine].package)
                and self.wirings.serving(each).is_unchanged
                and not any(self.wirings.lacks(each, one.new) for one in each.comparisons(name))
                for each in self._baselines
            )
        )

    def is_known(self, name: str) -> bool:
        """Whether some build has the workflow, or may have."""
        is_loaded = bool({name, "*"} & {*self._pool.loaded().workflows})
        return is_loaded or not self._baselines or any(each.has(name) for each in self._baselines)

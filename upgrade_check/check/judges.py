"""Finds each run's workflow in both manifests, and makes one judge for all the runs that share it."""

from functools import cache, partial

from structure.manifest import Workflow
from upgrade_check.check.builds import Baseline, Build
from upgrade_check.model.observation import Observation
from upgrade_check.model.run import Run
from upgrade_check.pool import Pool
from upgrade_check.replay.heap import fingerprint
from upgrade_check.rules.judge import Judge

NO_MANIFESTS = "no manifests were given. Add --baseline-ref, or --baseline-structure and --candidate-structure"


class Judges:
    def __init__(self, candidate: Build | None, pool: Pool, key: bytes) -> None:
        self.candidate, self.pool, self._key = candidate, pool, key
        self._judge_for = cache(self._make_judge)

    def of(self, run: Run, observation: Observation, baseline: Baseline | None) -> Judge:
        return self._judge_for(
            baseline,
            None if baseline else run.build,
            run.workflow_name,
            observation.source_digest,
            observation.source_module,
            observation.is_engines_own,
        )

    def _make_judge(
        self,
        baseline: Baseline | None,
        build: str | None,
        name: str,
        source: str | None,
        module: str | None,
        is_engines_own: bool,
    ) -> Judge:
        judge = partial(Judge, fingerprint=partial(fingerprint, self._key))
        if not self.candidate:
            return judge(None, unavailable=NO_MANIFESTS)
        if not baseline:
            return judge(
                None,
                unavailable=f"the run is on build {build}, and no baseline is named for it. "
                f"Add --baseline-build {build}",
            )
        if is_engines_own:
            return judge(None)
        new = self._workflow_imported(name, source, module)
        old = new and baseline.against_candidate.counterpart(new)
        if not (old and new):
            side, manifest = ("baseline", baseline.build.manifest) if new else ("candidate", self.candidate.manifest)
            problem = (
                f"has no single workflow {name} that is the one imported"
                if manifest.named(name)
                else f"lacks workflow {name}"
            )
            return judge(None, unavailable=f"the {side}'s manifest {problem}. See what harvest-verify reports")
        before, after = baseline.build.excerpts(old), self.candidate.excerpts(new)
        return judge(
            baseline.against_candidate.compare(old, new),
            activities=self.pool.loaded().activities,
            excerpts=(before, after) if before and after else None,
        )

    def _workflow_imported(self, name: str, source: str | None, module: str | None) -> Workflow | None:
        assert self.candidate
        manifest, loaded = self.candidate.manifest, self.pool.loaded()
        named = [
            each for each in manifest.named(name if name in loaded.workflows else "*") if each.engine == loaded.engine
        ]
        if source:
            defining = [each for each in named if manifest.sources[each.file].digest == source]
            named = defining or [
                each for each in named if any(manifest.sources[file].digest == source for file in each.sources)
            ]
        if len(named) > 1:
            named = [each for each in named if manifest.sources[each.file].module == module]
        return named[0] if len(named) == 1 else None

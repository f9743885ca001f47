"""Finds each run's workflow in both manifests, and makes one judge for all the runs that share it."""

import sys
from functools import cache, partial

from structure.comparison.pairing import Comparison, differing
from structure.digests.boundaries import COMPUTED_ATTRIBUTE
from structure.effects.libraries import WRITE_ONLY
from structure.engines import TABLES
from structure.manifest import Workflow
from structure.source.dependencies import Environment
from upgrade_check.builds import Baseline, Builds
from upgrade_check.builds.platforms import platform_upgrades
from upgrade_check.check.compare.wirings import Wirings
from upgrade_check.model.observation import Observation
from upgrade_check.model.run import Run
from upgrade_check.pool import Pool
from upgrade_check.replay.heap import fingerprint
from upgrade_check.rules.judge import Judge
from upgrade_check.rules.wiring.changed import Rewiring


def _code_names(baseline: Baseline) -> frozenset[str]:
    manifests = baseline.against_candidate
    workflows = (*manifests.old.workflows, *manifests.new.workflows)
    return frozenset(step.key for each in workflows for step in each.commands if step.key)


class Judges:
    def __init__(self, builds: Builds, pool: Pool, key: bytes, wirings: Wirings | None) -> None:
        self.candidate, self.pool, self._key, self._wirings = builds.candidate, pool, key, wirings
        self._unavailable = builds.unavailable
        self._environment = Environment(self.candidate.python.search_path if self.candidate else [])
        self._judge_for, self._code_names = cache(self._make_judge), cache(_code_names)

    def of(self, run: Run, observation: Observation, baseline: Baseline | None) -> Judge:
        imported = observation.source_digest, observation.source_module, observation.is_engines_own
        lacking = run.ramping_build if run.ramping_build and run.next_build == run.ramping_build else run.build
        return self._judge_for(baseline, None if baseline else lacking, run.workflow_name, *imported)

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
        if not (self.candidate and self._wirings):
            return judge(None, unavailable=self._unavailable)
        if not baseline:
            why = f"the run is on build {build}, and no baseline is named for it. Add --baseline-build {build}"
            return judge(None, unavailable=why)
        judge = partial(judge, serving=self._wirings.serving(baseline), code_names=self._code_names(baseline))
        if is_engines_own:
            return judge(None)
        new = self._workflow_imported(name, source, module)
        old = new and baseline.against_candidate.counterpart(new)
        if not (old and new):
            side, manifest = ("baseline", baseline.build.manifest) if new else ("candidate", self.candidate.manifest)
            lacks = f"lacks workflow {name}"
            problem = f"has no single workflow {name} that is the one imported" if manifest.named(name) else lacks
            return judge(None, unavailable=f"the {side}'s manifest {problem}. See what harvest-verify reports")
        before, after = baseline.build, self.candidate
        has_source = before.has_source_of(old) and after.has_source_of(new)
        comparison = baseline.against_candidate.compare(old, new)
        rewiring = self._wirings.of(baseline, comparison)
        platform = platform_upgrades(baseline, self.candidate, TABLES[new.engine].package)
        are_frames_alike = baseline.build.python.version == self.candidate.python.version
        return judge(
            self._as_observed(baseline, comparison, rewiring),
            rewiring=rewiring,
            held_upgrades=self._upgraded(baseline, comparison, rewiring.libraries) | platform,
            shares_packages=baseline.build.python.path == self.candidate.python.path,
            lacks=self._wirings.lacks(baseline, new),
            compatibility=partial(baseline.compatibility, comparison, observed=rewiring.other_values),
            excerpts=(lambda: (before.excerpts(old), after.excerpts(new))) if has_source and are_frames_alike else None,
        )

    def _as_observed(self, baseline: Baseline, comparison: Comparison, rewiring: Rewiring) -> Comparison:
        """Source takes each module that would register something to be imported. The real worker shows which are."""
        start_up, files, bodies = rewiring.start_up, baseline.files, [*comparison.old.bodies, *comparison.new.bodies]
        kinds = {each.kind for side in (comparison.old, comparison.new) for each in side.boundaries}
        if not (start_up and comparison.changes) or kinds - {COMPUTED_ATTRIBUTE}:  # any other may load a module
            return comparison
        is_observed = self.pool.loaded().workers is not None
        excused = {each for each in start_up.never_loaded if is_observed or each not in files.new.hashes}
        read = {path for each in bodies for path in each.files}
        if not (
            start_up.touched_files or {each for each in files.paths if each.endswith(".py") or each in read} - excused
        ):
            excused |= {each.file for each in bodies}  # their digests differ only by what a search found in dead code
        excused &= {each.file for each in bodies} - {each.file for each in bodies if each.role == "worker"}
        return (
            Comparison(baseline.against_candidate, comparison.old, comparison.new, excused) if excused else comparison
        )

    def _upgraded(self, baseline: Baseline, comparison: Comparison, libraries: set[str]) -> dict[str, tuple[str, str]]:
        """Among the distributions behind the library objects that the workflow reaches."""
        manifests, program = baseline.against_candidate, baseline.build.program
        upgraded = differing(manifests.old.locked(comparison.old), manifests.new.locked(comparison.new))
        has_its_own = program and baseline.build.python.path != self.pool.candidate.python
        modules = [each for each in libraries if each.partition(".")[0] not in (*sys.stdlib_module_names, *WRITE_ONLY)]
        if not (modules and (upgraded or has_its_own)):
            return {}
        used = sorted(self._environment.distributions_under(modules))
        if program and has_its_own:
            sides = (program.dependencies.environment, self._environment)
            old, new = ({name: identity for name in used if (identity := each.identity(name))} for each in sides)
            upgraded = differing(old, new) | upgraded
        return {name: upgraded[name] for name in used if name in upgraded}

    def _workflow_imported(self, name: str, source: str | None, module: str | None) -> Workflow | None:
        assert self.candidate
        manifest, loaded = self.candidate.manifest, self.pool.loaded()
        named = [
            each for each in manifest.named(name if name in loaded.workflows else "*") if each.engine == loaded.engine
        ]
        if source and name not in loaded.of_libraries:
            defining = [each for each in named if manifest.sources[each.file].digest == source]
            named = defining or [
                each for each in named if any(manifest.sources[file].digest == source for file in each.sources)
            ]
        if len(named) > 1:
            named = [each for each in named if manifest.sources[each.file].module == module]
        return named[0] if len(named) == 1 else None

"""Replays runs under the candidate, and under their baseline where that can help, and has each judged."""

import os
import threading
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from dataclasses import dataclass, replace
from functools import cache
from typing import Any

from structure.common.errors import InputError
from upgrade_check.builds import Baseline, load_builds
from upgrade_check.builds.commands import python_named_by
from upgrade_check.check.compare.judges import Judges
from upgrade_check.builds.launches import baseline_launch, candidate_launch
from upgrade_check.builds.platforms import platform_upgrades
from upgrade_check.check.compare.wirings import Wirings
from upgrade_check.engines import ENGINES
from upgrade_check.fleet import Fleet, engine_named_by, open_stores
from upgrade_check.model.app import App
from upgrade_check.model.kinds import verdict_of
from upgrade_check.model.observation import Observation
from upgrade_check.model.run import Run, Selection, Store
from upgrade_check.options import Options
from upgrade_check.pool import Pool
from upgrade_check.pool.process import Launch
from upgrade_check.rules.case import RawFinding
from upgrade_check.rules.computed_names import concealer
from upgrade_check.rules.judge import Judge, Judgement
from upgrade_check.rules.wiring.noise import steady_arguments


@dataclass
class Examined:
    run: Run
    observation: Observation
    baseline: Baseline | None
    judge: Judge
    judgement: Judgement
    before: Observation | None = None  # under the baseline

    def conceal(self, text: str) -> str:
        return concealer(self.judge.computed_names(self.observation, self.before))(text)


class Examination:
    def __init__(
        self,
        app: App,
        options: Options,
        cleanup: ExitStack,
        overrides: dict[str, Any] | None = None,
        *,
        every_frontier: bool = False,
    ) -> None:
        options = options.model_copy(update={"python": options.python or python_named_by(app)})
        self._options, self._cleanup, self._key = options, cleanup, os.urandom(32)
        self._named_engine, self._has_settings = engine_named_by(options), app.has_settings
        if app.commands:  # before the analysis, which can take minutes, so that a bad command fails at once
            with Pool(candidate_launch(app, options, self._key), 1, []) as trial:
                trial.loaded()
        self.candidate, self.baselines = load_builds(options, cleanup)
        with_source = [each for each in self.baselines if each.build.program]
        changed = {
            each: {one.name for one in each.build.manifest.workflows} if every_frontier else each.changed_workflows()
            for each in with_source
        }
        for each in self.baselines:
            each.leave_out_a_new_gate(app)
        files = frozenset(path for each in self.baselines if each.files for path in each.files.paths)
        launch = candidate_launch(
            app, options, self._key, self.candidate, set().union(*changed.values()), files, overrides
        )
        self._launches = {
            each: baseline_launch(launch, each.build, next(iter(each.ids), None), changed[each]) for each in with_source
        }
        likely = [
            self._launches[each] for each in with_source if changed[each] or files & each.build.manifest.sources.keys()
        ][: options.jobs - 1]
        self.pool = cleanup.enter_context(Pool(launch, options.jobs, likely))
        self.wirings = Wirings(self.pool, self.candidate, self._launches) if self.candidate else None
        self._judges = Judges(self.candidate, self.pool, self._key, self.wirings)
        self._twins: dict[int, Launch] = {}
        self._judging = threading.Lock()  # the analysis fills its caches as it goes

    def fleet(self, selection: Selection, stores: list[Store] | None = None) -> Fleet:
        """Listed while the first worker imports the application."""
        if stores is None:
            engine = self._named_engine or self.pool.loaded().engine
            may_imply = self._has_settings and not (self._options.namespace or self._options.schema_name)
            stores = open_stores(self._options, engine, self.pool.loaded().namespace if may_imply else None)
            for store in stores:
                self._cleanup.callback(store.close)
        fleet = Fleet(stores, selection)
        fleet.survey()
        fleet.narrow(self._options.limit, self._options.partition)
        loaded = self.pool.loaded()
        if other := next((each.engine for each in stores if each.engine != loaded.engine), None):
            raise InputError(
                f"The application is for {loaded.engine}, and the runs are from {other}. Check --worker or --app."
            )
        for name in loaded.of_libraries if self.candidate else ():
            manifests = [each.manifest for each in (self.candidate, *(one.build for one in self.baselines)) if each]
            for manifest in manifests if not any(each.named(name) for each in manifests) else ():
                manifest.add_library_workflow(name, loaded.engine)
        fleet.require_known_filters(
            lambda name: name in loaded.workflows or any(each.build.manifest.named(name) for each in self.baselines)
        )
        self._compare_wiring(fleet)
        self.pool.warm_up(len(fleet))
        return fleet

    def _compare_wiring(self, fleet: Fleet) -> None:
        """Workers note frontiers only where something differs, so what this finds may need them started again."""
        if not (self.wirings and self.candidate):
            return
        names = {each.workflow_name for listed in fleet.listed.values() for each in listed}
        self.wirings.survey(names, self.baselines, cache(fleet.has_search_attribute))
        for baseline, launch in self._launches.items():
            differing = {
                name
                for name in {*names, "*"}
                for each in baseline.comparisons(name)
                if self.wirings.of(baseline, each).differences
            }
            for each, build in ((self.pool.candidate, self.candidate), (launch, baseline.build)):
                if more := differing - each.setup.watched.keys():
                    each.setup = replace(each.setup, watched=each.setup.watched | build.watched(more))
                    self.pool.restart(each)

    def has_changed(self, baseline: Baseline | None, name: str) -> bool:
        """A workflow that neither manifest has belongs to another application."""
        if baseline is None or self.wirings is None:
            return True
        manifests, comparisons = baseline.against_candidate, baseline.comparisons(name)
        is_paired = len(manifests.old.named(name)) == len(manifests.new.named(name)) == len(comparisons)
        return not is_paired or any(each.is_changed for each in comparisons) or self.wirings.has_changed(baseline, name)

    def unchanged_workflows(self) -> list[str]:
        if not (candidate := self.candidate):
            return []
        names = {each.name for each in candidate.manifest.workflows}
        return sorted(
            name
            for name in names
            if self.wirings and self.wirings.is_surveyed(name)
            if all(
                each.files
                and not self.has_changed(each, name)
                and not each.has_upgrades(name)
                and not platform_upgrades(each, candidate, ENGINES[self.pool.loaded().engine].package)
                and self.wirings.serving(each).is_unchanged
                and not any(self.wirings.lacks(each, one.new) for one in each.comparisons(name))
                for each in self.baselines
            )
        )

    def is_known(self, name: str) -> bool:
        """Whether some build has the workflow, or may have."""
        loaded = self.pool.loaded().workflows
        return bool({name, "*"} & {*loaded}) or not self.baselines or any(each.has(name) for each in self.baselines)

    def examine(self, runs: Iterable[Run]) -> Iterator[Examined]:
        return self.pool.map(self._examine_batch, runs)

    def _examine_batch(self, runs: list[Run]) -> list[Examined]:
        observations = self.pool.replay(self.pool.candidate, runs)
        with self._judging:
            looks = [
                [replace(self._first_look(one, each), run=run) for one in self._as_each_build_has_it(run)]
                for run, each in zip(runs, observations, strict=True)
            ]
        batch = [each for of_one_run in looks for each in of_one_run]
        for baseline, launch in self._launches.items():
            doubtful = [each for each in batch if each.baseline is baseline and _is_worth_a_baseline_replay(each)]
            for examined, before in zip(
                doubtful, self.pool.replay(launch, [each.run for each in doubtful]), strict=True
            ):
                examined.before = before
                with self._judging:
                    examined.judgement = examined.judge(examined.observation, before)
                if examined.judge.may_be_unsteady and any(
                    each.kind == "input-drift" for each in examined.judgement.findings
                ):
                    after, before = (
                        self._steady(*each, examined.run)
                        for each in ((self.pool.candidate, examined.observation), (launch, before))
                    )
                    with self._judging:
                        examined.judgement = examined.judge(after, before)
        return list(map(_worst, looks))

    def _as_each_build_has_it(self, run: Run) -> list[Run]:
        """While a version ramps, it may take the run's next task. If it is the candidate, that is the deploy itself."""
        if run.ramping_build in (None, self._options.build_id) or not self.baselines:
            return [run]
        ramping = replace(run, build=run.ramping_build, next_build=None)
        return [ramping] if run.ramps_wholly else [run, ramping]

    def _steady(self, launch: Launch, observation: Observation, run: Run) -> Observation:
        """Less the arguments that another process of the same build computes otherwise."""
        twin = self._twins.setdefault(id(launch), replace(launch))
        return steady_arguments(observation, self.pool.replay(twin, [run])[0])

    def _first_look(self, run: Run, observation: Observation) -> Examined:
        builds = filter(None, (run.next_build, run.build))
        names = [name for each in builds for name in (each, f"{run.deployment}:{each}", f"{run.deployment}.{each}")]
        named = (each for name in names for each in self.baselines if name in each.ids)
        baseline = next(named if run.build else iter(self.baselines), None)
        judge = self._judges.of(run, observation, baseline)
        return Examined(run, observation, baseline, judge, judge(observation))


def _worst(looks: list[Examined]) -> Examined:
    """A finding is traced to the edits of one baseline, so those of another are only summed up."""

    def kinds(examined: Examined) -> set[str]:
        return {verdict_of(each.kind) for each in examined.judgement.findings}

    worst, *others = sorted(looks, key=lambda each: ("pin" in kinds(each), bool(kinds(each))), reverse=True)
    told = {each.summary for each in worst.judgement.findings}
    for raw in (each for other in others for each in other.judgement.findings if each.summary not in told):
        summary = f"against another build that may take its next task, {raw.summary}"
        worst.judgement.findings.append(RawFinding(raw.kind, summary, raw.particulars))
    return worst


def _is_worth_a_baseline_replay(examined: Examined) -> bool:
    if examined.observation.is_engines_own and examined.observation.turned_away:  # no wiring is compared for it
        return True
    kinds = {each.kind for each in examined.judgement.findings}
    return bool(kinds - {"dependency-changed", "structure-unavailable", "queue-not-served"}) and not kinds & {
        "replay-timed-out",
        "workflow-not-registered",
    }

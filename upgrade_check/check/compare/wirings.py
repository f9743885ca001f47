"""Has the started builds walked, once for each workflow that has runs, and only as far as the changed files demand."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import cache, reduce

from structure.common.errors import InputError
from structure.common.graphs import closure, reachable
from structure.comparison.compatibility.doubts import own_code
from structure.comparison.equivalence.observed import Observed
from structure.comparison.may_arrive import may_arrive
from structure.comparison.pairing import Comparison
from structure.comparison.summaries import started_workflow
from structure.manifest import Manifest, Workflow
from upgrade_check.builds import Baseline, Build
from upgrade_check.model.app import ANY, Loaded, Watched
from upgrade_check.model.wiring import QUEUE, StartUp, Survey, Surveyed, Wiring
from upgrade_check.pool import Pool
from upgrade_check.pool.process import Launch
from upgrade_check.rules.findings.missing_ahead import missing_ahead, missing_flags
from upgrade_check.rules.findings.missing_settings import missing_settings
from upgrade_check.rules.findings.queue_not_served import Serving
from upgrade_check.rules.findings.queue_options import of_queues_ahead
from upgrade_check.rules.wiring.changed import Rewiring, not_walked, wiring_changed
from upgrade_check.rules.wiring.facts import ALWAYS, Difference, Parts, of_an_arrival
from upgrade_check.rules.wiring.noise import steady_wiring
from upgrade_check.rules.wiring.not_run import NotRun
from upgrade_check.rules.wiring.set_unseen import logs_are_read, set_unseen
from upgrade_check.rules.wiring.start_up import StartUpChanges


def _children(workflow: Workflow) -> set[str]:
    return {body.starts for body in workflow.bodies if body.starts}


def _activity_queues(workflow: Workflow, loaded: Loaded) -> set[str]:
    """Those whose workers lack the workflow, and may run one of its activities."""
    keys = {step.key for step in workflow.commands if step.kind == "activity"}
    others = (each for each in loaded.workers or () if workflow.name not in each.workflows and each.activities and keys)
    return {QUEUE + each.queue for each in others if None in keys or {ANY, *keys} & {*each.activities}}


def _request(manifest: Manifest, names: Iterable[str], loaded: Loaded) -> Survey:
    def classes(name: str) -> list[Watched]:
        bodies = (body for each in manifest.named(name) for body in each.bodies if body.role in ("type", "worker"))
        held = (each for each in bodies if "<" not in each.name and not each.leaves_out)
        return [Watched(manifest.sources[each.file].module, each.name) for each in held]

    queues = {queue for name in names for each in manifest.named(name) for queue in _activity_queues(each, loaded)}
    return Survey({name: classes(name) for name in sorted({*names, *queues})})


def _only_parts(found: list[tuple[str, Difference]]) -> tuple[tuple[str, Parts], ...]:
    parts = tuple((name, each.parts) for name, each in found if each.parts)
    return parts if len(parts) == len(found) else ()


class Wirings:
    def __init__(self, pool: Pool, candidate: Build, launches: dict[Baseline, Launch]) -> None:
        self._pool, self._candidate, self._launches = pool, candidate, launches
        self._own: dict[Comparison, Rewiring] = {}
        self._surveyed: set[str] = set()
        self._settings: dict[Baseline, Loaded] = {}
        self._serving: dict[Baseline, Serving] = {}
        self.imported: set[Baseline] = set()  # those whose own wiring was walked
        self.touched: set[Baseline] = set()  # those that start otherwise than the candidate may

    def of(self, baseline: Baseline, comparison: Comparison) -> Rewiring:
        """With what differs for the workflows that it can start, itself included."""
        own = self._own_of(baseline, comparison)
        children = []
        for name in sorted(_children(comparison.new)):
            if found := self._below(baseline, name):
                summary = f"{started_workflow(comparison.new, name)} differs in the started application"
                files = tuple(dict.fromkeys(file for _, each in found for file in each.files))
                starts, is_told = frozenset([("child", name)]), name == comparison.new.name
                whole = Difference("wiring-changed", summary, files=files, reached_by=starts, is_told=is_told)
                children.append(whole if is_told else replace(whole, of_children=_only_parts(found)))
        family = (each for name in self._family([comparison.new.name]) for each in baseline.comparisons(name))
        others = [(each.new.name, self._own_of(baseline, each)) for each in family if each is not comparison]
        starts = frozenset(("child", name) for name in _children(comparison.new))
        beyond = [
            replace(
                one,
                reached_by=starts,
                parts=None,
                of_children=_only_parts([(name, one)]),
                through_methods_of=frozenset(),
            )
            for name, each in others
            for one in each.beyond_the_pairs
        ]
        return replace(
            own,
            differences=[*own.differences, *children],
            beyond_the_pairs=[*own.beyond_the_pairs, *beyond],
            observed=reduce(Observed.with_another, (each.observed for _, each in others), own.observed),
        )

    def _own_of(self, baseline: Baseline, comparison: Comparison) -> Rewiring:
        if comparison in self._own:
            return self._own[comparison]
        why = f"no process that the check started has shown {comparison.new.name}"
        return not_walked(baseline.files, why) if baseline.files.paths else Rewiring()

    def _below(self, baseline: Baseline, name: str) -> list[tuple[str, Difference]]:
        """Each with the name of its workflow."""
        family = (
            (one, self._own_of(baseline, each)) for one in self._family([name]) for each in baseline.comparisons(one)
        )
        return [(one, each) for one, own in family for each in (*own.differences, *own.unsettled)]

    def has_changed(self, baseline: Baseline, name: str) -> bool:
        return bool(self._below(baseline, name))

    def _family(self, names: Iterable[str]) -> list[str]:
        named = self._candidate.manifest.named
        return reachable(names, lambda name: [child for each in named(name) for child in _children(each)])

    def serving(self, baseline: Baseline) -> Serving:
        if baseline not in self._serving:
            loaded = self._pool.loaded()
            before = self._settings.get(baseline) if baseline in self.touched else loaded
            self._serving[baseline] = Serving(baseline.against_candidate, baseline.files, (before, loaded))
        return self._serving[baseline]

    def is_surveyed(self, name: str) -> bool:
        return name in self._surveyed

    def survey(self, names: set[str], baselines: list[Baseline], has_attribute: Callable[[str], bool]) -> None:
        manifest, loaded = self._candidate.manifest, self._pool.loaded()
        known = {name if name in loaded.workflows else "*" for name in names}
        wanted = {name for name in self._family(known) if manifest.named(name)} - self._surveyed
        self._surveyed |= wanted
        changed = [each for each in baselines if each.files.paths and wanted]
        surveyed = self._pool.survey(self._pool.candidate, _request(manifest, wanted, loaded)) if changed else None
        for baseline in changed:
            comparisons = [each for name in wanted for each in baseline.comparisons(name)]
            if surveyed:
                self._compare(baseline, surveyed, [each for each in comparisons if each.new.name in surveyed.workflows])
            for each in comparisons:
                serving, own = self.serving(baseline), self._own.setdefault(each, self._own_of(baseline, each))
                own.differences += missing_ahead(each, serving, has_attribute)
                own.unsettled += missing_flags(each, serving, self._needs())
                own.differences += of_queues_ahead(serving.settings, each)

    def _needs(self) -> dict[str, str]:
        """Less what the worker's source gives, if the worker was not started."""
        loaded = self._pool.loaded()
        given = {each.name for each in self._candidate.manifest.settings if loaded.workers is None}
        return {kind: setting for kind, setting in loaded.needs.items() if setting not in given}

    def lacks(self, baseline: Baseline, workflow: Workflow) -> str | None:
        """The settings of the workflow's worker that a module or a gate file does not have."""
        loaded, settings = self._pool.loaded(), self._candidate.manifest.settings
        if loaded.workers is not None or not missing_settings(settings, loaded):
            return None
        start_up = StartUpChanges(baseline.files, StartUp())
        near = closure(self._not_run(baseline, start_up).worker_files(workflow.file), baseline.files.imports)
        return missing_settings([each for each in settings if each.file in near], loaded)

    def _not_run(self, baseline: Baseline, start_up: StartUpChanges) -> NotRun:
        return NotRun(start_up, (baseline.build.manifest, self._candidate.manifest), self._pool.loaded().engine)

    def _compare(self, baseline: Baseline, new: Surveyed, comparisons: list[Comparison]) -> None:
        loaded, launch = self._pool.loaded(), self._launches.get(baseline)
        app = self._pool.candidate.setup.app
        if app.is_from_pyproject and not (launch and launch.setup.app.commands == app.commands):
            new.start_up.opened.setdefault("pyproject.toml", set())  # which may give the baseline other commands
        start_up = StartUpChanges(baseline.files, new.start_up)

        def compare(before: Surveyed | None, after: Surveyed) -> list[Comparison]:
            """Returns those in which a value differs."""
            for each in comparisons:
                self._own[each] = _rewiring(before, after, each, start_up, _activity_queues(each.new, loaded))
            found = {each: [*self._own[each].differences, *self._own[each].unsettled] for each in comparisons}
            return [each for each in comparisons if any(one.is_of_a_value for one in found[each])]

        self.touched |= {baseline} if start_up.touched_files else set()
        old = self._survey_baseline(baseline, comparisons) if start_up.touched_files else None
        if differing := compare(old, new):
            request = _request(self._candidate.manifest, new.workflows, loaded)
            steady = _steady(new, self._pool.survey(self._pool.candidate, request, in_a_twin=True))
            if steady != new:
                compare(old and _steady(old, self._survey_baseline(baseline, comparisons, in_a_twin=True)), steady)
                for each in differing:
                    self._own[each].has_noise |= steady.workflows[each.new.name] != new.workflows[each.new.name]
            if not any(self._own[each].has_noise for each in comparisons):  # so a replay will hardly need them
                for started in filter(None, (self._pool.candidate, launch)):
                    self._pool.stop_the_twins(started)
        not_run = self._not_run(baseline, start_up)
        skipped = None if loaded.workers is None else not_run.by_a_command()
        options_unseen = [] if old else list(start_up.options_unseen(self._sets_the_worker_up(new.start_up)))
        kind_of = cache(self._candidate.program.kind_of) if self._candidate.program else lambda *_: "other"
        hooks = self._candidate.manifest.harmless_log_hooks
        for each in comparisons:
            own = self._own[each]
            own.unsettled += not_run.by_an_import(each.new.file) if skipped is None else skipped
            own.unsettled += [] if own.unsettled else options_unseen
            code = own_code(each, (baseline.build.manifest, self._candidate.manifest))
            walked = _each_process(new, each.new.name)
            unseen = [] if own.unsettled else list(set_unseen(start_up, each.new, walked, code, kind_of, hooks or ()))
            own.unsettled += (one for one in unseen if ALWAYS in one.reached_by)
            own.add_unwalked([one for one in unseen if ALWAYS not in one.reached_by])
            own.add_unwalked(list(map(of_an_arrival, may_arrive(baseline.files, each.old, each.new))))
            if hooks is not None:
                own.unsettled += logs_are_read(walked, each.new, start_up)

    def _sets_the_worker_up(self, notes: StartUp) -> set[str]:
        """The loaded files that give a worker, a gate or a queue its options."""
        app, manifest = self._pool.candidate.setup.app, self._candidate.manifest
        entries = {file for file, importers in notes.loaded.items() if not importers and app.has_settings}
        return (
            entries | {each.file for each in manifest.workers} | {each.file for each in manifest.settings}
        ) & notes.loaded.keys()

    def _survey_baseline(
        self, baseline: Baseline, comparisons: list[Comparison], *, in_a_twin: bool = False
    ) -> Surveyed | None:
        if baseline not in self._launches or not comparisons:
            return None
        loaded = self._pool.loaded()
        names = {name for each in comparisons for name in (each.new.name, *_activity_queues(each.new, loaded))}
        request = _request(baseline.build.manifest, names, loaded)
        try:
            surveyed = self._pool.survey(self._launches[baseline], request, in_a_twin=in_a_twin)
        except InputError:  # it is judged as from manifests, and a run that needs its replay says what is wrong
            return None
        if surveyed:
            self.imported.add(baseline)
            self._settings[baseline] = self._settings.get(baseline) or self._pool.loaded_by(self._launches[baseline])
        return surveyed


def _each_process(surveyed: Surveyed | None, name: str) -> list[Wiring]:
    return (
        [surveyed.workflows[name], *surveyed.elsewhere.get(name, ())] if surveyed and name in surveyed.workflows else []
    )


def _rewiring(
    old: Surveyed | None, new: Surveyed, comparison: Comparison, start_up: StartUpChanges, queues: set[str]
) -> Rewiring:
    """A frontier is taken in one process only, so it settles nothing that differs in another."""

    def in_each_process(name: str) -> Iterator[Rewiring]:
        before = _each_process(old, name)
        for index, each in enumerate(_each_process(new, name)):
            yield wiring_changed(before[min(index, len(before) - 1)] if before else None, each, comparison, start_up)

    first, *others = in_each_process(comparison.new.name)
    others += (each for queue in sorted(queues) if _each_process(old, queue) for each in in_each_process(queue))
    known = [*first.differences, *first.unsettled]
    found = (one for each in others for one in (*each.differences, *each.unsettled) if one not in known)
    first.unsettled += dict.fromkeys(found)
    return first


def _steady(surveyed: Surveyed, again: Surveyed | None) -> Surveyed:
    steady = Surveyed({}, surveyed.start_up)
    for name in surveyed.workflows:
        own = _each_process(surveyed, name)
        steady.workflows[name], *others = map(steady_wiring, own, _each_process(again, name) or own)
        steady.elsewhere |= {name: others} if others else {}
    return steady

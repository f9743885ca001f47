"""Has the started builds walked, once for each workflow that has runs, and only as far as the changed files demand."""

from collections.abc import Callable, Iterable
from dataclasses import replace

from structure.common.errors import InputError
from structure.comparison.files import FileChanges
from structure.comparison.pairing import Comparison
from structure.manifest import Manifest, Workflow
from upgrade_check.check.builds import Baseline, Build
from upgrade_check.model.app import Loaded, Watched
from upgrade_check.model.wiring import Survey, Surveyed, Wiring
from upgrade_check.pool import Pool
from upgrade_check.pool.process import Launch
from upgrade_check.rules.missing_ahead import missing_ahead
from upgrade_check.rules.noise import steady_wiring
from upgrade_check.rules.queue_not_served import Serving
from upgrade_check.rules.start_up import StartUpChanges
from upgrade_check.rules.wiring_changed import Rewiring, not_walked, wiring_changed
from upgrade_check.rules.wiring_facts import Difference


def _children(workflow: Workflow) -> set[str]:
    return {body.starts for body in workflow.bodies if body.starts}


def _request(manifest: Manifest, names: Iterable[str]) -> Survey:
    def classes(name: str) -> list[Watched]:
        bodies = (body for each in manifest.named(name) for body in each.bodies if body.role in ("type", "worker"))
        held = (each for each in bodies if "<" not in each.name and not each.leaves_out)
        return [Watched(manifest.sources[each.file].module, each.name) for each in held]

    return Survey({name: classes(name) for name in sorted(names)})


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
        own = self._own.get(comparison, Rewiring())
        children = [
            Difference(
                "wiring-changed",
                f"child workflow {name} differs in the started application",
                files=tuple(files),
                reached_by=frozenset([("child", name)]),
                is_told=name == comparison.new.name,
            )
            for name in sorted(_children(comparison.new))
            if (found := self._below(baseline, name))
            for files in [dict.fromkeys(file for each in found for file in each.files)]
        ]
        family = (each for name in self._family([comparison.new.name]) for each in baseline.comparisons(name))
        beyond = [one for each in family for one in self._own.get(each, Rewiring()).beyond_the_pairs]
        return replace(own, differences=[*own.differences, *children], beyond_the_pairs=beyond)

    def _below(self, baseline: Baseline, name: str) -> list[Difference]:
        rewirings = (
            self._own.get(each, Rewiring()) for one in self._family([name]) for each in baseline.comparisons(one)
        )
        return [each for one in rewirings for each in (*one.differences, *one.unsettled)]

    def has_changed(self, baseline: Baseline, name: str) -> bool:
        return bool(self._below(baseline, name))

    def _family(self, names: Iterable[str]) -> list[str]:
        found = list(names)
        for name in found:
            found += {child for each in self._candidate.manifest.named(name) for child in _children(each)} - set(found)
        return found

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
        changed = [(each, each.files) for each in baselines if each.files and each.files.paths and wanted]
        surveyed = self._pool.survey(self._pool.candidate, _request(manifest, wanted)) if changed else None
        for baseline, files in changed:
            comparisons = [each for name in wanted for each in baseline.comparisons(name)]
            if surveyed:
                self._compare(
                    baseline, files, surveyed, [each for each in comparisons if each.new.name in surveyed.workflows]
                )
            else:
                self._own |= {each: not_walked(files, "the walk ended the process") for each in comparisons}
            for each in comparisons:
                lacking = missing_ahead(each, self.serving(baseline), has_attribute)
                self._own.setdefault(each, Rewiring()).differences += lacking

    def _compare(self, baseline: Baseline, files: FileChanges, new: Surveyed, comparisons: list[Comparison]) -> None:
        start_up = StartUpChanges(files, new.start_up)

        def compare(before: dict[str, Wiring], after: dict[str, Wiring]) -> list[Comparison]:
            """Returns those in which a value differs."""
            for each in comparisons:
                name = each.new.name
                self._own[each] = wiring_changed(before.get(name), after[name], each, start_up)
            return [each for each in comparisons if any(one.is_of_a_value for one in self._own[each].differences)]

        self.touched |= {baseline} if start_up.touched_files else set()
        old = self._survey_baseline(baseline, comparisons) if start_up.touched_files else {}
        if not (differing := compare(old, new.workflows)):
            return
        again = self._pool.survey(self._pool.candidate, _request(self._candidate.manifest, new.workflows), afresh=True)
        steady = _steady(new.workflows, again.workflows if again else {})
        if any(steady[each.new.name] != new.workflows[each.new.name] for each in differing):
            compare(_steady(old, self._survey_baseline(baseline, comparisons, afresh=True)), steady)
            for each in differing:
                self._own[each].has_noise = True

    def _survey_baseline(
        self, baseline: Baseline, comparisons: list[Comparison], *, afresh: bool = False
    ) -> dict[str, Wiring]:
        if baseline not in self._launches or not comparisons:
            return {}
        request = _request(baseline.build.manifest, {each.new.name for each in comparisons})
        try:
            surveyed = self._pool.survey(self._launches[baseline], request, afresh=afresh)
        except InputError:  # it is judged as from manifests, and a run that needs its replay says what is wrong
            return {}
        if surveyed:
            self.imported.add(baseline)
            self._settings[baseline] = self._settings.get(baseline) or self._pool.loaded_by(self._launches[baseline])
        return surveyed.workflows if surveyed else {}


def _steady(wirings: dict[str, Wiring], again: dict[str, Wiring]) -> dict[str, Wiring]:
    return {name: steady_wiring(each, again.get(name, each)) for name, each in wirings.items()}

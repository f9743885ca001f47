"""One process for each of a build's commands, which together act as a single replay worker."""

from dataclasses import replace
from functools import reduce

from structure.common.errors import InputError
from upgrade_check.model.app import ANY, Loaded
from upgrade_check.model.observation import Observation
from upgrade_check.model.run import Run
from upgrade_check.model.wiring import Survey, Surveyed
from upgrade_check.pool.process import Launch, WorkerProcess


def _fit(loaded: Loaded, run: Run) -> int:
    """2 if it would take the run, and 1 if it only has its workflow."""
    having = [each for each in loaded.workers or () if {run.workflow_name, ANY} & {*each.workflows}]
    return max((1 + (run.task_queue is None or each.queue in (run.task_queue, ANY)) for each in having), default=0)


def _together(first: Loaded, second: Loaded) -> Loaded:
    if first.engine != second.engine:
        raise InputError("The commands start workers of both engines, and one check reads one. Check each apart.")
    return replace(
        first,
        workflows=list(dict.fromkeys([*first.workflows, *second.workflows])),
        namespace=first.namespace or second.namespace,
        of_libraries=list(dict.fromkeys([*first.of_libraries, *second.of_libraries])),
        queues=first.queues and second.queues and [*first.queues, *second.queues],
        workers=[*(first.workers or ()), *(second.workers or ())],
        declared=second.declared | first.declared,
        needs=first.needs | second.needs,
    )


def _worst(observations: list[Observation]) -> Observation:
    """Of a run that any of several workers may take."""
    worst = max(observations, key=lambda each: each.is_cut_short)
    worst.problems = list(dict.fromkeys(problem for each in observations for problem in each.problems))
    worst.turned_away = [] if not all(each.turned_away for each in observations) else worst.turned_away
    return worst


class Group:
    def __init__(self, launch: Launch) -> None:
        self._processes = [WorkerProcess(launch, each) for each in launch.setup.app.commands or [None]]

    def start(self) -> None:
        for each in self._processes:
            each.start()

    def loaded(self) -> Loaded:
        return reduce(_together, [each.loaded() for each in self._processes])

    def replay(self, runs: list[Run]) -> list[Observation]:
        if len(self._processes) == 1:
            return list(self._processes[0].replay(runs))
        loaded = [each.loaded() for each in self._processes]
        fits = [[_fit(each, run) for each in loaded] for run in runs]
        found: list[list[Observation]] = [[] for _ in runs]
        for number, process in enumerate(self._processes):
            own = [index for index, fit in enumerate(fits) if fit[number] == 2 or number == fit.index(max(fit))]
            for index, observation in zip(own, process.replay([runs[each] for each in own]), strict=True):
                found[index].append(observation)
        return list(map(_worst, found))

    def survey(self, request: Survey) -> Surveyed | None:
        first, *others = (each.survey(request) for each in self._processes)
        for other in others:
            if not (first and other):
                return None
            first.start_up.add(other.start_up)
            for name, wiring in other.workflows.items():
                if first.workflows.setdefault(name, wiring) is not wiring:
                    first.elsewhere.setdefault(name, []).append(wiring)
        return first

    @property
    def is_replaying(self) -> bool:
        return any(each.is_replaying for each in self._processes)

    @property
    def seconds_to_start(self) -> float:
        return max(each.seconds_to_start for each in self._processes)

    def follow_the_setup(self) -> None:
        for each in self._processes:
            each.follow_the_setup()

    def watch(self) -> None:
        for each in self._processes:
            each.watch()

    def stop(self) -> None:
        for each in self._processes:
            each.stop()

    def close(self) -> None:
        for each in self._processes:
            each.close()

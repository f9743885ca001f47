"""`upgrade-check patches`: replays every open run under the source here, and notes what was left unread."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack
from dataclasses import replace
from functools import cache
from pathlib import Path

from structure.common.progress import stage
from structure.engines import TABLES
from structure.manifest import Manifest
from structure.program import Program
from structure.source.folders import Folder
from upgrade_check.builds.interpreters import interpreter
from upgrade_check.bundles.store import Bundle
from upgrade_check.check.checker import Checker
from upgrade_check.check.replay import Replays
from upgrade_check.check.select import select
from upgrade_check.fleet import Fleet
from upgrade_check.model.app import App, Loaded
from upgrade_check.model.patches import Patch, PatchReport
from upgrade_check.options import FleetOptions, Options
from upgrade_check.reports.wording import count
from upgrade_check.rules.patches.ids import patch_keys
from upgrade_check.rules.patches.standing import Standing, standing_of
from upgrade_check.rules.patches.steps import DYNAMIC, EXAMPLES, PatchSteps, broken_by_the_step

PREMISE = "A step is safe if this source is deployed, takes every new run and is not rolled back."
NOT_FIXED = "--fix wrote nothing, since the read is partial."
SNAPSHOT = "A bundle shows the runs as they were at its export."
NARROWING = ("workflow_name", "query", "states", "partition")
SCOPES = ("task_queue", "application")  # a store's runs under these are all that one application has
MOST_CLOSED_RUNS = 200  # of each workflow


def survey_patches(app: App, options: Options, deployed_as: set[str], *, fix: bool = False) -> PatchReport:
    bundle = Bundle(options.bundle) if options.bundle else None
    with ExitStack() as cleanup:
        checker = Checker(app, options, cleanup)
        program = Program(Folder(Path.cwd()), search_path=interpreter(options.python, "--python").search_path)
        with stage("Analysing the source"):
            manifest = program.manifest
        fleet = select(checker, options.part(FleetOptions), bundle.stores() if bundle else None)
        engine = checker.pool.loaded().engine
        workflows = [each for each in manifest.workflows if each.engine == engine]

        @cache
        def patches_of(name: str) -> set[str | None]:
            named = [each for each in workflows if each.name == name]
            named = named or [each for each in workflows if each.name == DYNAMIC]
            return patch_keys(named) if named else {None}  # code that was not read may compute any id

        def standings(read: Fleet) -> list[Standing]:
            wanted = (each for each in Replays(checker).of_fleet(read) if each.run.finished == read.selection.finished)
            found = (standing_of(each.run, each.observation, patches_of(each.run.workflow_name)) for each in wanted)
            return sorted(found, key=lambda each: each.run_id)

        runs, filters = standings(fleet), (*NARROWING, *(SCOPES if bundle else ()))
        partial = [
            *fleet.incomplete,
            *(f"--{name.replace('_', '-')} leaves runs out" for name in filters if getattr(options, name)),
            *(_gaps_of(bundle, len(runs), options) if bundle else _own_runs_left_out(fleet, checker, manifest)),
            *_failed_replays(runs),
        ]
        patches = PatchSteps(engine, workflows, runs, deployed_as, is_partial=bool(partial)).patches()
        ready = [each for each in patches if each.next_step != "keep" and each.sites]
        notes = [] if partial else [PREMISE, *_scope(options)]
        if ready and TABLES[engine].queries_replay and not bundle:
            closed, gaps = _closed_runs(fleet, {name for each in ready for name in each.workflows}, standings)
            for each in ready:
                each.closed_runs = broken_by_the_step(each, TABLES[engine].patch_prefix + each.id, closed)
            notes += gaps
    if fix:
        _take_steps(program, engine, ready)
    return PatchReport(
        engine=engine,
        runs=len(runs),
        patches=patches,
        partial=list(dict.fromkeys(partial)),
        notes=[*notes, *([SNAPSHOT, *bundle.notes] if bundle else []), *[NOT_FIXED] * bool(fix and partial)],
    )


def _take_steps(program: Program, engine: str, patches: list[Patch]) -> None:
    from structure.fixing.retiring import retired  # libcst is slow to import
    from structure.fixing.sources import ByHand, Edits, write_edits

    result, edits = program, Edits()
    for patch in patches:
        try:
            result, more = retired(result, TABLES[engine], patch.id, deletes=patch.next_step == "delete")
        except ByHand as error:
            patch.by_hand = str(error)
        else:
            patch.is_taken, edits = True, edits | more
    write_edits(program, edits)


def _scope(options: FleetOptions) -> Iterator[str]:
    if names := [*options.task_queue, *filter(None, [options.application])]:
        yield f"The steps hold for the runs of {', '.join(names)}, which must be all that this source serves."


def _queues_served(loaded: Loaded, manifest: Manifest) -> set[str]:
    """Empty where this source's workflows may run on any queue, or on none."""
    workers = [each for each in manifest.workers if each.engine == loaded.engine]
    if not any(form.workflows for form in TABLES[loaded.engine].worker_forms.values()):
        return set()
    started = {each.queue for each in loaded.workers or ()}
    is_known = started or not any(each.unread for each in workers)
    return started.union(*(each.queues for each in workers)) if is_known else set()


def _own_runs_left_out(fleet: Fleet, checker: Checker, manifest: Manifest) -> Iterator[str]:
    """A filter may leave out another application's queues, but not runs that this source would have to replay."""
    served = _queues_served(checker.pool.loaded(), manifest)
    if not fleet.selection.task_queues or (served and served.issubset(fleet.selection.task_queues)):
        return
    wider = Fleet(fleet.stores, replace(fleet.selection, task_queues=tuple(sorted(served))))
    wider.survey()
    yield from wider.incomplete
    wider.leave_out(fleet.keys())
    others = (each for listed in wider.listed.values() for each in listed)
    for name in sorted({each.workflow_name for each in others} & {each.name for each in manifest.workflows}):
        yield f"--task-queue leaves out runs of {name} that this source may serve. Name all its queues, or none"


def _closed_runs(
    fleet: Fleet, workflows: set[str], standings: Callable[[Fleet], list[Standing]]
) -> tuple[list[Standing], list[str]]:
    """Gives the oldest, which are the likeliest to be from before a patch, and says what was left unread."""
    found, gaps = [], []
    for name in sorted(workflows):
        selection = replace(fleet.selection, workflow_names=() if name == DYNAMIC else (name,), finished=True)
        closed = Fleet(fleet.stores, selection)
        closed.survey()
        closed.narrow(MOST_CLOSED_RUNS, None)
        found += standings(closed)
        if closed.incomplete:
            gaps.append(f"Not every closed run of {name} was replayed, so more of them may no longer answer a query.")
    return found, gaps


def _gaps_of(bundle: Bundle, open_runs: int, options: FleetOptions) -> Iterator[str]:
    yield from (*bundle.problems, *bundle.gaps)
    coverage = bundle.coverage
    if bundle.manifest and bundle.manifest.narrowed:
        yield "The bundle was exported with a filter. Export again with none"
    if coverage.in_flight and coverage.sampled < coverage.in_flight:
        yield f"The bundle holds {coverage.sampled:,} of {count(coverage.in_flight, 'run')}. Raise --per-workflow"
    # An export of finished runs is whole too, and when empty it looks just like that of an idle fleet.
    if not open_runs and not any(getattr(options, name) for name in (*NARROWING, *SCOPES)):
        yield "The bundle holds no open run. Read the store, or export with `upgrade-check history export-sample`"


def _failed_replays(runs: list[Standing]) -> Iterator[str]:
    failed: dict[tuple[str, str], list[str]] = {}
    for each in runs:
        if each.failure:
            failed.setdefault((each.workflow_name, each.failure), []).append(each.run_id)
    for (name, kind), ids in sorted(failed.items()):
        yield (
            f"{count(len(ids), 'run')} of {name} could not be replayed ({kind}), e.g. {', '.join(ids[:EXAMPLES])}. "
            "`upgrade-check explain` says why"
        )

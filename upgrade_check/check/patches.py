"""`upgrade-check patches`: replays every open run under the source here, and notes what was left unread."""

from collections.abc import Iterator
from contextlib import ExitStack
from functools import cache
from pathlib import Path

from structure.program import Program
from structure.source.folders import Folder
from upgrade_check.builds.interpreters import interpreter
from upgrade_check.bundles.store import Bundle
from upgrade_check.check.checker import Checker
from upgrade_check.check.replay import Replays
from upgrade_check.check.select import select
from upgrade_check.model.app import App
from upgrade_check.model.patches import PatchReport
from upgrade_check.options import FleetOptions, Options
from upgrade_check.reports.wording import count
from upgrade_check.rules.patches.ids import patch_keys
from upgrade_check.rules.patches.standing import Standing, standing_of
from upgrade_check.rules.patches.steps import DYNAMIC, EXAMPLES, PatchSteps

PREMISE = "A step is safe if this source is deployed, takes every new run and is not rolled back."
SNAPSHOT = "A bundle shows the runs as they were at its export."
NARROWING = ("workflow_name", "task_queue", "application", "query", "states", "partition")


def survey_patches(app: App, options: Options, deployed_as: set[str]) -> PatchReport:
    bundle = Bundle(options.bundle) if options.bundle else None
    with ExitStack() as cleanup:
        checker = Checker(app, options, cleanup)
        search_path = interpreter(options.python, "--python").search_path
        manifest = Program(Folder(Path.cwd()), search_path=search_path).manifest
        fleet = select(checker, options.part(FleetOptions), bundle.stores() if bundle else None)
        engine = checker.pool.loaded().engine
        workflows = [each for each in manifest.workflows if each.engine == engine]

        @cache
        def patches_of(name: str) -> set[str | None]:
            named = [each for each in workflows if each.name == name]
            named = named or [each for each in workflows if each.name == DYNAMIC]
            return patch_keys(named) if named else {None}  # code that was not read may compute any id

        open_runs = (each for each in Replays(checker).of_fleet(fleet) if not each.run.finished)
        runs = [standing_of(each.run, each.observation, patches_of(each.run.workflow_name)) for each in open_runs]
    runs.sort(key=lambda each: each.run_id)
    partial = [
        *fleet.incomplete,
        *(f"--{name.replace('_', '-')} leaves runs out" for name in NARROWING if getattr(options, name)),
        *(_gaps_of(bundle, len(runs), options) if bundle else ()),
        *_failed_replays(runs),
    ]
    return PatchReport(
        engine=engine,
        runs=len(runs),
        patches=PatchSteps(engine, workflows, runs, deployed_as, is_partial=bool(partial)).patches(),
        partial=list(dict.fromkeys(partial)),
        notes=[PREMISE] * (not partial) + ([SNAPSHOT, *bundle.notes] if bundle else []),
    )


def _gaps_of(bundle: Bundle, open_runs: int, options: FleetOptions) -> Iterator[str]:
    yield from (*bundle.problems, *bundle.gaps)
    coverage = bundle.coverage
    if bundle.manifest and bundle.manifest.narrowed:
        yield "The bundle was exported with a filter. Export again with none"
    if coverage.in_flight and coverage.sampled < coverage.in_flight:
        yield f"The bundle holds {coverage.sampled:,} of {count(coverage.in_flight, 'run')}. Raise --per-workflow"
    # An export of finished runs is whole too, and when empty it looks just like that of an idle fleet.
    if not open_runs and not any(getattr(options, name) for name in NARROWING):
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

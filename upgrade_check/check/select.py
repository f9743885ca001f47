"""The fourth stage: lists the runs, while the first worker imports the application."""

from functools import cache

from structure.common.errors import InputError
from structure.common.progress import stage
from upgrade_check.check.checker import Checker
from upgrade_check.fleet import Fleet, stores_of
from upgrade_check.model.run import Selection, Store
from upgrade_check.options import FleetOptions


def select(
    checker: Checker, options: FleetOptions, stores: list[Store] | None = None, selection: Selection | None = None
) -> Fleet:
    """Without `stores`, it opens those that the options name."""
    pool = checker.pool
    if stores is None:
        stores = stores_of(checker.app, options, pool.loaded, checker.cleanup)
    fleet = Fleet(stores, selection or options.selection())
    fleet.survey()
    fleet.narrow(options.limit, options.partition)
    loaded, baselines = pool.loaded(), checker.builds.baselines
    if other := next((each.engine for each in stores if each.engine != loaded.engine), None):
        raise InputError(
            f"The application is for {loaded.engine}, and the runs are from {other}. Check --worker or --app."
        )
    fleet.require_known_filters(
        lambda name: name in loaded.workflows or any(each.build.manifest.named(name) for each in baselines)
    )
    names = {each.workflow_name for listed in fleet.listed.values() for each in listed}
    with stage("Comparing the builds"):
        checker.compared.walk(names, cache(fleet.has_search_attribute))
    pool.warm_up(len(fleet))
    return fleet

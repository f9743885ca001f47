import gc
import os
import signal
from functools import cache
from pathlib import Path

import pytest

pytest.register_assert_rewrite("tests.support")

from tests.rehearsal.fleet import rehearsed_fleet  # noqa: E402
from tests.support.postgres import postgres_server  # noqa: E402
from tests.support.shop import open_shop  # noqa: E402
from tests.support.temporal import QUICK_POLLS, temporal_server  # noqa: E402

SLOWEST_FIRST = (
    "soundness",
    "faults",
    "rollout",
    "frameworks",
    "rules",
    "worker",
    "engines",
    "rehearsal",
    "compatibility",
    "check",
    "cli",
    "gates",
)


def pytest_configure():
    gc.set_threshold(50_000, 20, 20)  # as the commands do, since many tests analyse source in this process


def pytest_collection_modifyitems(items):
    """So that no core idles at the end."""
    ranks = {name: rank for rank, name in enumerate(SLOWEST_FIRST)}
    items.sort(key=lambda each: ranks.get(each.path.relative_to(Path(__file__).parent).parts[0], len(ranks)))


@pytest.fixture(scope="session", autouse=True)
def _clean_environment(tmp_path_factory):
    for name in [each for each in os.environ if each.startswith(("TEMPORAL_", "DBOS_", "GITHUB_")) or each == "CI"]:
        del os.environ[name]
    os.environ["HARVEST_VERIFY_CACHE"] = str(tmp_path_factory.mktemp("cache"))
    signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job hands "ignore" on to its children


@pytest.fixture(scope="session")
def postgres():
    with postgres_server() as server:
        yield server


@pytest.fixture(scope="session")
def temporal():
    with temporal_server() as server:
        yield server


@pytest.fixture(scope="session")
def quick_polls():
    """A server for plans, which wait to see a worker poll."""
    with temporal_server(4, QUICK_POLLS) as server:
        yield server


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("project")


@pytest.fixture(scope="session")
def shop_on(request, tmp_path_factory):
    return cache(
        lambda engine: open_shop(tmp_path_factory.mktemp("shop"), engine, lambda: request.getfixturevalue("temporal"))
    )


@pytest.fixture(scope="session")
def rehearsed_on(request, tmp_path_factory):
    return cache(
        lambda engine: rehearsed_fleet(
            tmp_path_factory.mktemp("rehearsed"), engine, lambda: request.getfixturevalue("temporal")
        )
    )


@pytest.fixture(params=["dbos", "temporal"])
def shop(request, shop_on):
    return shop_on(request.param)


@pytest.fixture
def dbos_shop(shop_on):
    """For what no engine has a part in."""
    return shop_on("dbos")

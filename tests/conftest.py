import os

import pytest

pytest.register_assert_rewrite("tests.support")

from tests.support.postgres import postgres_server  # noqa: E402
from tests.support.temporal import temporal_server  # noqa: E402


@pytest.fixture(scope="session", autouse=True)
def _clean_environment(tmp_path_factory):
    for name in [each for each in os.environ if each.startswith(("TEMPORAL_", "DBOS_", "GITHUB_"))]:
        del os.environ[name]
    os.environ["HARVEST_VERIFY_CACHE"] = str(tmp_path_factory.mktemp("cache"))


@pytest.fixture(scope="session")
def postgres():
    with postgres_server() as server:
        yield server


@pytest.fixture(scope="session")
def temporal():
    with temporal_server() as server:
        yield server


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("project")

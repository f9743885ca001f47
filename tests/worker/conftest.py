import pytest

from tests.support.workers import dbos_shop, temporal_shop


@pytest.fixture(scope="session")
def on_dbos(tmp_path_factory):
    return dbos_shop(tmp_path_factory.mktemp("worker"))


@pytest.fixture(scope="session")
def on_temporal(tmp_path_factory, temporal):
    return temporal_shop(tmp_path_factory.mktemp("worker"), temporal)

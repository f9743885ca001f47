import gc

import pytest

from structure.cli import harvest_verify
from structure.common.console import run


@pytest.fixture
def diff(tmp_path, monkeypatch, capsysbinary):
    """Runs `harvest-verify diff old new` in this process. It gives the exit code, and the output or else the error."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("UPGRADE_CHECK_DEBUG", "1")

    def call(*flags, builds=("old", "new")):
        code = run(harvest_verify, "harvest-verify", ["diff", *builds, *flags])
        out, err = capsysbinary.readouterr()
        return code, (out or err).decode(errors="surrogateescape")

    yield call
    gc.enable()

"""Runs `python -m` in a fork of a process that has the imports behind it, since they are most of a small command.

The command still has a process, folder, environment, streams and exit code of its own, and starts its own workers.
"""

import gc
import multiprocessing
import os
import runpy
import sys
import tempfile
from pathlib import Path

PRELOADED = [
    __name__,
    "pytest",  # a fork imports the main module again
    "upgrade_check.cli",
    "upgrade_check.check",
    "upgrade_check.reports",
    "upgrade_check.engines.dbos.store",
    "upgrade_check.engines.temporal.store",
    "sqlalchemy.dialects.postgresql",
    "sqlalchemy.dialects.sqlite",
    "psycopg",
    "py_landlock",
    "pyseccomp",
    "detect_secrets.core.plugins.util",
    "structure.cli",
    "structure.syntax.holes",
]
_FORKS = multiprocessing.get_context("forkserver")
_FORKS.set_forkserver_preload(PRELOADED)


def _main(folder, module, arguments, environment, streams):
    gc.freeze()  # or a collection would copy every page of the imports
    for number, path in enumerate(streams, 1):
        os.dup2(os.open(path, os.O_WRONLY), number)
    os.chdir(folder)
    os.environ.clear()
    os.environ.update(environment)
    sys.path.insert(0, os.getcwd())
    sys.argv[1:] = arguments
    runpy.run_module(module, run_name="__main__", alter_sys=True)


def run(folder, module, arguments, environment, seconds):
    """The exit code, the output and the errors."""
    with tempfile.NamedTemporaryFile() as out, tempfile.NamedTemporaryFile() as err:
        streams = [out.name, err.name]
        process = _FORKS.Process(target=_main, args=(folder, module, arguments, environment, streams))
        process.start()
        try:
            process.join(seconds)
            assert process.exitcode is not None, f"{module} took more than {seconds} s"
        finally:
            process.kill()
        return process.exitcode, *(Path(each).read_text("utf-8") for each in streams)

"""A throwaway PostgreSQL server on loopback."""

import contextlib
import itertools
import os
import shutil
import subprocess
import tempfile
from pathlib import Path

import psycopg

from upgrade_check.engines.temporal.dev_server import free_port

PASSWORD = "hunter2-MARKER"


class Postgres:
    def __init__(self, folder):
        self.folder, self.port, self._numbers = folder, free_port(), itertools.count()

    def program(self, *arguments):
        user = "nobody" if os.geteuid() == 0 else None  # the server refuses to run as root
        if user:
            shutil.chown(self.folder, user)
        subprocess.run(arguments, cwd=self.folder, user=user, check=True, stdout=subprocess.DEVNULL)

    def start(self):
        options = f"-p {self.port} -h 127.0.0.1 -k '' -c fsync=off -c synchronous_commit=off -c max_connections=300"
        self.program("pg_ctl", "start", "--wait", "-D", "data", "-l", "log", "-o", options)

    def stop(self):
        if (self.folder / "data/postmaster.pid").exists():
            self.program("pg_ctl", "stop", "--wait", "-D", "data", "-m", "immediate")

    def url(self, database, user="postgres", password=PASSWORD):
        return f"postgresql://{user}:{password}@127.0.0.1:{self.port}/{database}"

    def new_database(self, copy_of=None):
        name = f"db{next(self._numbers)}"
        template = f" TEMPLATE {copy_of.rpartition('/')[2]}" if copy_of else ""
        execute(self.url("postgres"), f"CREATE DATABASE {name}{template}")
        return self.url(name)


def execute(url, statement):
    with psycopg.connect(url, autocommit=True) as connection:
        cursor = connection.execute(statement)
        return cursor.fetchall() if cursor.description else None


@contextlib.contextmanager
def postgres_server():
    assert shutil.which("initdb"), "PostgreSQL's programs are not on PATH. Use `python tests/run.py`."
    with tempfile.TemporaryDirectory() as folder:
        server = Postgres(Path(folder))
        (server.folder / "password").write_text(PASSWORD)
        (server.folder / "password").chmod(0o644)
        server.program("initdb", "data", "-U", "postgres", "-A", "md5", "--pwfile=password", "-E", "UTF8", "--no-sync")
        server.start()
        try:
            yield server
        finally:
            server.stop()

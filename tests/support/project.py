"""Two builds of an application in a scratch folder, real runs of the first, and the commands that a user types."""

import json
import os
import subprocess
import sys
import textwrap
from dataclasses import dataclass
from pathlib import Path

import psutil

from tests.support import forked

APPS = Path(__file__).with_name("apps")
SECONDS = 300
MARKER = "MARKER"  # in every payload and in the database's password
BY_MANIFESTS = ["--baseline-structure", "../v1.json", "--candidate-structure", "../v2.json", "--baseline-build", "v1"]
BY_SOURCE = ["--baseline-source", "../v1", "--baseline-build", "v1"]


@dataclass
class Result:
    code: int
    out: str
    err: str

    @property
    def json(self):
        assert self.out, self.err
        return json.loads(self.out)

    @property
    def runs(self):
        return {each["execution_id"]: each for each in self.json["runs"]}

    @property
    def verdicts(self):
        return {name: each["verdict"] for name, each in self.runs.items()}

    def is_refusal(self, words):
        assert self.code == 2, self
        assert words in self.out + self.err
        return True


def checked(code, out, err):
    """What must hold of every command, whatever it was given."""
    assert "Traceback (most" not in err and "Internal error" not in err, err
    leaks = [line for line in (out + err).splitlines() if MARKER in line]
    assert not leaks
    return Result(code, out, err)


def command(folder, module, *arguments, env=None, python=sys.executable, fresh=False):
    """`fresh` asks for a new interpreter."""
    arguments = list(map(str, arguments))
    fresh |= any(each.startswith(("PYTHON", "LC_", "LANG")) for each in env or ())
    if python == sys.executable and not fresh and (module == "structure" or not env):
        return checked(*forked.run(folder, module, arguments, os.environ | (env or {}), SECONDS))
    done = subprocess.run(
        [python, "-m", module, *arguments],
        cwd=folder,
        env=os.environ | (env or {}),
        capture_output=True,
        text=True,
        timeout=SECONDS,
    )
    return checked(done.returncode, done.stdout, done.stderr)


def processes_in(folder):
    """Those that still work in the folder after a moment's grace."""
    found = [each for each in psutil.process_iter(["cwd"]) if (each.info["cwd"] or "").startswith(str(folder))]
    return [each for each in psutil.wait_procs(found, timeout=5)[1] if each.status() != psutil.STATUS_ZOMBIE]


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(textwrap.dedent(text).lstrip("\n"), "utf-8")


def edited(text, *edits):
    for old, new in zip(edits[::2], edits[1::2], strict=True):
        assert old in text, f"the edit of {old!r} matches nothing"
        text = text.replace(old, new)
    return text


def git(folder, *arguments):
    identity = ["-c", "user.name=test", "-c", "user.email=test@example.invalid"]
    return subprocess.run(["git", *identity, *arguments], cwd=folder, check=True, capture_output=True, text=True).stdout


class Project:
    """`where` holds the flags that name its runs."""

    def __init__(self, root, engine, old, new=None):
        self.root, self.engine, self.old, self.new = root, engine, root / "v1", root / "v2"
        kit = {"kit.py": (APPS / f"{engine}_kit.py").read_text()}
        write(self.old, kit | old)
        write(self.new, kit | old | (new or {}))
        self.where = []

    def on_dbos(self, url=None, **config):
        self.url = url or f"sqlite:///{self.root / 'runs.sqlite'}"
        self.where, self._settings = ["--database-url", self.url], {"system_database_url": self.url, **config}
        return self

    def on_temporal(self, address, namespace):
        self.where = ["--temporal-address", address, "--namespace", namespace]
        self._settings = {"address": address, "namespace": namespace}
        return self

    def driver(self, script, *, build="v1", python=sys.executable, **settings):
        """A real worker of one build, in its folder or else the baseline's. It runs the script, and dies at rest."""
        given = self._settings | {"build": build, "script": textwrap.dedent(script)} | settings
        (file := self.root / f"driver-{len(list(self.root.glob('driver-*')))}.json").write_text(json.dumps(given))
        return subprocess.Popen(
            [python, APPS / f"{self.engine}_driver.py", file],
            cwd=self.root / build if build != "v1" and (self.root / build).exists() else self.old,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=file.with_suffix(".log").open("w"),
            text=True,
        )

    def drive(self, script, seconds=200, **settings):
        process = self.driver(script, **settings)
        try:
            out = process.communicate(timeout=seconds)[0]
        finally:
            process.kill()
        assert process.returncode == 0, process.args[-1].with_suffix(".log").read_text()[-1500:]
        return out

    def emit_manifests(self, *folders):
        """The baseline's is written by a new interpreter, so that the two have different hash seeds."""
        for folder in folders or (self.old, self.new):
            arguments = "--emit-structure", f"../{folder.name}.json"
            assert command(folder, "structure", *arguments, fresh=folder == self.old).code == 0

    def cli(self, *arguments, folder=None, **options):
        return command(folder or self.new, "upgrade_check", *arguments, **options)

    def check(self, *flags, app="app", **options):
        return self.cli("--app", app, *self.where, "--format", "json", *flags, **options)

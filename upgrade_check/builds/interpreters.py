"""The Python that a build runs in. It needs the application's packages, and none of ours."""

import json
import os
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

from structure.common.errors import InputError

OLDEST = (3, 11)
ASK = "import json, sys; print(json.dumps([sys.version_info[:2], [each for each in sys.path if each]]))"


@dataclass
class Interpreter:
    path: str
    version: tuple[int, ...]
    search_path: list[str]

    def for_a_baseline(self, given: str | None) -> "Interpreter":
        return interpreter(given, "--baseline-python") if given else self

    @property
    def minor_version(self) -> str:
        return _dotted(self.version)


def _dotted(version: tuple[int, ...]) -> str:
    return ".".join(map(str, version))


def interpreter(given: str | None, flag: str) -> Interpreter:
    if not given:
        return Interpreter(sys.executable, sys.version_info[:2], sys.path)
    path = os.path.abspath(given) if os.sep in given else given
    try:
        version, search_path = json.loads(
            subprocess.run([path, "-c", ASK], capture_output=True, check=True, timeout=60, cwd=os.sep).stdout
        )
    except (OSError, subprocess.SubprocessError, ValueError):
        raise InputError(f"{flag} does not run. Give the path of the Python in that build's environment.") from None
    if tuple(version) < OLDEST:
        raise InputError(f"{flag} is Python {_dotted(version)}. A replay needs {_dotted(OLDEST)} or later.")
    return Interpreter(path, tuple(version), search_path)


def likely_python() -> str | None:
    """That of an active or a nearby virtual environment, other than the one that we are in."""
    folders = (Path(each) for each in (os.environ.get("VIRTUAL_ENV"), ".venv") if each)
    others = (each for each in folders if each.resolve() != Path(sys.prefix).resolve())
    found = (folder / each for folder in others for each in ("bin/python", "Scripts/python.exe"))
    return next((each.as_posix() for each in found if each.exists()), None)

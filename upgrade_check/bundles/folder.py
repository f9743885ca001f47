"""Which files of a folder are taken for histories: all but those that plainly are something else."""

import os
from pathlib import Path

from structure.common.errors import InputError
from upgrade_check.bundles.format import MANIFEST_NAME

PROSE_AND_CODE = (".md", ".rst", ".txt", ".log", ".py", ".pyc", ".sh", ".toml", ".yml", ".yaml")
PROSE_NAMES = ("README", "LICENSE", "Makefile", "CODEOWNERS")


def _is_something_else(path: Path) -> bool:
    if path.suffix.lower() not in PROSE_AND_CODE and path.name not in PROSE_NAMES:
        return False
    with path.open("rb") as file:
        return b'"eventId"' not in file.read(4096).replace(b"\0", b"") or path.suffix not in (".txt", ".log")


def _refuse(error: OSError) -> None:
    raise InputError(f"Cannot read {error.filename}: {error.strerror}. Make it readable, or move it out of the folder.")


def files_in(folder: Path, apart: list[str]) -> tuple[list[str], list[str]]:
    """The histories, and what was passed over that someone might take for one."""
    histories, passed_over, seen = list[str](), list[str](), set[str]()
    for parent, folders, files in os.walk(folder, onerror=_refuse, followlinks=True):
        seen.add(os.path.realpath(parent))
        inside = Path(parent).relative_to(folder)
        folders[:] = [each for each in folders if (inside / each).as_posix() not in apart]
        hidden = [each for each in folders if each.startswith(".")]
        passed_over += [f"{(inside / each).as_posix()}/" for each in hidden if not each.startswith((".git", ".."))]
        folders[:] = [
            each for each in folders if each not in hidden and os.path.realpath(Path(parent, each)) not in seen
        ]
        for name in (each for each in files if each != MANIFEST_NAME):
            try:
                if not name.startswith("."):
                    group = passed_over if _is_something_else(Path(parent, name)) else histories
                    group.append((inside / name).as_posix())
                elif name.lower().endswith(".json") and not name.startswith("._"):
                    passed_over.append((inside / name).as_posix())
            except OSError as error:
                _refuse(error)
    return sorted(histories), passed_over

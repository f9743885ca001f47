"""Calls git."""

import os
import re
import subprocess
from pathlib import Path

from structure.common.errors import InputError

# Git sets these for a hook, and they would send a command in a submodule to the outer repository.
OF_A_HOOK = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR", "GIT_PREFIX")
SUBMODULE = "160000"  # its mode


def environment() -> dict[str, str]:
    return {name: value for name, value in os.environ.items() if name not in OF_A_HOOK}


def git(folder: Path, *arguments: str, stdin: str = "") -> bytes:
    try:
        return subprocess.run(
            ["git", *arguments], cwd=folder, input=stdin.encode(), capture_output=True, check=True, env=environment()
        ).stdout
    except FileNotFoundError:
        raise InputError("Reading a git ref needs git on PATH. Install git.") from None
    except subprocess.CalledProcessError as error:
        if b"safe.directory" in error.stderr:
            raise InputError(
                "git refuses this checkout, because another user owns it. If you trust it, run "
                "`git config --global --add safe.directory` with the path of the repository."
            ) from None
        raise InputError(
            "git cannot read that ref. Run inside the repository, check the spelling, and in CI fetch tags and history."
        ) from None


def resolve_ref(folder: Path, ref: str) -> str:
    """Git itself would take the first of a tag, a branch and a remote's branch that share a name."""
    name = re.split("[~^@]", ref)[0]
    spellings = [f"refs/{kind}/{name}" for kind in ("tags", "heads", "remotes")]
    listed = git(folder, "for-each-ref", "--format=%(refname)", *spellings).decode(errors="replace").split()
    found = {_commit_of(folder, each): each for each in listed if each in spellings}
    if len(found) > 1:
        raise InputError(f"{name} names several commits. Write {' or '.join(found.values())}.")
    return _commit_of(folder, ref)


def _commit_of(folder: Path, ref: str) -> str:
    return git(folder, "rev-parse", "--verify", "--end-of-options", f"{ref}^{{commit}}").decode().strip()


def is_ref(folder: Path, word: str) -> bool:
    try:
        return bool(_commit_of(folder, word))
    except InputError:
        return False


def is_earlier(folder: Path, ref: str, other: str) -> bool:
    """Whether the first is an ancestor of the second, as far as this clone shows."""
    first, second = (resolve_ref(folder, each) for each in (ref, other))
    return first != second and not git(folder, "rev-list", "--max-count=1", first, f"^{second}").strip()


def tracked(top: Path) -> dict[str, tuple[str, str]] | None:
    """The mode and object id of each path in the index. None where git cannot say."""
    try:
        entries = git(top, "ls-files", "--stage", "-z").split(b"\0")[:-1] if (top / ".git").exists() else None
    except InputError:
        return None
    parsed = (os.fsdecode(each).split(maxsplit=3) for each in entries or ())
    return None if entries is None else {path: (mode, identity) for mode, identity, _, path in parsed}

"""The files of one build: a folder, or a git ref read without touching the working tree."""

import os
import subprocess
from collections.abc import Iterable
from pathlib import Path, PurePosixPath

from structure.common.errors import InputError

NEVER_SOURCE = {"__pycache__", "node_modules", "site-packages"}


def is_under(path: str, folder: str) -> bool:
    return not folder or path == folder or path.startswith(folder + "/")


def _is_skipped(folder: str) -> bool:
    return folder in NEVER_SOURCE or folder.startswith(".") or folder.endswith(".egg-info")


class Folder:
    """Paths are relative to `base`, with forward slashes."""

    def __init__(self, base: Path) -> None:
        self.base = base
        self.paths = sorted(self._list())
        self.asked: dict[str, None] = {}  # every path that has been read

    def _list(self) -> Iterable[str]:
        for folder, folders, files in os.walk(self.base, followlinks=True):
            is_cycle = os.path.islink(folder) and any(parent.samefile(folder) for parent in Path(folder).parents)
            if folder != str(self.base) and (is_cycle or "pyvenv.cfg" in files or "conda-meta" in folders):
                folders.clear()
                continue
            folders[:] = [name for name in folders if not _is_skipped(name)]
            prefix = Path(folder).relative_to(self.base).as_posix()
            yield from (name if prefix == "." else f"{prefix}/{name}" for name in files)

    def read(self, paths: list[str]) -> list[bytes]:
        self.asked |= dict.fromkeys(paths)
        return self._contents(paths)

    def _contents(self, paths: list[str]) -> list[bytes]:
        return [self._read(path) for path in paths]

    def _read(self, path: str) -> bytes:
        try:
            with open(os.path.join(self.base, path), "rb") as file:
                return file.read()
        except FileNotFoundError:
            return b""  # a dangling link
        except OSError as error:
            raise InputError(f"Cannot read {path}: {error.strerror}. Fix its permissions.") from None


class GitRef(Folder):
    """What `base` held at a commit."""

    def __init__(self, base: Path, ref: str) -> None:
        self.commit = resolve_ref(base, ref)
        self._blobs: dict[str, str] = {}
        super().__init__(base)

    def _list(self) -> Iterable[str]:
        links = []
        for entry in git(self.base, "ls-tree", "-r", "-z", self.commit).split(b"\0")[:-1]:
            details, path = os.fsdecode(entry).split("\t", 1)
            mode, kind, blob = details.split()
            if kind == "blob" and not any(map(_is_skipped, path.split("/")[:-1])):
                self._blobs[path] = blob
                if mode == "120000":
                    links.append(path)
        for link, content in zip(links, self._contents(links), strict=True):
            target = Path(os.path.normpath(PurePosixPath(link).parent / os.fsdecode(content))).as_posix()
            del self._blobs[link]
            self._blobs |= {
                link + path.removeprefix(target): blob
                for path, blob in self._blobs.items()
                if path == target or path.startswith(target + "/")
            }
        return self._blobs

    def _contents(self, paths: list[str]) -> list[bytes]:
        output = git(self.base, "cat-file", "--batch", stdin="".join(f"{self._blobs[path]}\n" for path in paths))
        contents, at = [], 0
        for path in paths:
            start = output.index(b"\n", at) + 1
            size = output[at:start].split()[-1]
            if not size.isdigit():
                raise InputError(f"This clone lacks {path} at {self.commit[:10]}. Fetch the full history.")
            contents.append(output[start : start + int(size)])
            at = start + int(size) + 1
        return contents

    def export(self, target: Path) -> None:
        for path, content in zip(self.paths, self.read(self.paths), strict=True):
            (target / path).parent.mkdir(parents=True, exist_ok=True)
            (target / path).write_bytes(content)


def git(folder: Path, *arguments: str, stdin: str = "") -> bytes:
    try:
        return subprocess.run(
            ["git", *arguments], cwd=folder, input=stdin.encode(), capture_output=True, check=True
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
    return git(folder, "rev-parse", "--verify", "--end-of-options", f"{ref}^{{commit}}").decode().strip()

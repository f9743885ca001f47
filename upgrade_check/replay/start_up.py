"""Notes what the application loads, runs, opens and lists while it starts."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from types import CodeType, FrameType
from typing import Any

from upgrade_check.model.wiring import StartUp
from upgrade_check.replay.audit import listen
from upgrade_check.replay.first_party import FirstParty, stack

# These list every folder on the import path, to find modules and packages' metadata.
_SEARCHERS = ("importlib._bootstrap", "_frozen_importlib", "importlib.metadata", "importlib_metadata", "zipimport")


class StartUpWatch:
    def __init__(self, first_party: FirstParty, changed: frozenset[str]) -> None:
        self._first_party, self._changed = first_party, changed
        self._notes = StartUp()
        self._called: dict[int, CodeType] = {}
        self._own_files: set[str] = set()
        self._is_on = self._only_imports = False
        self.environment = dict(os.environ)  # as it was before the application could set any
        if changed:
            listen(("exec", "open", "sqlite3.connect", "os.listdir", "os.scandir"), self._audit)

    @contextmanager
    def watching(self, *, only_imports: bool = False) -> Iterator[None]:
        """With `only_imports`, what the caller itself reads does not count."""
        self._only_imports = only_imports
        stat = os.stat

        def noting_stat(path: Any, *arguments: Any, **keywords: Any) -> os.stat_result:
            self._audit("open", (path,))  # whether a file exists raises no audit event
            return stat(path, *arguments, **keywords)

        self._is_on, os.stat = bool(self._changed), noting_stat
        try:
            yield
        finally:
            self._is_on, os.stat = False, stat
            sys.settrace(None)

    def missed(self, module: str) -> None:
        if self._is_on:
            self._notes.missed.setdefault(module, set()).update(self._running())

    def _running(self) -> Iterator[str]:
        """Up to the module that is loading. Those that import it only wait."""
        for frame in stack(sys._getframe()):
            if file := self._first_party.relative(frame.f_code.co_filename):
                yield file
                if frame.f_code.co_name == "<module>":
                    return

    def _audit(self, event: str, arguments: tuple[Any, ...]) -> None:
        if not self._is_on:
            return
        path = getattr(arguments[0], "co_filename", None) if event == "exec" else arguments[0] or "."
        self._is_on = False  # finding the file's place looks at the disk too
        try:
            if isinstance(path, str | bytes | os.PathLike) and (file := self._first_party.relative(os.fsdecode(path))):
                self._own_files |= {os.fsdecode(path)} if event == "exec" else set()
                self._note(event, file)
        finally:
            self._is_on = True

    def _note(self, event: str, file: str) -> None:
        if event == "exec":
            self._notes.loaded.setdefault(file, set()).update(self._running())
            if file in self._changed:  # tracing slows every import, so it waits until it can matter
                sys.settrace(self._trace)
        elif self._only_imports and not any(self._running()):
            return
        elif not any(each.f_globals.get("__name__", "").startswith(_SEARCHERS) for each in self._library_frames()):
            notes = self._notes.listed if event.startswith("os.") else self._notes.opened
            notes.setdefault(file, set()).update(self._running())

    def _library_frames(self) -> Iterator[FrameType]:
        """Those since the last that ran a module, or any of the application's code."""
        for frame in stack(sys._getframe()):
            if frame.f_code.co_name == "<module>" or self._first_party.relative(frame.f_code.co_filename):
                return
            yield frame

    def _trace(self, frame: FrameType, *_: object) -> None:
        if frame.f_globals.get("__file__") in self._own_files:  # asked first, as `f_code` and `id` call the audit hooks
            self._called[id(frame.f_code)] = frame.f_code

    @property
    def loaded(self) -> set[str]:
        return set(self._notes.loaded)

    @property
    def opened(self) -> set[str]:
        return set(self._notes.opened)

    def notes(self) -> StartUp:
        self._notes.ran = {
            (file, code.co_qualname.partition(".<locals>")[0])
            for code in list(self._called.values())
            if (file := self._first_party.relative(code.co_filename))
        }
        return self._notes

"""Notes what the application loads, runs, opens and lists while it starts."""

import asyncio
import inspect
import os
import sys
import threading
from collections.abc import Iterable, Iterator
from concurrent.futures import thread as executors
from contextlib import contextmanager
from importlib.machinery import ExtensionFileLoader
from types import CodeType, FrameType
from typing import Any

from structure.effects import package_of
from structure.effects.libraries import WITHOUT_FILES
from upgrade_check.model.wiring import StartUp
from upgrade_check.replay.audit import listen
from upgrade_check.replay.first_party import FirstParty, stack
from upgrade_check.replay.frames import await_chain
from upgrade_check.replay.library_state import of_the_interpreter
from upgrade_check.replay.lines import START_UP, monitor, stop_monitoring

# These list every folder on the import path, to find modules and packages' metadata.
_SEARCHERS = ("importlib._bootstrap", "_frozen_importlib", "importlib.metadata", "importlib_metadata", "zipimport")
MOST_WALKS = 20  # a loop that is written in C has a coroutine at the bottom of its stack every time
SUSPENDS = inspect.CO_COROUTINE | inspect.CO_GENERATOR | inspect.CO_ASYNC_GENERATOR


def _stacks_of_threads() -> list[list[FrameType]]:
    """A coroutine that pauses during the walk loses its callers, its event loop among them, so that is walked again."""
    for _ in range(MOST_WALKS):
        stacks = [list(stack(each)) for each in sys._current_frames().values()]
        if not any(each[-1].f_code.co_flags & SUSPENDS for each in stacks):
            break
    return stacks


def _every_stack() -> Iterator[list[FrameType]]:
    """Of each thread and each task, innermost first."""
    for frames in _stacks_of_threads():
        yield frames
        running = (each for each in frames if each.f_code is asyncio.BaseEventLoop.run_forever.__code__)
        tasks = (task for each in running for task in asyncio.all_tasks(each.f_locals["self"]))
        yield from (await_chain(each.get_coro())[0][::-1] for each in tasks)


class StartUpWatch:
    def __init__(self, first_party: FirstParty, changed: frozenset[str]) -> None:
        self._first_party, self._changed = first_party, changed
        self._notes = StartUp()
        self._called: dict[int, CodeType] = {}
        self._own_files: set[str] = set()
        self._changed_files: set[str] = set()
        self._lines_run: set[tuple[str, int]] = set()
        self._unanswered: dict[CodeType, set[int]] = {}  # with the lines that asked
        self._is_on = self._only_imports = self._is_monitored = False
        self._busy = threading.local()
        # As they were before the application could set any.
        self.environment, self.interpreter = dict(os.environ), of_the_interpreter()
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
            self._is_on, self._is_monitored, os.stat = False, False, stat
            stop_monitoring(START_UP)
            sys.settrace(None)
            threading.settrace(None)

    def unanswered(self) -> None:
        """The running code asked the world something, and may go another way than it would in production."""
        if not self._is_on:
            return
        frames = list(stack(sys._getframe()))
        own = self._up_to_a_module(frames)
        is_delegated = asyncio._get_running_loop() or any(each.f_code is executors._worker.__code__ for each in frames)
        if is_delegated:  # whoever awaits this task or thread is on no stack of its own
            own += [frame for each in _every_stack() for frame in self._up_to_a_module(each)]
        for frame in own:
            self._unanswered.setdefault(frame.f_code, set()).add(frame.f_lineno)

    def _up_to_a_module(self, frames: Iterable[FrameType]) -> list[FrameType]:
        """The application's, since those that import a module only wait."""
        own = []
        for frame in frames:
            own += [frame] * bool(self._first_party.relative(frame.f_code.co_filename))
            if frame.f_code.co_name == "<module>":
                break
        return own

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
        if not self._is_on or getattr(self._busy, "is_noting", False):
            return
        path = getattr(arguments[0], "co_filename", None) if event == "exec" else arguments[0] or "."
        self._busy.is_noting = True  # finding the file's place looks at the disk too
        try:
            if isinstance(path, str | bytes | os.PathLike) and (file := self._first_party.relative(os.fsdecode(path))):
                if event == "exec":
                    self._own_files.add(os.fsdecode(path))
                    self._changed_files |= {os.fsdecode(path)} if file in self._changed else set()
                self._note(event, file)
        finally:
            self._busy.is_noting = False

    def _note(self, event: str, file: str) -> None:
        if event == "exec":
            self._notes.loaded.setdefault(file, set()).update(self._running())
            if file in self._changed:  # it slows every import, so it waits until it can matter
                self._follow_what_runs()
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

    def _follow_what_runs(self) -> None:
        self._is_monitored = self._is_monitored or monitor(START_UP, self._on_call, self._on_line)
        if not self._is_monitored:
            sys.settrace(self._trace)
            threading.settrace(self._trace)

    def _on_call(self, code: CodeType) -> bool:
        if code.co_filename in self._own_files:
            self._called[id(code)] = code
        return code.co_filename in self._changed_files

    def _on_line(self, code: CodeType, line: int) -> None:
        self._lines_run.add((code.co_filename, line))

    def _trace(self, frame: FrameType, *_: object) -> Any:
        if not self._is_on:
            sys.settrace(None)  # on a thread that start-up left running
        elif (path := frame.f_globals.get("__file__")) in self._own_files:  # `f_code` and `id` call the audit hooks
            self._called[id(frame.f_code)] = frame.f_code
            return self._trace_lines if path in self._changed_files else None
        return None

    def _trace_lines(self, frame: FrameType, *_: object) -> Any:
        self._lines_run.add((frame.f_globals.get("__file__", ""), frame.f_lineno))
        return self._trace_lines

    @property
    def loaded(self) -> set[str]:
        return set(self._notes.loaded)

    @property
    def opened(self) -> set[str]:
        return set(self._notes.opened)

    def notes(self) -> StartUp:
        loaders = ((name, getattr(each, "__dict__", {}).get("__loader__")) for name, each in list(sys.modules.items()))
        in_c = {package_of(name) for name, each in loaders if isinstance(each, ExtensionFileLoader)}
        self._notes.in_c = in_c - sys.stdlib_module_names - WITHOUT_FILES | {"ctypes", "dbm", "shelve"}
        self._notes.ran = {
            (file, code.co_qualname.partition(".<locals>")[0])
            for code in list(self._called.values())
            if (file := self._first_party.relative(code.co_filename))
        }
        for code, asking in list(self._unanswered.items()):
            file, lines = str(self._first_party.relative(code.co_filename)), {line or 0 for *_, line in code.co_lines()}
            skipped = {line for line in lines if (code.co_filename, line) not in self._lines_run}
            self._notes.unanswered.add((file, code.co_qualname.partition(".<locals>")[0].removeprefix("<module>")))
            self._notes.skipped_lines.setdefault(file, set()).update(skipped, asking)
        return self._notes

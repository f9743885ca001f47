"""Notes which of the application's lines a replay runs, in the order in which each first does."""

import sys
from collections.abc import Callable
from types import CodeType, FrameType
from typing import Any

from upgrade_check.model.observation import Line

REPLAYS, START_UP = 4, 3  # the ids of `sys.monitoring` that Python reserves for no debugger, profiler or coverage tool


def monitor(tool: int, on_call: Callable[[CodeType], object], on_line: Callable[[CodeType, int], None]) -> bool:
    """Tells once of each function that runs in any thread, and of each of its lines if `on_call` says yes.

    False on Python 3.11, which has to trace. To follow every line takes seconds in a library's large table.
    """
    if sys.version_info >= (3, 12):
        monitoring, events = sys.monitoring, sys.monitoring.events

        def called(code: CodeType, _: int) -> object:
            if on_call(code):
                monitoring.set_local_events(tool, code, events.LINE)
            return monitoring.DISABLE

        def reached(code: CodeType, line: int) -> object:
            on_line(code, line)
            return monitoring.DISABLE

        if monitoring.get_tool(tool) is None:
            monitoring.use_tool_id(tool, "upgrade-check")
        for event, callback in ((events.PY_START, called), (events.PY_RESUME, called), (events.LINE, reached)):
            monitoring.register_callback(tool, event, callback)
        monitoring.set_events(tool, events.PY_START | events.PY_RESUME)
        monitoring.restart_events()
    return sys.version_info >= (3, 12)


def stop_monitoring(tool: int) -> None:
    if sys.version_info >= (3, 12) and sys.monitoring.get_tool(tool):
        sys.monitoring.set_events(tool, 0)
        sys.monitoring.register_callback(tool, sys.monitoring.events.LINE, lambda *_: sys.monitoring.DISABLE)


class Lines:
    def __init__(self) -> None:
        self.seen: dict[Line, int] = {}
        self._codes, self._texts = set[CodeType](), set[object]()
        self._file_of: Callable[[str], str | None] | None = None

    def start(self, file_of: Callable[[str], str | None]) -> None:
        self._file_of = file_of
        monitor(REPLAYS, lambda code: file_of(code.co_filename), self._note)

    def stop(self) -> dict[Line, int]:
        stop_monitoring(REPLAYS)
        seen, self.seen, self._file_of = self.seen, {}, None
        self._codes, self._texts = set(), set()
        return seen

    def follow_this_thread(self) -> None:
        """Python 3.11 has no `sys.monitoring`, and traces each thread apart."""
        if sys.version_info < (3, 12):
            sys.settrace(self._trace if self._file_of else None)

    def spell(self, text: str) -> bool:
        """Whether a function that has run holds it as a constant."""
        return text in self._texts

    def _note(self, code: CodeType, line: int) -> None:
        if (file := self._file_of and self._file_of(code.co_filename)) and (file, line) not in self.seen:
            self.seen[file, line] = len(self.seen)
            if code not in self._codes and code.co_name != "<module>":
                self._codes.add(code)
                self._texts.update(code.co_consts, *(each for each in code.co_consts if type(each) is tuple))

    def _trace(self, frame: FrameType, event: str, _: object) -> Any:
        path = frame.f_globals.get("__file__")  # since reading `f_code` calls the audit hooks
        file = self._file_of and type(path) is str and self._file_of(path)
        if file and event == "line" and (file, frame.f_lineno) not in self.seen:
            self._note(frame.f_code, frame.f_lineno)
        return self._trace if file else None


LINES = Lines()

"""Notes which of the application's lines a replay runs, in the order in which each first does."""

import sys
from collections.abc import Callable
from types import CodeType, FrameType
from typing import Any

from upgrade_check.model.observation import Line

TOOL = 4  # an id of `sys.monitoring` that Python reserves for no debugger, profiler or coverage tool


class Lines:
    def __init__(self) -> None:
        self.seen: dict[Line, int] = {}
        self._codes, self._texts = set[CodeType](), set[object]()
        self._file_of: Callable[[str], str | None] | None = None

    def start(self, file_of: Callable[[str], str | None]) -> None:
        self._file_of = file_of
        if sys.version_info >= (3, 12):
            sys.monitoring.use_tool_id(TOOL, "upgrade-check")
            sys.monitoring.register_callback(TOOL, sys.monitoring.events.LINE, self._on_line)
            sys.monitoring.set_events(TOOL, sys.monitoring.events.LINE)
            sys.monitoring.restart_events()

    def stop(self) -> dict[Line, int]:
        if sys.version_info >= (3, 12) and self._file_of:
            sys.monitoring.set_events(TOOL, 0)
            sys.monitoring.free_tool_id(TOOL)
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

    def _on_line(self, code: CodeType, line: int) -> object:
        self._note(code, line)
        return vars(sys)["monitoring"].DISABLE

    def _trace(self, frame: FrameType, event: str, _: object) -> Any:
        path = frame.f_globals.get("__file__")  # since reading `f_code` calls the audit hooks
        file = self._file_of and type(path) is str and self._file_of(path)
        if file and event == "line" and (file, frame.f_lineno) not in self.seen:
            self._note(frame.f_code, frame.f_lineno)
        return self._trace if file else None


LINES = Lines()

"""Answers one run's commands from its rows, and notes where the code departs from them."""

import dis
from collections.abc import Callable, Sequence
from types import FrameType
from typing import Any, NoReturn

from upgrade_check.engines.dbos.history import FINISHED, IN_FLIGHT, NO_TOPIC, Child, Message, Record, Row, command_kind
from upgrade_check.engines.dbos.scheduler import Scheduler
from upgrade_check.model.observation import Emitted, Observation, Position, Problem, Recorded, position_in
from upgrade_check.model.run import Run
from upgrade_check.replay.arguments import Given, Parts
from upgrade_check.replay.heap import Described, EngineView
from upgrade_check.replay.lines import LINES
from upgrade_check.replay.session import Session

TIMED_WAITS = ("DBOS.recv", "DBOS.getEvent")  # each writes its deadline as a sleep, at the next id
Arguments = Callable[[], Any]


class Playback:
    def __init__(self, session: Session, run: Run, view: EngineView, is_engine_call: Callable[[Any], bool]) -> None:
        self._session, self._run, self._view = session, run, view
        self.record: Record = run.record
        self.rows = {row[0]: Row._make(row) for row in self.record["rows"]}
        self.messages = [Message._make(each) for each in self.record["messages"] if not run.finished]
        self.children = {name: Child._make(each) for name, each in self.record["children"].items()}
        self.observation = Observation(
            history_length=len(self.rows), recorded_ending={"SUCCESS": "completed", "ERROR": "failed"}.get(run.state)
        )
        self.scheduler = Scheduler(is_engine_call, lambda: bool(self._unused))
        self.wants_frontier, self.is_rehearsed = session.wants_frontier(run), run.is_rehearsed
        self.pending: list[Described] = []
        self.step_calls: dict[int, Any] = {}
        self.context: Any = None
        self.result: Any = None
        self.failure: BaseException | None = None
        self._unused = set(self.rows)
        self._deadlines: set[int] = set()
        self._sleeping: set[int] = set()
        self._took_fresh_event = run.state in ("ENQUEUED", "DELAYED") and not self.rows

    def look_up(self, function_id: int, name: str, arguments: Arguments) -> Row | None:
        """None beyond the end of the history."""
        row = self.rows.get(function_id)
        if row and row.function_name != name:
            detail = f"the history has {row.function_name} where the code issues {name}"
            self.depart(function_id, detail, row.function_name, name)
        self.emit(name, row, arguments)
        if name in TIMED_WAITS and self.is_sleep(function_id + 1):
            self.consume(function_id + 1)
            self._deadlines.add(function_id + 1)
        return row

    def is_sleep(self, function_id: int) -> bool:
        return function_id in self.rows and self.rows[function_id].function_name == "DBOS.sleep"

    def note_inputs(self, inputs: Sequence[Any]) -> None:
        if self.wants_frontier:
            self.observation.input_facts = self._session.input_facts(inputs)

    def consume(self, function_id: int) -> None:
        self._unused.discard(function_id)

    def emit(self, name: str, row: Row | None, arguments: Arguments) -> None:
        digest = self._session.heap(self._view).digest(arguments()) if self.wants_frontier else None
        kind = command_kind(name, starts_child=bool(row and row.child_workflow_id))
        command = Emitted(kind, name, row and row.function_id, digest)
        self.observation.emitted.append(self.rehearsed(command, _given(arguments())) if self.is_rehearsed else command)
        if row:
            self._unused.discard(row.function_id)

    def rehearsed(self, command: Emitted, given: list[Given]) -> Emitted:
        return command._replace(lines_before=len(LINES.seen), parts=Parts(self._session, self._view, given).parts)

    def take_message(self, topic: str | None) -> Message | None:
        found = next((each for each in self.messages if each.topic == (NO_TOPIC if topic is None else topic)), None)
        if found:
            self.messages.remove(found)
            self._take("a message", "DBOS.recv")
        return found

    def took_result(self, function_id: int) -> None:
        if self._run.finished:
            self.wait(function_id, "DBOS.getResult", lambda: None)
        self._take("a result", "DBOS.getResult")

    def _take(self, what: str, command: str) -> None:
        self._took_fresh_event = True
        self.observation.ready = self.observation.ready or (what, command, self._session.first_party.current_position())

    def sleep_until(self, function_id: int, wake_time: float) -> None:
        if wake_time > self.record["read_at"]:
            self._sleeping.add(function_id)
            self.wait(function_id, "DBOS.sleep", lambda: None)
        elif function_id == max(self.rows):
            self._took_fresh_event = True

    def wait(self, function_id: int | None, name: str, arguments: Arguments) -> NoReturn:
        self.observation.waiting_for.append(name)
        if position := self._session.first_party.current_position():
            self.observation.stands.append(position)
        if self.wants_frontier:
            self.pending.append(Described(name, [function_id, arguments()]))
        self.scheduler.stop()

    def depart(self, function_id: int | None, detail: str, *commands: str) -> NoReturn:
        self.abort(self._departure(function_id, detail, self._session.first_party.current_position(), commands))

    def _departure(self, index: int | None, detail: str, at: Position | None, commands: tuple[str, ...]) -> Problem:
        row = None if index is None else self.rows.get(index)
        marker = row.function_name if row and command_kind(row.function_name, starts_child=False) == "patch" else None
        return Problem("nondeterminism", detail, index, at, commands=commands, skipped_marker=marker)

    def abort(self, problem: Problem) -> NoReturn:
        self.observation.problems.append(problem)
        self.observation.is_cut_short = True
        self.scheduler.stop(whole_run=True)

    def block(self, what: str) -> NoReturn:
        self.abort(self._session.blocked(what))

    def end(self, failure: BaseException | None) -> None:
        if not self.observation.ending:
            self.observation.ending, self.failure = "failed" if failure else "completed", failure

    def conclude(self) -> Observation:
        observation, last = self.observation, max(self.rows.keys() - self._deadlines, default=0)
        observation.recorded = [
            Recorded(
                command_kind(row.function_name, starts_child=bool(row.child_workflow_id)),
                row.function_name,
                index,
                index not in self._sleeping,
                index < last or bool(self._deadlines and index + 1 < max(self._deadlines)),
            )
            for index, row in self.rows.items()
            if index not in self._deadlines
        ]
        observation.recorded_position = position_in(
            [each for each in observation.recorded if each.kind != "sleep"], self._recorded_wait()
        )
        observation.open_children = {
            name: each.name for name, each in self.children.items() if each.status in IN_FLIGHT
        }
        observation.pending_topics = [
            self._session.fingerprint("" if each.topic == NO_TOPIC else each.topic) for each in self.messages
        ]
        if self.scheduler.lost_control and not observation.problems:
            detail = "the workflow issues commands from a thread of its own (ERR_REPLAY_UNRECORDED)"
            observation.problems.append(Problem("effect-blocked", detail))
            observation.is_cut_short = True
        if not observation.is_cut_short:
            observation.problems += self._judge()
        return observation

    def _recorded_wait(self) -> str | None:
        """Only a sleep is recorded as it begins. So is the deadline of a timed wait, whose own id stays free."""
        last = max(self.rows, default=0)
        if not self.is_sleep(last):
            return None
        if last > 1 and last - 1 not in self.rows:
            return "a wait for a message or event"
        return None if last - 1 in self.rows and self.rows[last - 1].function_name in TIMED_WAITS else "DBOS.sleep"

    def _judge(self) -> list[Problem]:
        failed_before = self._run.state in FINISHED and self.record["status"]["error"] is not None
        if self.failure and (self._unused or not (failed_before or self._is_business_failure(self.failure))):
            is_fan_out = failed_before and bool(self.scheduler.loops) and self._is_recorded_error(self.failure)
            return [] if is_fan_out else [self._session.lack_of_start_up(self.failure) or self._failure(self.failure)]
        if self._unused:
            row, awaited = self.rows[min(self._unused)], self.observation.waiting_for[:1]
            is_a_last_sleep = self.is_sleep(row.function_id) and row.function_id == max(self.rows)
            has = "shows the run waiting" if is_a_last_sleep else f"has {row.function_name}"
            instead = f"waits for {awaited[0]}" if awaited and not self.observation.ending else "ends"
            detail, position = f"the history {has} where the code {instead}", next(iter(self.observation.stands), None)
            return [self._departure(row.function_id, detail, position, (row.function_name, *awaited))]
        if not self.observation.ending and not self.scheduler.stops:
            detail = "the workflow waits for something that is no command, and never goes on"
            return [Problem("replay-timed-out", detail)]
        return []

    def _is_recorded_error(self, error: BaseException) -> bool:
        """A recorded error is raised by the engine, from the function that read it."""
        frame = _frame_that_raises(error)
        has_failed_child = any(each.status != "SUCCESS" for each in self.children.values())
        has_an_error = has_failed_child or any(row.error for row in self.rows.values())
        return frame is not None and self._view.owns(frame) and has_an_error

    def _is_business_failure(self, error: BaseException) -> bool:
        """A step's recorded error let through, or the workflow's own `raise` on an event that no worker has seen."""
        return self._is_recorded_error(error) or (self._took_fresh_event and self._is_deliberate(error))

    def _is_deliberate(self, error: BaseException) -> bool:
        frame = _frame_that_raises(error)
        is_own = frame is not None and self._session.first_party.relative(frame.f_code.co_filename) is not None
        return is_own and isinstance(error, Exception) and not isinstance(error, AssertionError)

    def _failure(self, error: BaseException) -> Problem:
        position = self._session.first_party.raised_at(error)
        # A worker may have died just before recording this very failure.
        is_plausible = not self._unused and not self._run.finished and self._is_deliberate(error)
        return Problem(
            "replay-failed",
            f"the code raises {type(error).__name__}" + (f" in {position.function}" if position else ""),
            min(self._unused, default=None),
            position,
            ("workflow", "") if is_plausible else None,
        )


def _given(arguments: Any) -> list[Given]:
    if type(arguments) is not Described:
        return [Given("", arguments)]
    if isinstance(arguments.parts, dict):  # of one of DBOS's own calls
        return [Given(*each) for each in arguments.parts.items() if each[0] != "self"]
    return [Given(*each) for each in arguments.parts]


def _frame_that_raises(error: BaseException) -> FrameType | None:
    """None unless the error comes of a `raise` statement."""
    last = error.__traceback__
    while last and last.tb_next:
        last = last.tb_next
    is_raise = last and dis.opname[last.tb_frame.f_code.co_code[last.tb_lasti]] == "RAISE_VARARGS"
    return last.tb_frame if last and is_raise else None

"""One start of a command: it runs on the main thread, and another thread says how that went."""

import asyncio
import gc
import os
import sys
import threading
from collections.abc import Callable
from typing import NoReturn

from upgrade_check.model.app import Command
from upgrade_check.replay.confinement.guard import GUARD
from upgrade_check.replay.confinement.stand_in import stand_in
from upgrade_check.replay.failures import LoadFailure, place_of, raised
from upgrade_check.replay.first_party import stack
from upgrade_check.replay.launch.program import run_program
from upgrade_check.replay.launch.rest import Rest
from upgrade_check.replay.launch.servers import keep_in_sight
from upgrade_check.replay.launch.waits import Waits
from upgrade_check.replay.session import Session

MEND = "Run it by hand, with these variables, to see why"
GIVE_THE_WORKER = "Give --worker the command that starts a worker in that very process"


def _error_in_a_task() -> BaseException | None:
    """That nobody awaits."""
    tasks = (each for each in gc.get_objects() if type(each) is asyncio.Task and each.done() and not each.cancelled())
    return next((error for each in tasks if isinstance(error := each.exception(), Exception)), None)


class Start:
    def __init__(self, session: Session, command: Command, count_workers: Callable[[], int]) -> None:
        self._session, self._command, self._count_workers = session, command, count_workers
        self._waits, self._process = Waits(), os.getpid()
        self._failure: BaseException | None = None
        self._ending: str | None = None  # how it stopped by itself
        self._has_failed = False
        self._waits.install()
        keep_in_sight(session.note_error)
        stand_in(os, "_exit", self._exit)
        threading.excepthook = lambda failure: session.note_error(failure.exc_value)

    def run(self) -> NoReturn:
        """On the main thread. Threads that the program leaves behind go on, as they would in production."""
        try:
            run_program(self._command, self._session.first_party)
            self._ending = "returns"
        except SystemExit as stop:
            self._session.note_error(stop.__context__)
            self._note_the_exit(stop.code, place_of(stop, self._session.first_party))
        except BaseException as error:
            self._failure, self._has_failed = error, True
        if os.getpid() != self._process:
            os._exit(0)
        self._waits.for_ever()

    def _note_the_exit(self, code: object, place: str) -> None:
        status = f" with status {code}" if isinstance(code, int) else ""
        self._ending, self._has_failed = f"exits{status}{place}", bool(code)

    def _exit(self, exit_: Callable[[int], NoReturn], code: int) -> NoReturn:
        if os.getpid() != self._process or (self._waits.is_over and not GUARD.is_on_a_bystander()):
            exit_(code)
        self._note_the_exit(code, self._place(threading.get_ident()))
        self._waits.for_ever()

    def _place(self, thread: int | None) -> str:
        position = self._session.first_party.standing_at(stack(sys._current_frames().get(thread or 0)))
        return f" at {position.place}" if position else ""

    def finish(self, ours: set[int | None]) -> None:
        """Returns once a worker would wait for work. `ours` are the threads that are not the program's."""
        session, seconds = self._session, self._session.setup.start_up_seconds
        is_at_rest = Rest(self._waits, self._count_workers, ours).wait(seconds, lambda: self._has_failed)
        place = self._place(threading.main_thread().ident)
        self._waits.finish()
        if self._failure:
            raise self._failure
        if self._has_failed or not (is_at_rest and self._count_workers()):
            session.note_error(_error_in_a_task())
        earlier = session.last_error and f", after it {raised(session.last_error, session.first_party)}"
        if self._has_failed:
            raise LoadFailure(f"it {self._ending}{earlier or ''}. {MEND}")
        if not is_at_rest:
            raise LoadFailure(
                f"it was still starting{place} after {seconds:g} s{earlier or ''}. If it is only slow, raise --timeout"
            )
        if not self._count_workers():
            fix = MEND if earlier else GIVE_THE_WORKER
            raise LoadFailure(f"it {self._ending or f'waits{place}'} with no worker{earlier or ''}. {fix}")
        session.start_up_context = session.start_up_context or self._waits.main_context or session.start_up_context
        session.has_returned = self._ending is not None

"""One worker process, seen from the check: started on demand, watched, and replaced when it dies."""

import contextlib
import os
import shutil
import signal
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import psutil

from structure.common.errors import InputError
from upgrade_check.model.app import Command, Loaded, Refusal, WorkerSetup
from upgrade_check.model.confinement import Refused
from upgrade_check.model.observation import Observation, Problem
from upgrade_check.model.run import Run
from upgrade_check.model.wiring import Survey, Surveyed
from upgrade_check.pool import kernel
from upgrade_check.replay import wire

IMPORT_DEADLINE = 300
RECYCLE_AFTER_GROWTH = 120 * 2**20
OF_DECODING = ("history-undecodable", "payload-offloaded", "payload-schema-violation")

# Loads just our two packages, since a baseline's Python must not see the candidate's other dependencies.
BOOTSTRAP = """
import importlib.util, sys
spec = importlib.util.spec_from_file_location("upgrade_check", f"{sys.argv[1]}/upgrade_check/__init__.py")
sys.modules[spec.name] = importlib.util.module_from_spec(spec)
spec.loader.exec_module(sys.modules[spec.name])
with sys.modules[spec.name].own_analyser(then_forget=True):
    from upgrade_check.worker import main
main()
"""


@dataclass
class Launch:
    name: str  # for messages: "the candidate", "the baseline"
    setup: WorkerSetup
    deadline: float
    memory_limit: int
    python: str = sys.executable
    environment: dict[str, str] = field(default_factory=dict)
    hint: str = ""  # for when a module is missing


class WorkerProcess:
    def __init__(self, launch: Launch, command: Command | None) -> None:
        self._launch, self._command = launch, command
        self._name = f"{launch.name} ({command.label})" if command else launch.name
        self._scratch = ""
        self._refused_by_the_kernel: list[Refused] = []
        self._refused: list[Refused] = []  # while it worked on its last answer
        self._was_killed = False
        self._process: subprocess.Popen[bytes] | None = None
        self._loaded: Loaded | None = None
        self._due: float | None = None
        self._stopped_for: str | None = None
        self._size = self._size_at_start = 0
        self._lock = threading.RLock()
        self._is_closed = self._has_replayed = self._notes_hidden_state = False
        self._allowed = self.seconds_to_start = 0.0

    def start(self) -> None:
        launch, app = self._launch, self._launch.setup.app
        with self._lock:
            if self._is_closed:
                raise KeyboardInterrupt
            if self._process:
                return
            self._scratch = os.path.realpath(tempfile.mkdtemp(prefix="upgrade-check-"))
            confinement = replace(
                launch.setup.confinement,
                scratch=self._scratch,
                kernel_guards_files=kernel.guards_files(),
                kernel_guards_network=kernel.guards_network(),
            )
            self._refused_by_the_kernel = []
            try:
                self._process = kernel.start_confined(self._open, confinement, self._refused_by_the_kernel)
            except OSError as error:
                self.stop()
                raise InputError(
                    f"Cannot start Python for {self._name}: {error.strerror}. Check --python and --baseline-python."
                ) from None
            self._loaded = self._stopped_for = None
            self._size = self._size_at_start = 0
            self._has_replayed, self._notes_hidden_state = False, bool(launch.setup.watched)
        own = replace(app, commands=(self._command,) if self._command else ())
        self._send(replace(launch.setup, app=own, confinement=confinement, is_the_only_command=len(app.commands) == 1))

    def follow_the_setup(self) -> None:
        """More frontiers are wanted. A process that was to take none has not compiled the application for that."""
        if self._process and self._notes_hidden_state:
            self._send(self._launch.setup.watched)
        else:
            self.stop()

    def _open(self) -> subprocess.Popen[bytes]:
        launch, flags = self._launch, self._command.python_flags if self._command else ()
        # With one hash seed, sets iterate alike under both builds.
        ours = {"PYTHONHASHSEED": "0", "UPGRADE_CHECK": "1", "TMPDIR": self._scratch}
        return subprocess.Popen(
            [launch.python, *flags, "-B", "-P", "-c", BOOTSTRAP, str(Path(__file__).parents[2])],
            cwd=launch.setup.root,
            env=os.environ | launch.environment | ours,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            start_new_session=True,
            stderr=None if os.environ.get("UPGRADE_CHECK_DEBUG") else subprocess.DEVNULL,
        )

    def loaded(self) -> Loaded:
        for is_the_last_try in (False, True):
            self.start()
            if not self._loaded and (answer := self._receive(IMPORT_DEADLINE + self._launch.setup.start_up_seconds)):
                self._loaded, self.seconds_to_start = answer
            if self._loaded:
                return self._loaded
            if is_the_last_try or self._stopped_for or not self._was_killed:
                break
        how = self._stopped_for or ("was killed, twice," if self._was_killed else "ended")
        fix = (
            "Make sure that it has the memory, and that it starts by hand"
            if self._command or self._was_killed
            else "It needs Python 3.11 or later, and an import that neither exits nor starts serving"
        )
        doing = "it started" if self._command else "importing it"
        raise InputError(f"Cannot load {self._name}: the process {how} while {doing}. {fix}.")

    @property
    def is_replaying(self) -> bool:
        return bool(self._loaded and self._due)

    def replay(self, runs: list[Run]) -> Iterator[Observation]:
        done, is_retry = 0, False
        while done < len(runs):
            if self._size - self._size_at_start > RECYCLE_AFTER_GROWTH:
                self.stop()
            self.loaded()
            self._send(runs[done:])
            self._has_replayed = True
            while done < len(runs) and self._process:
                answer = self._receive(self._launch.deadline)
                if answer is None and not self._stopped_for and not is_retry:
                    is_retry = True  # the machine may have killed it, or an earlier run's leftovers
                    break
                observation, can_go_on = answer or (self._cut_short(), False)
                if self._refused and any(each.kind in OF_DECODING for each in observation.problems):
                    raise InputError(
                        f"Cannot use {self._name}: it could not decode a run. {self._refused[0].advice()}."
                    )
                done, is_retry = done + 1, False
                if not can_go_on:
                    self.stop()
                yield observation

    def survey(self, request: Survey) -> Surveyed | None:
        """Of the application as it started. None if the process did not get through it."""
        if self._has_replayed:
            self.stop()
        self.loaded()
        self._send(request)
        surveyed, can_go_on = self._receive(IMPORT_DEADLINE) or (None, False)
        if not can_go_on:
            self.stop()
        return surveyed

    def _cut_short(self) -> Observation:
        problem = (
            Problem("replay-timed-out", f"the replay {self._stopped_for}")
            if self._stopped_for
            else Problem("replay-failed", "the process ended, twice, while it replayed this run")
        )
        return Observation(problems=[problem], is_cut_short=True)

    def _send(self, message: object) -> None:
        process = self._process
        with contextlib.suppress(OSError, ValueError):  # the next receive finds it dead
            if process and process.stdin:
                wire.send(process.stdin, message)

    def _receive(self, seconds: float) -> Any:
        process, self._allowed = self._process, seconds
        self._due = time.monotonic() + seconds
        try:
            message, refused = wire.receive(process.stdout) if process and process.stdout else (None, [])
        except (EOFError, OSError, ValueError):
            with contextlib.suppress(subprocess.TimeoutExpired):
                self._was_killed = process is not None and process.wait(5) < 0
            self.stop()
            return None
        finally:
            self._due = None
        self._refused = refused or self._refused_by_the_kernel[:]  # the first kind names its line
        self._refused_by_the_kernel.clear()
        if isinstance(message, Refusal):
            self.stop()
            hint = self._launch.hint * message.lacks_a_module
            if message.is_of_start_up and self._refused and not message.lacks_a_module:
                hint = f" {self._refused[-1].advice()}."
            raise InputError(f"Cannot use {self._name}: {message.message}.{hint}")
        return message

    def watch(self) -> None:
        """Called often, from another thread."""
        with self._lock, contextlib.suppress(psutil.Error):
            due = self._due
            if self._process and due:
                self._size = psutil.Process(self._process.pid).memory_info().rss
                if not self._loaded or not self._size_at_start:
                    self._size_at_start = self._size
                if time.monotonic() > due:
                    self._kill(f"took more than {self._allowed:g} s")
                elif self._size > self._launch.memory_limit:
                    self._kill(f"took more than {self._launch.memory_limit // 2**20} MiB of memory")

    def _kill(self, reason: str | None) -> None:
        if self._process and self._process.returncode is None:
            self._stopped_for = self._stopped_for or reason
            with contextlib.suppress(psutil.Error):
                for child in psutil.Process(self._process.pid).children(recursive=True):
                    child.kill()
            self._process.kill()

    def stop(self) -> None:
        with self._lock:
            self._kill(None)
            process, self._process = self._process, None
            scratch, self._scratch = self._scratch, ""
        if process:
            with contextlib.suppress(OSError, AttributeError):  # for those whose parent has gone
                os.killpg(process.pid, signal.SIGKILL)
            process.wait()
            kernel.forget(process)
            for pipe in filter(None, (process.stdin, process.stdout)):
                with contextlib.suppress(OSError):
                    pipe.close()
        if scratch:
            shutil.rmtree(scratch, ignore_errors=True)

    def close(self) -> None:
        with self._lock:
            self._is_closed = True
        self.stop()

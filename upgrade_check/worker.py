"""The replay worker's process: starts the application once, confined, then replays the runs that it is sent."""

import _thread
import asyncio
import contextlib
import contextvars
import gc
import importlib
import importlib.metadata
import importlib.util
import inspect
import itertools
import os
import pickle
import pkgutil
import queue
import random
import re
import shutil
import signal
import sys
import sysconfig
import threading
import time
import traceback
from collections.abc import Callable
from concurrent.futures import thread as executors
from functools import partial
from os import _exit  # bound now, since a command's start-up takes the name over
from typing import IO, Any, NoReturn

from upgrade_check.api import UpgradeCheck
from upgrade_check.engines import ENGINES
from upgrade_check.engines.seam import Engine
from upgrade_check.model.app import App, Imported, Refusal, Settings, Watched, WorkerSetup
from upgrade_check.model.run import Run
from upgrade_check.model.wiring import Survey
from upgrade_check.replay import wire
from upgrade_check.replay.confinement.guard import GUARD
from upgrade_check.replay.failures import refusal_for
from upgrade_check.replay.hidden_state import KEEPER
from upgrade_check.replay.import_hook import after_import
from upgrade_check.replay.launch.start import Start
from upgrade_check.replay.lines import LINES
from upgrade_check.replay.logs import drop_log_output
from upgrade_check.replay.module_state import ModuleState, keep_caches_restorable
from upgrade_check.replay.session import Replayer, Session, Unsupported
from upgrade_check.replay.spelled_names import SpelledNames
from upgrade_check.replay.survey import survey

Inbox = queue.SimpleQueue[list[Run] | Survey | dict[str, list[Watched]]]


def _take_pipes() -> tuple[IO[bytes], IO[bytes]]:
    """From here on, whatever anyone prints goes nowhere."""
    pipes = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    nowhere = os.open(os.devnull, os.O_RDWR)
    os.dup2(nowhere, 0)
    os.dup2(2 if os.environ.get("UPGRADE_CHECK_DEBUG") else nowhere, 1)
    if hasattr(os, "register_at_fork"):  # or a child would hide this process's death from the check
        numbers = [each.fileno() for each in pipes]
        os.register_at_fork(after_in_child=lambda: [os.dup2(nowhere, each) for each in numbers])
    return pipes


def _listen(pipe: IO[bytes], inbox: Inbox, scratch: str) -> NoReturn:
    """Ends the worker and all that it started when the check has gone, whatever the replay is doing."""
    try:
        while True:
            inbox.put(wire.receive(pipe))
    finally:
        GUARD.bystanders[threading.get_ident()] = threading.current_thread()
        shutil.rmtree(scratch, ignore_errors=True)
        with contextlib.suppress(OSError, AttributeError):
            os.killpg(os.getpid(), signal.SIGKILL)
        _exit(0)


def _import_app(app: App) -> Settings | None:
    if app.pickled:
        settings: Settings = pickle.loads(app.pickled)
        return settings
    if app.script:
        spec = importlib.util.spec_from_file_location(app.module or "__upgrade_check__", app.script)
        assert spec and spec.loader
        module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
        spec.loader.exec_module(module)
    else:
        module = importlib.import_module(str(app.module))
    if app.attribute is None:
        return None
    check = getattr(module, app.attribute, None)
    if not isinstance(check, UpgradeCheck):
        raise Unsupported(
            f"{app.module}:{app.attribute} is not an UpgradeCheck. Name the module alone, or the check that it defines"
        )
    if not check.settings:
        raise Unsupported(f"{app.module}:{app.attribute} holds a worker's command. Give that to --worker")
    return check.settings


def _disarm(engine: Engine, session: Session, _package: object) -> None:
    installed = importlib.metadata.version(engine.package)
    if tuple(map(int, re.findall(r"\d+", installed)[:2])) < engine.oldest:
        raise Unsupported(
            f"its {engine.package} is {installed}, which is too old: a replay needs "
            f"{'.'.join(map(str, engine.oldest))} or later. Upgrade it in that environment"
        )
    engine.disarm(session)


def _recognise(session: Session) -> Settings:
    """For an application given as a bare module."""
    found = [
        settings for each in ENGINES.values() if each.package in sys.modules and (settings := each.discover(session))
    ]
    if len(found) != 1:
        titles = " or ".join(each.title for each in ENGINES.values())
        raise Unsupported(
            "it defines workflows of both engines. Name an UpgradeCheck, as module:attribute"
            if found
            else f"importing it defines no {titles} workflow. Name the module that does"
        )
    return found[0]


def _unshadow(search_path: list[str]) -> None:
    """A file of the application's that is named like a standard module hides it, though we have imported that."""
    standard = sysconfig.get_path("stdlib")
    for folder in itertools.takewhile(lambda each: not each.startswith(standard), search_path):
        for name in {each.name for each in pkgutil.iter_modules([folder])} & sys.stdlib_module_names:
            if getattr(getattr(sys.modules.get(name), "__spec__", None), "has_location", False):
                del sys.modules[name]


def _start(settings: Settings) -> None:
    if settings.start_up and inspect.iscoroutine(started := settings.start_up()):
        asyncio.new_event_loop().run_until_complete(started)


def _replayer(session: Session, settings: Settings) -> Replayer:
    importlib.import_module(ENGINES[settings.engine].package)
    overrides = {
        name: pkgutil.resolve_name(each.name) if isinstance(each, Imported) else each
        for name, each in session.setup.overrides.items()
    }
    replayer = ENGINES[settings.engine].replayer(session, settings.options | overrides, partial(_start, settings))
    session.ran_start_up = replayer.loaded.ran_start_up = bool(settings.start_up or session.command)
    return replayer


def _load_by_import(session: Session) -> Replayer:
    with session.watch.watching():
        replayer = _replayer(session, _import_app(session.setup.app) or _recognise(session))
    session.start_up_context = contextvars.copy_context()
    return replayer


def _load_by_command(session: Session, start: Start, watching: contextlib.ExitStack, ours: set[int | None]) -> Replayer:
    with watching:
        start.finish({*ours, threading.get_ident()})
        first, *others = (name for name, each in ENGINES.items() if each.count_workers())
        if others:
            raise Unsupported("it starts workers of both engines, and one check reads one. Give a command for either")
        return _replayer(session, Settings(first, {}))


def _serve(session: Session, load: Callable[[], Replayer], inbox: Inbox, answers: IO[bytes]) -> NoReturn:
    def answer(message: Any) -> None:
        complaint = session.first_party.complaint()
        wire.send(answers, (Refusal(complaint) if complaint else message, GUARD.take_refused()))

    try:
        replayer = load()
        session.first_party.check_against_manifest()
    except BaseException as error:
        traceback.print_exc()
        answer(refusal_for(error, session))
        _exit(0)
    # An executor's threads are no bystanders, since workflow code may hand them work.
    left_running = set(threading.enumerate()) - {threading.current_thread(), *executors._threads_queues}
    GUARD.bystanders = {each.ident: each for each in left_running}
    state = session.module_state = ModuleState(session.first_party, replayer.view.bookkeeping)
    spelled = SpelledNames(session.first_party, replayer.loaded, replayer.step_names)
    gc.freeze()
    gc.set_threshold(20_000, 20, 20)
    gc.enable()
    answer((replayer.loaded, time.process_time()))
    while True:
        request = inbox.get()
        if isinstance(request, dict):
            session.setup.watched = request
            continue
        if isinstance(request, Survey):
            loaded = session.watch.loaded
            surveyed = session.start_up_context.copy().run(survey, session, replayer, request)
            answer((surveyed, loaded == session.watch.loaded))  # what it imported would colour the replays
            continue
        for run in request:
            if run.is_rehearsed:
                random.seed(0)  # so that both builds draw alike
                LINES.start(session.first_party.relative)
            observation = replayer.replay(run)
            observation.lines = LINES.stop()
            observation.workflow_name, observation.queue = run.workflow_name, run.task_queue
            observation.computed_names = spelled.computed_in(observation)
            KEEPER.held.clear()
            can_go_on = state.restore() and not replayer.is_spent
            answer((observation, can_go_on))
            if not can_go_on:
                _exit(0)


def _serve_beside_the_command(*arguments: Any) -> NoReturn:
    try:
        _serve(*arguments)
    finally:  # the main thread would keep the process alive
        traceback.print_exc()
        _exit(1)


def main() -> NoReturn:
    requests, answers = _take_pipes()
    setup: WorkerSetup = wire.receive(requests)
    inbox = Inbox()
    listener = threading.Thread(target=_listen, args=(requests, inbox, setup.confinement.scratch), daemon=True)
    listener.start()
    sys.path[:0] = setup.search_path
    _unshadow(setup.search_path)
    sys.argv = sys.argv[:1]
    session = Session(setup)
    gc.disable()
    drop_log_output(session.first_party, session.note_error)
    GUARD.install(setup.confinement, session.first_party, session.watch.unanswered)
    for engine in ENGINES.values():
        after_import(engine.package, partial(_disarm, engine, session))
    session.first_party.install(session.watch.missed)
    keep_caches_restorable(session.first_party)
    if not session.command:
        _serve(session, partial(_load_by_import, session), inbox, answers)
    start = Start(session, session.command, lambda: sum(each.count_workers() for each in ENGINES.values()))
    watching = contextlib.ExitStack()
    watching.enter_context(session.watch.watching())
    load = partial(_load_by_command, session, start, watching, {listener.ident})
    _thread.start_new_thread(_serve_beside_the_command, (session, load, inbox, answers))  # unseen by the program
    start.run()

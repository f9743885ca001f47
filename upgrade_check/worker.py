"""The replay worker's process: imports the application once, then replays the runs that it is sent."""

import asyncio
import contextvars
import gc
import importlib
import importlib.metadata
import importlib.util
import inspect
import itertools
import logging
import os
import pickle
import pkgutil
import queue
import re
import sys
import sysconfig
import threading
import traceback
from functools import partial
from typing import IO, Any, NoReturn

from upgrade_check.api import UpgradeCheck
from upgrade_check.engines import ENGINES
from upgrade_check.engines.seam import Engine
from upgrade_check.model.app import App, Imported, Refusal, Settings, WorkerSetup
from upgrade_check.model.run import Run
from upgrade_check.model.wiring import Survey
from upgrade_check.replay import wire
from upgrade_check.replay.first_party import FirstParty
from upgrade_check.replay.guard import GUARD, ImportEffect
from upgrade_check.replay.hidden_state import KEEPER
from upgrade_check.replay.import_hook import after_import
from upgrade_check.replay.module_state import ModuleState, keep_caches_restorable
from upgrade_check.replay.session import Replayer, Session, Unsupported
from upgrade_check.replay.spelled_names import SpelledNames
from upgrade_check.replay.survey import survey

OUR_FOLDER = os.path.dirname(os.path.dirname(__file__))


def _take_pipes() -> tuple[IO[bytes], IO[bytes]]:
    """From here on, whatever anyone prints goes nowhere."""
    pipes = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    nowhere = os.open(os.devnull, os.O_RDWR)
    os.dup2(nowhere, 0)
    os.dup2(2 if os.environ.get("UPGRADE_CHECK_DEBUG") else nowhere, 1)
    return pipes


def _listen(pipe: IO[bytes], inbox: "queue.SimpleQueue[list[Run] | Survey]") -> NoReturn:
    """Ends the worker when the check has gone, whatever the replay is doing."""
    try:
        while True:
            inbox.put(wire.receive(pipe))
    finally:
        os._exit(0)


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


def _load(session: Session) -> Replayer:
    GUARD.install()
    for engine in ENGINES.values():
        after_import(engine.package, partial(_disarm, engine, session))
    session.first_party.install(session.watch.missed)
    keep_caches_restorable(session.first_party)
    with session.watch.watching():
        settings = _import_app(session.setup.app) or _recognise(session)
        importlib.import_module(ENGINES[settings.engine].package)
        overrides = {
            name: pkgutil.resolve_name(each.name) if isinstance(each, Imported) else each
            for name, each in session.setup.overrides.items()
        }
        replayer = ENGINES[settings.engine].replayer(session, settings.options | overrides, partial(_start, settings))
    session.ran_start_up = replayer.loaded.ran_start_up = settings.start_up is not None
    session.start_up_context = contextvars.copy_context()
    session.first_party.check_against_manifest()
    return replayer


def _why(error: BaseException, first_party: FirstParty) -> str:
    """An exception's text can hold a secret, so only ours is shown."""
    if isinstance(error, Unsupported):
        return str(error)
    frames = list(traceback.walk_tb(error.__traceback__))[::-1]
    position = first_party.position(frames)
    place = f" at {position.file}:{position.line}" if position else ""
    if isinstance(error, SyntaxError) and error.filename:
        place = f" at {first_party.relative(error.filename) or error.filename}:{error.lineno}"
    if isinstance(error, ImportEffect):
        return f"{error}{place and ' (' + place.strip() + ')'}"
    ours = frames[0][0].f_code.co_filename.rpartition(f"{os.sep}upgrade_check{os.sep}")
    if ours[0] == OUR_FOLDER and not isinstance(error, ImportError | SyntaxError | OSError):
        return (
            f"upgrade-check itself raised {type(error).__name__} at {ours[2]}:{frames[0][1]}. That is no fault of the "
            "application's. Please report it"
        )
    if not (
        position
        or any(each.f_code.co_name in ("_import_app", "_start") for each, _ in frames)
        or isinstance(error, ImportError | SyntaxError)
    ):
        return (
            f"it imports, and then {frames[0][0].f_globals.get('__name__')} raised {type(error).__name__} on the "
            "settings that the check has. Give the check what the worker is given"
        )
    missing = f" (no module named {error.name})" if isinstance(error, ModuleNotFoundError) and error.name else ""
    return (
        f"importing it raised {type(error).__name__}{missing}{place}. Make sure that it imports from this folder, "
        "in this environment"
    )


def main() -> NoReturn:
    requests, answers = _take_pipes()
    setup: WorkerSetup = wire.receive(requests)
    inbox: queue.SimpleQueue[list[Run] | Survey] = queue.SimpleQueue()
    threading.Thread(target=_listen, args=(requests, inbox), daemon=True).start()
    sys.path[:0] = setup.search_path
    _unshadow(setup.search_path)
    sys.argv = sys.argv[:1]
    logging.disable(logging.CRITICAL)  # an application's own handlers could write payloads to files or servers
    session = Session(setup)

    def answer(message: Any) -> None:
        complaint = session.first_party.complaint()
        wire.send(answers, Refusal(complaint) if complaint else message)

    gc.disable()
    try:
        replayer = _load(session)
    except BaseException as error:
        traceback.print_exc()
        answer(Refusal(_why(error, session.first_party), isinstance(error, ModuleNotFoundError)))
        os._exit(0)
    state = session.module_state = ModuleState(session.first_party, replayer.view.bookkeeping)
    spelled = SpelledNames(session.first_party, replayer.loaded, replayer.step_names)
    gc.freeze()
    gc.set_threshold(20_000, 20, 20)
    gc.enable()
    answer(replayer.loaded)
    while True:
        request = inbox.get()
        if isinstance(request, Survey):
            loaded = session.watch.loaded
            surveyed = survey(session, replayer, request)
            answer((surveyed, loaded == session.watch.loaded))  # what it imported would colour the replays
            continue
        for run in request:
            observation = replayer.replay(run)
            observation.workflow_name, observation.queue = run.workflow_name, run.task_queue
            observation.computed_names = spelled.computed_in(observation)
            KEEPER.held.clear()
            can_go_on = state.restore() and not replayer.is_spent
            answer((observation, can_go_on))
            if not can_go_on:
                os._exit(0)

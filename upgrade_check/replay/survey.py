"""Answers a request for wiring, before any replay has touched the application."""

from upgrade_check.model.app import Watched
from upgrade_check.model.wiring import Survey, Surveyed, Wiring
from upgrade_check.replay.namespaces import Namespaces
from upgrade_check.replay.session import Replayer, Session, value_of
from upgrade_check.replay.wiring import WiringWalk


def survey(session: Session, replayer: Replayer, request: Survey) -> Surveyed:
    with session.watch.watching(only_imports=True):
        found = {name: _wiring(session, replayer, name, classes) for name, classes in request.workflows.items()}
    return Surveyed({name: each for name, each in found.items() if each}, session.watch.notes())


def _wiring(session: Session, replayer: Replayer, name: str, classes: list[Watched]) -> Wiring | None:
    if (started := replayer.started(name)) is None:
        return None
    while True:  # a lazy import may register something in what was walked before it
        loaded = session.watch.loaded
        held = [(f"class {each.qualname}", value_of(each, started.modules)) for each in session.as_loaded(classes)]
        roots = started.roots | {key: each for key, each in held if each is not None}
        wiring = WiringWalk(session, started, Namespaces(session.first_party, started)).walk(roots)
        if loaded == session.watch.loaded:
            return wiring

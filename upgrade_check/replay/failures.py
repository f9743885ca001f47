"""Says why an application did not start. An exception's text can hold a secret, so only ours is ever shown."""

import os
import traceback

from upgrade_check.model.app import Refusal
from upgrade_check.replay.first_party import FirstParty
from upgrade_check.replay.session import Session, Unsupported

OUR_FOLDER = os.path.dirname(os.path.dirname(os.path.dirname(__file__)))
STARTERS = ("_import_app", "_start", "run_program")  # our functions that call the application's code
STAND_INS = (os.path.join("replay", "confinement"), os.path.join("replay", "launch"))  # they raise for their caller


class LoadFailure(Exception):
    """The message is safe to print."""


def place_of(error: BaseException, first_party: FirstParty) -> str:
    if isinstance(error, SyntaxError) and error.filename:
        return f" at {first_party.relative(error.filename) or error.filename}:{error.lineno}"
    position = first_party.raised_at(error)
    return f" at {position.place}" if position else ""


def raised(error: BaseException, first_party: FirstParty) -> str:
    while isinstance(error, BaseExceptionGroup):
        error = error.exceptions[0]
    missing = f" (no module named {error.name})" if isinstance(error, ModuleNotFoundError) and error.name else ""
    frames = [frame for frame, _ in traceback.walk_tb(error.__traceback__)]
    if isinstance(error, KeyError) and frames and frames[-1].f_globals.get("__name__") == "os":
        missing = f" (the variable {error.args[0]} is not set)" * str(error.args[0]).isidentifier()
    return f"raised {type(error).__name__}{missing}{place_of(error, first_party)}"


def refusal_for(error: BaseException, session: Session) -> Refusal:
    if isinstance(error, Unsupported | LoadFailure):
        return Refusal(str(error), is_of_start_up=isinstance(error, LoadFailure))
    first_party, frames = session.first_party, [frame for frame, _ in traceback.walk_tb(error.__traceback__)]
    folder, _, file = frames[-1].f_code.co_filename.rpartition(f"{os.sep}upgrade_check{os.sep}")
    is_for_the_caller = isinstance(error, ImportError | SyntaxError | OSError) or file.startswith(STAND_INS)
    if folder == OUR_FOLDER and not is_for_the_caller:
        return Refusal(
            f"upgrade-check itself raised {type(error).__name__} at {file}:{frames[-1].f_lineno}. That is no fault of "
            "the application's. Please report it"
        )
    is_under_a_starter = any(each.f_code.co_name in STARTERS for each in frames)
    if not (place_of(error, first_party) or is_under_a_starter or isinstance(error, ImportError | SyntaxError)):
        return Refusal(
            f"it imports, and then {frames[-1].f_globals.get('__name__')} raised {type(error).__name__} on the "
            "settings that the check has. Give the check what the worker is given"
        )
    subject, verb = ("it", "starts") if session.command else ("importing it", "imports")
    return Refusal(
        f"{subject} {raised(error, first_party)}. Make sure that it {verb} from this folder, in this environment",
        isinstance(error, ModuleNotFoundError),
        is_of_start_up=True,
    )

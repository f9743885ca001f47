"""What both commands do at the terminal: exit codes, errors that echo no argument, and inert text."""

import atexit
import gc
import os
import re
import signal
import sys
from collections.abc import Iterable, Sequence
from pathlib import PurePath
from typing import Any

import click

from structure.common.errors import InputError

_PLAIN = re.compile(r"-{1,2}[a-z][a-z-]*|[A-Z][A-Z0-9_]*|[\w./\\-]*\w\.(?:json|toml|xml|html|md)|[a-z]+(?:-[a-z]+)*")
_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def inert(text: str) -> str:
    """Control characters as escapes, so that users' text stays on its line and moves no cursor."""
    return _CONTROL.sub(lambda found: found[0].encode("unicode_escape").decode(), text)


def hide_arguments(message: str, arguments: Sequence[str]) -> str:
    """A mistyped argument may be a URL with a password."""
    typed = {part for each in arguments for part in (each, *each.split("=", 1))}
    parts = typed | {str(PurePath(each)) for each in typed}  # as a path, a URL loses a slash
    for part in sorted(parts, key=len, reverse=True):
        if len(part) > 2 and not _PLAIN.fullmatch(part):
            message = message.replace(repr(part)[1:-1], "<hidden>").replace(part, "<hidden>")
    return message


def write(text: str | Iterable[str]) -> None:
    for piece in [text] if isinstance(text, str) else text:
        if hasattr(sys.stdout, "buffer"):  # UTF-8, whatever the locale
            sys.stdout.buffer.write(piece.encode(errors="backslashreplace"))
        else:
            sys.stdout.write(piece)
    sys.stdout.flush()


class DefaultGroup(click.Group):
    """Runs its hidden `default` command unless the first argument names another."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        if not args or (args[0] not in self.commands and args[0] not in ("--help", "--version")):
            args = ["default", *args]
        return super().parse_args(ctx, args)

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        both = click.Command(None, params=[*self.commands["default"].params, *self.params])
        both.format_options(ctx, formatter)
        self.format_commands(ctx, formatter)


def run(command: click.Command, name: str, arguments: Sequence[str] | None = None, **context: Any) -> int:
    arguments = list(sys.argv[1:] if arguments is None else arguments)
    try:
        return int(command.main(arguments, name, standalone_mode=False, **context) or 0)
    except click.ClickException as error:
        message = f"{hide_arguments(error.format_message(), arguments)}\nSee `{name} --help`."
    except InputError as error:
        message = hide_arguments(str(error), [each for each in arguments if re.search(r"://|@|password", each)])
    except (click.Abort, KeyboardInterrupt):
        message = "Interrupted. Nothing was concluded."
    except (OSError, SystemExit) as error:  # click turns a closed pipe into exit 1, which here is a verdict
        message = f"Cannot write the output: {getattr(error, 'strerror', 'the pipe was closed')}."
        os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
    except Exception as error:  # its text could hold a payload or a credential
        if os.environ.get("UPGRADE_CHECK_DEBUG"):
            raise
        message = (
            f"Internal error ({type(error).__name__}). Set UPGRADE_CHECK_DEBUG=1 for a traceback, which may show data."
        )
    click.echo("error: " + "\n".join(map(inert, message.split("\n"))), err=True)
    return 2


def exit_with(command: click.Command, name: str) -> None:
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    atexit.register(gc.freeze)  # or Python goes through all that was analysed as it exits
    sys.exit(run(command, name))

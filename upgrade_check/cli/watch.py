"""`upgrade-check watch`."""

from __future__ import annotations

import os
import signal
import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import TYPE_CHECKING, Any

import click

from structure.common.console import inert
from structure.common.errors import InputError
from upgrade_check.cli.flags import BUILDS, FILTERS, JUDGING, OUTPUT, REPLAY, STORES, Output, app_of, option, options_of

if TYPE_CHECKING:
    from upgrade_check.watch.rounds import Rounds
    from upgrade_check.watch.status import Status

SECONDS = click.FloatRange(0, 10**8, min_open=True)
SECONDS_TO_UNWIND = 3


@click.command()
@option("--every", type=SECONDS, default=30, metavar="SECONDS", help="The pause between rounds. Default: 30.")
@option("--until-safe", is_flag=True, help="Exit 0 as soon as the check would.")
@option("--deadline", type=SECONDS, metavar="SECONDS", help="With --until-safe: give up after so long.")
@option("--listen", metavar="[HOST:]PORT", help="Serve the report, /healthz and /metrics. Default host: loopback.")
@REPLAY
@BUILDS
@STORES
@FILTERS
@JUDGING
@OUTPUT
def watch(every: float, until_safe: bool, deadline: float | None, listen: str | None, **flags: Any) -> int:
    """Check again and again, judging only the runs that are new or have moved."""
    from upgrade_check.watch.rounds import Rounds
    from upgrade_check.watch.server import serving
    from upgrade_check.watch.status import Status

    output, app, options, status = Output(flags), app_of(flags), options_of(flags), Status(every)
    if options.bundle:
        raise InputError("No run of a bundle ever moves. Give watch the engine's own store.")
    if deadline and not until_safe:
        raise InputError("--deadline limits the wait of --until-safe. Give both, or neither.")
    with ExitStack() as cleanup:
        if listen:
            click.echo(f"Listening on port {cleanup.enter_context(serving(listen, status))}.", err=True)
        cleanup.callback(signal.signal, signal.SIGTERM, signal.signal(signal.SIGTERM, signal.default_int_handler))
        is_overdue = threading.Event()
        try:
            with _interrupted_after(deadline, is_overdue):
                _watch(Rounds(app, options, cleanup), status, output, until_safe=until_safe)
        except (KeyboardInterrupt, Exception) as error:  # pydantic, for one, wraps an interrupt in an error
            if is_overdue.is_set():
                click.echo("The deadline has passed, and the deploy is not safe yet.", err=True)
                return max(status.report.exit_code, 1)
            if until_safe or isinstance(error, Exception):  # a pipeline must not take this for a pass
                raise
    return 0


@contextmanager
def _interrupted_after(seconds: float | None, is_overdue: threading.Event) -> Iterator[None]:
    """As SIGTERM does, so that a round which is under way ends too."""
    has_ended = threading.Event()

    def interrupt() -> None:
        # Again and again, since Python drops an interrupt that lands in a finalizer.
        while not has_ended.wait(SECONDS_TO_UNWIND if is_overdue.is_set() else seconds):
            is_overdue.set()
            os.kill(os.getpid(), signal.SIGTERM)

    threading.Thread(target=interrupt, daemon=True).start()
    try:
        yield
    finally:
        has_ended.set()


def _watch(rounds: Rounds, status: Status, output: Output, *, until_safe: bool) -> None:
    from upgrade_check.fleet import Outage
    from upgrade_check.reports.wording import headline

    told = None
    while True:
        began = time.time()
        try:
            status.succeeded(rounds.next(), began)
        except InputError as error:
            if not (isinstance(error, Outage) or status.latest):  # the flags are wrong
                raise
            status.failed(str(error))
        report = status.report
        news = " ".join([report.answer, f"{headline(report)}.", *(f"{each}." for each in report.incomplete[:1])])
        if output.is_a_file or news != told:
            output.write(report)
        if news != told:
            click.echo(f"{time.strftime('%FT%TZ', time.gmtime())} {inert(news)}", err=True)
        if until_safe and not report.exit_code:
            return
        told = news
        time.sleep(status.every)

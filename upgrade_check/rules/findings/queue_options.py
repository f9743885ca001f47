"""A queue that both builds declare, with other options."""

from collections.abc import Iterator

from structure.comparison.pairing import Comparison
from structure.manifest import Command
from upgrade_check.model.app import DeclaredQueue, Loaded
from upgrade_check.rules.case import RawFinding
from upgrade_check.rules.wiring.facts import Difference


def _changes(old: DeclaredQueue, new: DeclaredQueue, *, awaits_its_own: bool) -> Iterator[tuple[str, bool]]:
    """Each with whether it is sure to break what goes to the queue."""
    if old.is_partitioned != new.is_partitioned:
        yield "is now partitioned" if new.is_partitioned else "is no longer partitioned", new.is_partitioned
    # A lower limit only slows runs down, unless they hold its slots while they wait for their children.
    if new.concurrency < old.concurrency and (awaits_its_own or new.concurrency <= 0):
        yield "has a lower concurrency", new.concurrency <= 0
    for name in sorted({name for name, _ in old.options.items() ^ new.options.items()}):
        yield f"has another {name}", False


def _may_go_to(step: Command, queue: str | None) -> bool:
    return step.queue == queue or (step.queue is None and step.kind == "child")


def _pairs(settings: tuple[Loaded | None, Loaded]) -> dict[str, tuple[DeclaredQueue, DeclaredQueue]]:
    old, new = settings
    return {name: (old.declared[name], each) for name, each in new.declared.items() if old and name in old.declared}


def of_the_runs_queue(
    settings: tuple[Loaded | None, Loaded], queue: str | None, comparison: Comparison | None
) -> Iterator[RawFinding]:
    if pair := _pairs(settings).get(queue or ""):
        steps = comparison.new.commands if comparison else ()
        for what, _ in _changes(*pair, awaits_its_own=any(_may_go_to(each, queue) for each in steps)):
            yield RawFinding("wiring-changed", f"queue {queue} {what}")


def of_queues_ahead(settings: tuple[Loaded | None, Loaded], comparison: Comparison) -> Iterator[Difference]:
    """A command whose queue source does not show may go to any."""
    sites = [(body.file, step) for body, step in comparison.new.sites]
    for name, pair in _pairs(settings).items():
        for what, breaks in _changes(*pair, awaits_its_own=False):
            for file, step in (each for each in sites if _may_go_to(each[1], name)):
                yield Difference(
                    "breaks-ahead" if breaks and step.queue else "wiring-changed",
                    f"{step.key or step.kind} {'goes' if step.queue else 'may go'} to queue {name}, which {what}",
                    file=file,
                    line=step.line,
                    reached_by=frozenset([("command", step.key)]),
                )

"""Changed code that sets what no walk can compare: a value once start-up is over, or a library's private state."""

from collections.abc import Iterator

from structure.comparison.exposure import Exposure, Part
from structure.manifest import Workflow
from upgrade_check.model.wiring import LOGGING, Wiring
from upgrade_check.rules.wiring.facts import Difference
from upgrade_check.rules.wiring.start_up import StartUpChanges

SEEN_WHOLE = {"csv", "decimal", "locale", "os"}  # the walk reads all of these libraries' state


def set_unseen(start_up: StartUpChanges, workflow: Workflow, own: set[Part]) -> Iterator[Difference]:
    """`own` is the code whose changes the manifests tell, and the steps."""
    exposure = Exposure(start_up.files)
    for path in sorted(start_up.files.paths & start_up.notes.loaded.keys()):
        parts = exposure.changed_parts(path, workflow.sources) - own
        ran = {each for each in parts if start_up.has_run(*each)}
        ran_otherwise = ran & exposure.changed_parts(path, workflow.sources, less=parts - ran | own)
        libraries = {*exposure.of(ran_otherwise).libraries} & {*workflow.exposed.libraries} - SEEN_WHOLE
        if name := exposure.sets(path, workflow, own | ran):
            summary = f"code in {path} changed that may run after start-up, and set {name}"
            yield Difference("wiring-changed", summary, file=path, files=(path,))
        elif libraries:
            summary = f"start-up code in {path} changed, and may set the private state of {min(libraries)}"
            yield Difference("wiring-changed", summary, file=path, files=(path,))


def logs_are_read(wiring: Wiring, workflow: Workflow, start_up: StartUpChanges) -> Iterator[Difference]:
    """For a manifest whose digests leave log calls out, since its source showed no hook that acts."""
    edited = tuple(sorted(start_up.files.paths.intersection(workflow.sources)))
    if edited and wiring.nodes[wiring.roots[LOGGING]].edges:
        summary = f"{edited[0]} changed, and its log calls go to {LOGGING} that source does not show"
        yield Difference("wiring-changed", summary, file=edited[0], files=edited)

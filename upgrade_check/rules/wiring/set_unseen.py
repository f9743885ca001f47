"""Changes that no walk can compare: what is set later or within a library, and objects that are yet to arrive."""

from collections.abc import Iterator

from structure.common.facts import CALLBACK, GIVEN
from structure.common.papers import is_paper, may_be_data
from structure.comparison.exposure import Exposure, Part, overlap
from structure.manifest import Workflow
from upgrade_check.model.wiring import LOGGING, Wiring
from upgrade_check.rules.wiring.facts import Difference
from upgrade_check.rules.wiring.start_up import StartUpChanges

SEEN_WHOLE = {"csv", "decimal", "locale", "os"}  # the walk reads all of these libraries' state


def set_unseen(start_up: StartUpChanges, workflow: Workflow, wiring: Wiring, own: set[Part]) -> Iterator[Difference]:
    """`own` is the code whose changes the manifests tell, and the steps."""
    files, loaded, exposure = start_up.files, start_up.notes.loaded, Exposure(start_up.files)
    exposed = workflow.exposed.model_copy(update={"writes": [*workflow.exposed.writes, *wiring.aliases]})

    def runs_later(part: Part) -> bool:
        return part[0] in loaded and part not in own and not start_up.has_run(*part)

    for path in sorted(each for each in files.paths if each in loaded or may_be_data(each)):
        words = {f"'{each}" for each in path.split("/")[-2:]}
        readers = {(file, part) for file in loaded if path not in loaded for part in files.new.readers(file, words)}
        parts = readers or exposure.changed_parts(path, workflow.sources) - own
        later = set(filter(runs_later, exposure.with_their_users(parts, runs_later)))
        touched = exposure.of(later)
        ran = exposure.changed_parts(path, workflow.sources, less=later | own) - later - own
        if names := overlap(touched, exposed, by_handing_on=GIVEN in touched.writes):
            what = "a value that it holds" if names[0] == CALLBACK else names[0]
            summary = f"{path} changed, and code that runs after start-up may then set {what} otherwise"
        elif libraries := {*exposure.of(ran).libraries} & {*exposed.libraries} - SEEN_WHOLE:
            summary = f"start-up code in {path} changed, and may set the private state of {min(libraries)}"
        else:
            continue
        yield Difference("wiring-changed", summary, file=path, files=(path,))


def may_arrive(start_up: StartUpChanges, workflow: Workflow) -> Iterator[Difference]:
    """A message that is yet to be sent may be a pickled object of any class, unless something shows which."""
    files, shown = start_up.files, {(each.file, each.name) for each in workflow.bodies if each.role == "type"}
    waits = frozenset(("command", each.key) for each in workflow.commands if each.kind == "recv")
    for path in sorted(each for each in files.paths if waits and each.endswith(".py") and not is_paper(each)):
        old, new, parts = files.old.get(path), files.new.get(path), files.parts(path)
        declared = {name for name in old.members.keys() & new.members.keys() if old.members[name] != new.members[name]}
        methods = (each.rpartition(".") for each in parts.functions & (old.functions or {}).keys() - new.members.keys())
        hooked = {owner for owner, _, name in methods if name not in ("__init__", "__post_init__")}
        for name in sorted(each for each in declared | hooked if each in new.members and "." not in each):
            if (path, name) not in shown:
                summary = f"class {name} changed, and a message that no annotation describes may hold one"
                yield Difference("wiring-changed", summary, file=path, files=(path,), reached_by=waits)


def logs_are_read(wiring: Wiring, workflow: Workflow, start_up: StartUpChanges) -> Iterator[Difference]:
    """For a manifest whose digests leave log calls out, since its source showed no hook that acts."""
    edited = tuple(sorted(start_up.files.paths.intersection(workflow.sources)))
    if edited and wiring.nodes[wiring.roots[LOGGING]].edges:
        summary = f"{edited[0]} changed, and its log calls go to {LOGGING} that source does not show"
        yield Difference("wiring-changed", summary, file=edited[0], files=edited)

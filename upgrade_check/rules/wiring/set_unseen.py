"""Changes that no walk can compare: what is set later, or within a library."""

from collections import defaultdict
from collections.abc import Callable, Container, Iterator
from functools import cache

from structure.common.facts import CALLBACK, GIVEN
from structure.common.graphs import reachable
from structure.common.papers import may_be_data
from structure.comparison.exposure import Part, exposure_of, overlap
from structure.manifest import Workflow
from upgrade_check.model.wiring import LOGGING, Wiring
from upgrade_check.rules.wiring.facts import ALWAYS, Difference
from upgrade_check.rules.wiring.start_up import StartUpChanges

SEEN_WHOLE = {"csv", "decimal", "locale", "os"}  # the walk reads all of these libraries' state
# What is registered with these acts on code that does not name them, such as `str.encode` or a pickle.
BEHIND_THE_LANGUAGE = {"codecs", "copyreg", "encodings"}


def set_unseen(
    start_up: StartUpChanges,
    workflow: Workflow,
    wirings: list[Wiring],
    own: set[Part],
    kind_of: Callable[[str, str], str],
    harmless_log_hooks: Container[str],
) -> Iterator[Difference]:
    """`own` is the code whose changes the manifests tell, and the steps."""
    files, loaded, exposure = start_up.files, start_up.notes.loaded, exposure_of(start_up.files)
    aliases = (name for each in wirings for name in each.aliases)
    exposed = workflow.exposed.model_copy(update={"writes": [*workflow.exposed.writes, *aliases]})

    def runs_later(part: Part) -> bool:
        owner, _, method = part[1].partition(".")
        is_harmless = f"{part[0]}:{owner}" in harmless_log_hooks and method != "__init__"
        return part[0] in loaded and part not in own and not (is_harmless or start_up.has_run(*part))

    @cache
    def users(part: Part) -> list[Part]:
        found = list[Part]()

        def note_and_stop(user: Part) -> bool:
            found.append(user)
            return False

        exposure.with_their_users([part], note_and_stop)
        return [each for each in found if each != part]

    def is_called(part: Part) -> bool:
        name, near = part[1].rpartition(".")[2], {part[0], *files.importers[part[0]]}
        readers = ((file, each) for file in near for each in files.new.readers(file, {name}))
        return bool(users(part)) or any(kind_of(*each) == "step" for each in readers)

    @cache
    def is_a_helper(part: Part) -> bool:
        return runs_later(part) and kind_of(*part) == "undecorated" and is_called(part)

    def callers(part: Part) -> list[Part]:
        return [each for each in users(part) if kind_of(*each) != "step"] if is_a_helper(part) else []

    def serving_more_than_steps(parts: frozenset[Part]) -> frozenset[Part]:
        """Less those that steps are seen to call, and nothing else is."""
        found = reachable((each for each in parts if kind_of(*each) != "step"), callers)
        called = defaultdict[Part, list[Part]](list)
        for each in found:
            for caller in callers(each):
                called[caller].append(each)
        return parts.intersection(reachable((each for each in found if not is_a_helper(each)), called.__getitem__))

    for path in sorted(each for each in files.paths if each in loaded or may_be_data(each)):
        changed = exposure.changed_parts(path) if path in loaded else start_up.naming(path)
        later = frozenset(filter(runs_later, exposure.with_their_users(changed - own, runs_later)))
        not_run = frozenset(changed & own | later)
        touched = exposure.of(later)
        if overlap(touched, exposed, by_handing_on=True):  # finding the steps takes time
            touched = exposure.of(serving_more_than_steps(later))
        ran = frozenset(exposure.changed_parts(path, less=not_run) - not_run)
        if names := overlap(touched, exposed, by_handing_on=GIVEN in touched.writes):
            what = "a value that it holds" if names[0] == CALLBACK else names[0]
            summary = f"{path} changed, and code that runs after start-up may then set {what} otherwise"
            yield Difference("wiring-changed", summary, file=path, files=(path,))
        for library in sorted({*exposure.of(ran).libraries} & {*exposed.libraries, *BEHIND_THE_LANGUAGE} - SEEN_WHOLE):
            summary = f"start-up code in {path} changed, and may set the private state of {library}"
            way = ALWAYS if library in BEHIND_THE_LANGUAGE else ("library", library)
            yield Difference("wiring-changed", summary, file=path, files=(path,), reached_by=frozenset([way]))


def logs_are_read(wirings: list[Wiring], workflow: Workflow, start_up: StartUpChanges) -> Iterator[Difference]:
    """For a manifest whose digests leave log calls out, since its source showed no hook that acts."""
    edited = tuple(sorted(start_up.files.paths.intersection(workflow.sources)))
    if edited and any(each.nodes[each.roots[LOGGING]].edges for each in wirings):
        summary = f"{edited[0]} changed, and its log calls go to {LOGGING} that source does not show"
        yield Difference("wiring-changed", summary, file=edited[0], files=edited)

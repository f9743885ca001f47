"""All the differences in one workflow's wiring, from whichever evidence there is."""

from dataclasses import dataclass, field, replace

from structure.common.papers import is_paper
from structure.comparison.compatibility.other_values import OtherValues
from structure.comparison.equivalence.observed import Observed
from structure.comparison.files import FileChanges
from structure.comparison.pairing import Comparison
from upgrade_check.model.wiring import FILES, Wiring
from upgrade_check.rules.case import RawFinding
from upgrade_check.rules.wiring.facts import BY_THE_ENGINE, Difference, Reached
from upgrade_check.rules.wiring.start_up import GIVE_SOURCE, StartUpChanges
from upgrade_check.rules.wiring.walk import WiringComparison

DIFFERS_AT_EACH_START = "that differs at each start, so the builds cannot be compared there"


@dataclass
class Rewiring:
    differences: list[Difference] = field(default_factory=list)  # which a run's frontier may have behind it
    unsettled: list[Difference] = field(default_factory=list)  # which no replay can speak for
    # In the values that only edited or moved code reads. They count where that code is shown to do the same.
    beyond_the_pairs: list[Difference] = field(default_factory=list)
    # Changed start-up code that may have set a value which the walk leaves to the manifests.
    also_set: list[Difference] = field(default_factory=list)
    observed: Observed = field(default_factory=Observed)
    readable: frozenset[str] = frozenset()  # the changed files, if the workflow reads any file
    libraries: set[str] = field(default_factory=set)
    start_up: StartUpChanges | None = None
    has_noise: bool = False
    other_values: OtherValues | None = None  # if both builds were walked, and no more than these differ

    def __bool__(self) -> bool:
        return bool(self.differences or self.unsettled)

    def add_unwalked(self, differences: list[Difference]) -> None:
        """With any of these, more differs than the values that the walk compared."""
        self.differences += differences
        self.other_values = None if differences else self.other_values


def as_finding(difference: Difference) -> RawFinding:
    kind, summary, particulars = difference.kind, difference.summary, difference.particulars
    return RawFinding(kind, summary, particulars, file=difference.file, line=difference.line, files=difference.files)


def not_walked(files: FileChanges, why: str) -> Rewiring:
    summary = f"files changed, and the started application could not be compared: {why}"
    return Rewiring(unsettled=[Difference("wiring-changed", summary, files=tuple(sorted(files.paths)))])


def _opaque(reached: Reached, files: tuple[str, ...]) -> list[Difference]:
    return [
        Difference("wiring-changed", f"files changed, and {path} cannot be compared: it is {what}", files=files)
        for path, what in reached.opaque.items()
    ]


def wiring_changed(old: Wiring | None, new: Wiring, comparison: Comparison, start_up: StartUpChanges) -> Rewiring:
    """`old` is None if the baseline was not imported."""
    walk = WiringComparison(old, new, comparison, start_up)
    reached, touched, files = walk.reached, start_up.touched_files, start_up.files
    found = Rewiring(
        [each for each in walk.differences() if old or touched or each.kind != "breaks-ahead"],
        observed=walk.held_code(),
        readable=frozenset(files.paths if FILES in reached.granted else ()),
        libraries=set(reached.libraries),
        start_up=start_up,
    )
    if not touched:
        leading = tuple(sorted(each for each in files.paths if not is_paper(each)))
        found.unsettled += _opaque(reached, leading) if leading and new.is_whole else ()
        return found
    if not (new.is_whole and (old or new).is_whole):
        found.unsettled += not_walked(files, "the workflow reaches more values than the walk's budget").unsettled
    suspects = start_up.acting_otherwise(reached) if found.differences or reached.opaque else {}
    blamed = tuple(sorted(touched, key=lambda path: path not in suspects))
    found.differences = [each if each.files else replace(each, files=blamed) for each in found.differences]
    found.unsettled += [each for each in found.differences if BY_THE_ENGINE in each.reached_by and not each.is_told]
    found.differences = [each for each in found.differences if each not in found.unsettled]
    found.unsettled += _opaque(reached, blamed) if new.is_whole else ()
    for each in start_up.unseen(walk.masked(), holds_anything=False) if old else ():
        found.unsettled.append(replace(each, particulars=each.particulars.replace(GIVE_SOURCE, DIFFERS_AT_EACH_START)))
    holds_anything = comparison.new.is_a_librarys or new.settings_hold_code
    if old and comparison.changes:
        alone = WiringComparison(None, new, comparison, start_up)
        left_out = alone.reached.without(reached)
        found.also_set = [
            replace(each, particulars=each.particulars.removesuffix(f"; {GIVE_SOURCE}"))
            for each in start_up.unseen(left_out, holds_anything=False)
        ]
        # Whatever holds a function that is new differs in the walk of both.
        added = {(each.new.file, each.new.line) for each in comparison.changes if each.new and not each.old}
        found.observed = found.observed.with_another(walk.go_on(alone.reached))
        alone.leave_to(walk)
        own = [each for each in alone.differences() if not (each.is_told and (each.file, each.line) in added)]
        left_out = alone.reached.without(reached)
        left_out.globals = {label: name for label, name in left_out.globals.items() if not label.is_as_written}
        left_out.classes_with_data = {
            each: None for each in left_out.classes_with_data if not walk.is_a_new_class(each)
        }
        found.beyond_the_pairs = [*own, *start_up.unseen(left_out, holds_anything=holds_anything)]
        found.beyond_the_pairs += [each for each in walk.differences() if not each.is_told] + _opaque(reached, blamed)
    elif old and found.differences:
        found.observed = found.observed.with_another(walk.compared())
    elif not old:
        found.unsettled += start_up.unseen(reached, holds_anything=holds_anything)
    is_all_walked = old and not found.also_set and all(each.is_of_a_value for each in found.beyond_the_pairs)
    found.other_values = walk.other_values() if is_all_walked else None
    return found

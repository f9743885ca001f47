"""What a comparison of two wirings finds."""

from collections.abc import Hashable
from dataclasses import dataclass, field, replace

from structure.comparison.compatibility.other_values import OtherValues
from structure.comparison.equivalence.observed import Names
from structure.comparison.may_arrive import ANNOTATE, Arrival
from upgrade_check.model.kinds import Kind
from upgrade_check.model.wiring import Code, Global

ALWAYS = ("always",)
Parts = tuple[OtherValues, OtherValues]  # in each build
BY_THE_ENGINE = ("by the engine",)  # it is an option, which may lose a run wherever that stands


@dataclass(frozen=True)
class Difference:
    kind: Kind
    summary: str
    particulars: str = ""
    file: str | None = None
    line: int | None = None
    files: tuple[str, ...] = ()
    is_of_a_value: bool = False  # which a second import might give otherwise too
    is_told: bool = False  # the manifests report it too, though not this way to it
    holders: frozenset[Names] = frozenset()  # of a told function: the module values that hold it, if only those do
    defaults: frozenset[tuple[str, str]] = frozenset()  # the classes and attributes that hold it, if only those do
    parts: Parts | None = None  # if no more than fields and rows differ
    of_children: tuple[tuple[str, Parts], ...] = ()  # likewise, if it lies in the workflows of those names
    # A run has it ahead if it has one of these: ALWAYS, or ("name", file, name), ("class", file, name),
    # ("command", name), ("child", name) or ("library", package).
    reached_by: frozenset[Hashable] = frozenset([ALWAYS])
    # Some ways to it only a library would take, by calling any method of these classes. The last are the other ways.
    through_methods_of: Names = frozenset()
    reached_otherwise_by: frozenset[Hashable] = frozenset()


def of_an_arrival(found: Arrival) -> Difference:
    waits = frozenset(("command", each) for each in found.commands)
    return Difference("wiring-changed", found.summary, ANNOTATE, found.file, files=(found.file,), reached_by=waits)


@dataclass
class Reached:
    """What the candidate's walk met, for the rules about start-up code and dependencies."""

    granted: set[str] = field(default_factory=set)
    globals: dict[Global, str] = field(default_factory=dict)  # each with its spelling
    undescribed: dict[Global, tuple[str, Code]] = field(default_factory=dict)  # read by code that the manifest lacks
    classes_with_data: dict[tuple[str, str], None] = field(default_factory=dict)
    told_classes: set[tuple[str, str]] = field(default_factory=set)  # whose data was left to the manifests
    libraries: set[str] = field(default_factory=set)
    libraries_with_settings: set[str] = field(default_factory=set)
    opaque: dict[str, str] = field(default_factory=dict)  # by path

    def without(self, paired: "Reached") -> "Reached":
        """Less what was compared with the baseline's."""
        compared = paired.classes_with_data.keys() - paired.told_classes
        return replace(
            self,
            globals={label: name for label, name in self.globals.items() if label not in paired.globals},
            undescribed={label: each for label, each in self.undescribed.items() if label not in paired.globals},
            classes_with_data={each: None for each in self.classes_with_data if each not in compared},
            libraries_with_settings=self.libraries_with_settings - paired.libraries_with_settings,
        )

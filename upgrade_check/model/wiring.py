"""What a started application holds for its workflows, and what it read while it started."""

from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from structure.common.graphs import reachable
from upgrade_check.model.app import Watched
from upgrade_check.model.observation import HeapNode

# A gate is open once some node that was reached grants its name. Most are attributes' names, and these are the rest.
ANY_MEMBER = "#any member"  # some attribute is looked up by a computed name
ANY_METHOD = "#any method"  # a library is called that may call any method of what it is handed
METADATA = "#metadata"  # something may read the docstrings and annotations of what it is handed
REFLECTION = "#reflection"  # or of anything at all
FILES = "#files"
IMPORTS = "#imports"  # a string may be imported
SETTINGS = "the worker's plugins and interceptors"  # a root, since workflow code can ask them for anything
OPTIONS = "the worker's options"  # a root, with each that is not known to be harmless
LOGGING = "a log filter, formatter or handler"  # a root, with those that the manifest does not call harmless
VARIABLES = "the process's environment"  # the label of those that start-up has set, and that some code may read
QUEUE = "#queue "  # before its name: in the place of a workflow, it stands for the options of that queue's workers
NAMED = "%"  # before an edge's name: up to any `|`, it is what a report calls all that lies behind it
CALLED = "()"  # before an attribute's name: it is called, or read off a workflow's `self`
FORMATTING = ("format", "format_map")  # a template may name any attribute
ROW = "["  # before the fingerprint of a key's digest, in the edges of a dict whose keys are texts, numbers or members
KEYS = "#keys"  # the edge to those keys, in their order
BY_FIELD = "fields"  # the label of a value that a function reads only by its fields, with a gate for each
NOTHING = "None"  # its label
REGISTERED = "registered"  # the label of what an engine made of a step or a workflow
HANDED = "&"  # before an attribute's name: it is used as a value, and not called on the spot


class Survey(NamedTuple):
    """A request for the wiring of some workflows, each with the classes that its manifest entry has."""

    workflows: dict[str, list[Watched]]


class Code(NamedTuple):
    """The label of a first-party function."""

    file: str
    line: int
    qualname: str
    digest: str


class Global(NamedTuple):
    """The label of a name that code reads. Its one edge leads to the value."""

    kind: Literal["literal", "value", "getter", "code", "library"]
    is_called: bool  # and used in no other way
    holders: tuple[tuple[str, str], ...]  # the files that bind it, each with its name there
    is_interned: bool  # so a holder may have made the same value by itself
    is_as_written: bool = False  # it is a constant, with the value that its source spells


class Missing(NamedTuple):
    """The label of a name or an import that fails."""

    problem: str
    line: int
    module: str | None = None


@dataclass
class Wiring:
    nodes: list[HeapNode]
    roots: dict[str, int]
    grants: dict[int, frozenset[str]]
    is_whole: bool  # the walk stayed within its budget
    aliases: frozenset[str] = (
        frozenset()
    )  # the attributes, variables and classes through which other code holds its values

    @property
    def settings_hold_code(self) -> bool:
        """Whether the application has put functions of its own into a plugin, as a graph's nodes are."""
        nodes, starts = self.nodes, [self.roots[SETTINGS]] if SETTINGS in self.roots else []
        held = reachable(starts, lambda at: [index for _, index in nodes[at].edges if nodes[at].kind != "class"])
        return any(nodes[each].kind == "code" for each in held)


@dataclass
class StartUp:
    """By first-party file. Each set holds the files whose code was running when that happened."""

    loaded: dict[str, set[str]] = field(default_factory=dict)
    opened: dict[str, set[str]] = field(default_factory=dict)  # or looked for
    listed: dict[str, set[str]] = field(default_factory=dict)
    missed: dict[str, set[str]] = field(default_factory=dict)  # by the name of a module that was not found
    in_c: set[str] = field(default_factory=set)  # the packages whose code may open a file unseen
    ran: set[tuple[str, str]] = field(default_factory=set)  # functions, from when the first changed file was loaded
    # The functions that asked the world something and got no true answer, and the lines of theirs that it cost.
    unanswered: set[tuple[str, str]] = field(default_factory=set)
    skipped_lines: dict[str, set[int]] = field(default_factory=dict)

    def add(self, other: "StartUp") -> None:
        """What another process of the same build did."""
        for name, own in vars(self).items():
            theirs = getattr(other, name)
            own |= (
                {key: own.get(key, set()) | each for key, each in theirs.items()} if isinstance(own, dict) else theirs
            )


@dataclass
class Surveyed:
    workflows: dict[str, Wiring]
    start_up: StartUp
    elsewhere: dict[str, list[Wiring]] = field(default_factory=dict)  # in each further process that has the workflow

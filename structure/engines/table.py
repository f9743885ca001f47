"""What the analyser needs to know about an engine. Names are dotted, as code imports them."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal


@dataclass(frozen=True)
class CommandForm:
    kind: str
    key: str | None = None  # the recorded name, where every call has the same
    named_by: tuple[int, str] | None = None  # the position and keyword of the argument that names it
    prefix: str = ""  # of the recorded name
    topic: tuple[int, str] | None = None  # the argument that says which messages it takes
    inline: tuple[int, str] | None = None  # the argument with its options, if the named one is the step's own code
    # The arguments that decide whether it matches its record, or which result it gets. A method's receiver does too.
    compares: tuple[tuple[int | None, str], ...] = ()
    duration: tuple[int | None, str] | None = None  # the argument without which, or at zero, it records no timer
    is_awaited: bool = False  # calling it gives an awaitable
    payload_only: bool = False  # its arguments go to the engine, and hand nothing on to later code
    needs_one_of: tuple[str, ...] = ()  # of its keywords, or it raises
    deprecates: bool = False  # a patch, so that only its new branch is left


@dataclass(frozen=True)
class WorkerForm:
    """A call that bears on which queues are served. With no `queues`, it starts a process that takes any."""

    role: Literal["worker", "declared", "stored"]  # a declared queue lasts while code declares it, a stored one stays
    queues: tuple[int | None, str] | None = None  # the position and keyword of the argument that names them
    workflows: str | None = None  # the keyword that lists what it can run
    steps: str | None = None


@dataclass(frozen=True)
class EarlyPatching:
    """What a patch needs on the engine's earlier releases."""

    release: str  # how their versions begin
    setting: str
    blind_to: tuple[str, ...]  # the commands that leave their first row empty while they wait


@dataclass(frozen=True)
class EngineTable:
    name: str
    title: str
    package: str
    api: tuple[str, ...]  # prefixes under which the last part of a name is looked up in `commands`
    # Decorator -> workflow | entry | step | signal | update | query | neutral. `*` stands for any middle.
    decorators: dict[str, str]
    workflow_marks: tuple[str, ...]  # text without which a file cannot name the workflow decorator
    workflow_patterns: tuple[str, ...]
    step_kind: str
    commands: dict[str, CommandForm]
    methods: dict[str, CommandForm]  # commands issued through a handle, whose type is rarely known
    silent: frozenset[str] = frozenset()  # calls under `api` that are no command and draw nothing
    other_call: CommandForm | None = None  # any call under `api` not listed
    direct_child: tuple[CommandForm, ...] = ()  # what calling a workflow adds to starting it
    handler_setters: dict[str, str] = field(default_factory=dict)
    feeding_options: frozenset[str] = frozenset()  # options of a `payload_only` command that later code can see
    draws: frozenset[str] = frozenset()
    arguments_option: str = ""  # of a command, the one that lists its arguments in place of the only one
    encoded_on_replay: tuple[str, ...] = ()  # the kinds of command whose payloads a replay turns into JSON again
    payload_options: tuple[str, ...] = ()  # of those commands, the keywords that take payloads
    # By the call that makes an option: whether a command takes one that is made from those arguments.
    option_checks: dict[str, Callable[..., bool]] = field(default_factory=dict)
    display_options: tuple[str, ...] = ()  # of a command, those that only the engine's UI shows
    remembers_patches: bool = False  # a patch gives a run the same answer each time
    has_own_instance: bool = False  # each run has its own object, which no step sees
    import_wrappers: tuple[str, ...] = ()  # prefixes of the context managers that only serve imports
    hand_back: tuple[str, ...] = ()  # prefixes of the calls whose result is a payload
    message_kinds: tuple[str, ...] = ()  # of the commands whose results some other program sends
    senders: dict[str, CommandForm] = field(default_factory=dict)  # methods; `named_by` is the message
    validating_options: tuple[str, ...] = ()  # of a decorator, which then reads the annotations
    dynamic_option: str | None = None  # of a decorator, which then takes any name
    validator_mark: str | None = None  # as in `@handler.mark`
    constructor_mark: str | None = None  # the decorator of a constructor that takes the workflow's input
    usual_entry: str | None = None  # the method that is a class's body, where no decorator shows it
    steps_are_calls: bool = False  # calling a step's function issues the step
    steps_by_string: bool = False  # a string can name a step, which a worker must then list
    records_qualnames: bool = False  # and not bare names, by default
    starters: tuple[str, ...] = ()  # the decorators by which the engine starts a workflow, with arguments by position
    starts_by_keyword: bool = False  # a run's recorded input can name parameters
    listing_marks: tuple[str, ...] = ()  # as for workflows, of a file that may list a worker's steps
    listing_patterns: tuple[str, ...] = ()
    failure_settings: tuple[str, ...] = ()  # of the worker's settings, those that list exception types
    extension_settings: tuple[str, ...] = ()  # and those that list objects of a library's classes
    extension_suffixes: tuple[str, ...] = ()
    contrib: tuple[str, ...] = ()  # prefixes of the extensions that come with the engine
    unordered: tuple[str, ...] = ()  # calls whose results come in another order at each replay
    has_sandbox: bool = False
    bugs_hold_the_run: bool = False  # an error such as AttributeError fails only the task, by default
    reads_annotations: bool = False  # payloads are decoded to the annotated types
    without_results: tuple[str, ...] = ()  # the kinds of command that give back no payload
    objects_travel: bool = False  # a payload can be of any class, as with pickle
    step_marks: tuple[str, ...] = ()  # text of a file that may define a step which is named by a string
    worker_calls: tuple[str, ...] = ()  # the worker's own class first
    worker_settings: tuple[str, ...] = ()
    worker_bases: tuple[str, ...] = ()  # subclasses of these run as part of every workflow
    worker_hooks: dict[str, str] = field(default_factory=dict)  # base class -> its one method that matters
    judged_by_decoding: tuple[str, ...] = ()
    worker_forms: dict[str, WorkerForm] = field(default_factory=dict)
    worker_patterns: tuple[str, ...] = ()  # of a file that may hold one of those calls
    worker_extensions: tuple[str, ...] = ()  # a worker's keywords that can bring more workflows
    queue_option: str = ""  # of a command
    enqueuers: tuple[str, ...] = ()  # prefixes of the commands whose receiver or first argument is the queue
    own_queues: tuple[str, ...] = ()  # prefixes of the queues that every worker serves
    attribute_option: str | None = None  # of a command that sets search attributes, or the end of its name
    attribute_makers: tuple[str, ...] = ()  # classes whose methods take an attribute's name
    setting_takers: dict[str, str | None] = field(default_factory=dict)  # call -> the keyword with a dict of them
    replay_settings: tuple[str, ...] = ()  # of those settings, the ones that a replay needs
    upgrade_setting: str | None = None  # by which the engine moves runs to the newest build by itself
    outside_commands: dict[str, CommandForm] = field(default_factory=dict)  # calls of other packages that issue one
    replayed_options: tuple[str, ...] = ()  # of a step, those that change which records it takes
    patch_call: str = ""  # as users write it
    deprecation_call: str = ""
    deprecation_gives: bool | None = None
    awaited_suffix: str = ""  # of a call's form for async code, where the plain one raises
    patch_patterns: tuple[str, ...] = ()  # of a file that may call a patch or its deprecation
    patchless: dict[str, str] = field(default_factory=dict)  # decorator's last name -> the code where a patch raises
    patches_by_position: bool = False  # a marker takes the next row, so no other task may be issuing commands
    early_patching: EarlyPatching | None = None
    queries_replay: bool = False  # a closed run is replayed to answer a query

    def role_of(self, decorator: str) -> str | None:
        return self.decorators.get(decorator) or self.decorators.get(
            f"{decorator.partition('.')[0]}.*.{decorator.rpartition('.')[2]}"
        )

    def api_name(self, dotted: str) -> str | None:
        return dotted.rpartition(".")[2] if dotted.startswith(self.api) else None

    def patch_spelling(self, *, deprecates: bool = False, is_async: bool, owner: str = "") -> str:
        """`owner` is a file's own name for what has the call."""
        usual, _, verb = (self.deprecation_call if deprecates else self.patch_call).partition(".")
        call = f"{owner or usual}.{verb}"
        return f"await {call}{self.awaited_suffix}" if is_async and self.awaited_suffix else call

    @cached_property
    def inline_steps(self) -> set[str]:
        return {name for name, form in (self.commands | self.methods).items() if form.inline}

    @cached_property
    def patch_prefix(self) -> str:
        return next(form.prefix for form in self.commands.values() if form.kind == "patch")

"""What the analyser needs to know about an engine. Names are dotted, as code imports them."""

from dataclasses import dataclass, field


@dataclass(frozen=True)
class CommandForm:
    kind: str
    key: str | None = None  # the recorded name, where every call has the same
    named_by: tuple[int, str] | None = None  # the position and keyword of the argument that names it
    prefix: str = ""  # of the recorded name
    topic: tuple[int, str] | None = None  # the argument that says which messages it takes
    inline: bool = False  # the named argument is the step's own code, and the first holds its options
    payload_only: bool = False  # its arguments go to the engine, and hand nothing on to later code


@dataclass(frozen=True)
class EngineTable:
    name: str
    package: str
    api: tuple[str, ...]  # prefixes under which the last part of a name is looked up in `commands`
    # Decorator -> workflow | entry | step | signal | update | query | neutral. `*` stands for any middle.
    decorators: dict[str, str]
    workflow_marks: tuple[str, ...]  # text without which a file cannot name the workflow decorator
    workflow_patterns: tuple[str, ...]
    step_kind: str
    commands: dict[str, CommandForm]
    methods: dict[str, CommandForm]  # commands issued through a handle, whose type is rarely known
    loggers: tuple[str, ...]
    silent: frozenset[str] = frozenset()  # calls under `api` that are no command and draw nothing
    other_call: CommandForm | None = None  # any call under `api` not listed
    direct_child: tuple[CommandForm, ...] = ()  # what calling a workflow adds to starting it
    handler_setters: dict[str, str] = field(default_factory=dict)
    feeding_options: frozenset[str] = frozenset()  # options of a `payload_only` command that later code can see
    draws: frozenset[str] = frozenset()
    reads_annotations: bool = False  # payloads are decoded to the annotated types
    objects_travel: bool = False  # a payload can be of any class, as with pickle
    step_marks: tuple[str, ...] = ()  # text of a file that may define a step which is named by a string
    worker_calls: tuple[str, ...] = ()  # the worker's own class first
    worker_settings: tuple[str, ...] = ()
    worker_bases: tuple[str, ...] = ()  # subclasses of these run as part of every workflow
    worker_hooks: dict[str, str] = field(default_factory=dict)  # base class -> its one method that matters
    judged_by_decoding: tuple[str, ...] = ()

    def role_of(self, decorator: str) -> str | None:
        return self.decorators.get(decorator) or self.decorators.get(
            f"{decorator.partition('.')[0]}.*.{decorator.rpartition('.')[2]}"
        )

    def api_name(self, dotted: str) -> str | None:
        return dotted.rpartition(".")[2] if dotted.startswith(self.api) else None

"""The report that the check and every gate produce, and that every format renders."""

from collections.abc import Iterable, Iterator
from typing import Literal, NamedTuple, Self

from pydantic import BaseModel, computed_field, model_validator

from upgrade_check.model.kinds import OF_BEHAVIOUR, FailOn, Risk, Verdict, verdict_of
from upgrade_check.model.rehearsal import Likelihood, Rehearsal, Rehearsed
from upgrade_check.model.rollout import BuildStatus, Rollout
from upgrade_check.model.run import CurrentBuild

Proof = Literal["unchanged", "passed-helper", "frontier", "same-behaviour", "freed"]
LACKS = "the check lacks the worker's"  # begins a reason that no acceptance can mend
WORST_FIRST: tuple[Verdict, ...] = ("pin", "review", "migrate")


class Finding(BaseModel):
    kind: str
    detail: str
    event_index: int | None = None
    file: str | None = None
    line: int | None = None
    cause: str = ""
    accepted: str | None = None  # the reason given
    child: str | None = None  # the run whose findings are all that this one is about

    @property
    def verdict(self) -> Verdict:
        return verdict_of(self.kind)


class Identity(NamedTuple):
    """What tells a run from the others that were judged alike."""

    execution_id: str
    shard: str
    engine_run_id: str | None
    history_length: int
    progress: int | None

    @property
    def order(self) -> tuple[str, str, str]:
        return self.execution_id, self.shard, self.engine_run_id or ""


class RunResult(BaseModel):
    execution_id: str
    workflow_name: str
    verdict: Verdict
    findings: list[Finding] = []
    changes: tuple[str, ...] | None = None  # that its findings follow from
    risk: Risk | None = None  # of a run in review
    likelihood: Likelihood | None = None  # of a run in review, if its workflow was rehearsed
    compatibility: str | None = None  # of its workflow, where it has findings
    cleared_by: Proof | None = None
    accepted: bool = False
    outcome: str | None = None  # a gate's own word for it
    stands: str | None = None  # the command that it waits for
    at: str | None = None  # file:line, in the candidate
    ready: str | None = None  # what has come for it there, and no worker has taken yet
    shard: str = ""
    state: str = ""
    build: str | None = None
    deployment: str | None = None
    engine_run_id: str | None = None
    is_pinned: bool | None = None  # to its build, by the engine
    next_build: str | None = None  # that would take its next task, if not its own
    is_stranded: bool | None = None  # no worker of that build polls its queue, where the engine shows that
    is_freed: bool | None = None  # the candidate replays it, and the baseline cannot
    application: str | None = None
    is_foreign: bool | None = None  # neither build has its workflow, if there are manifests to tell
    history_length: int = 0
    progress: int | None = None  # its last event that is more than an attempt at a task
    open_children: dict[str, str] | None = None

    @property
    def identity(self) -> Identity:
        return Identity(self.execution_id, self.shard, self.engine_run_id, self.history_length, self.progress)

    def under(self, identity: Identity) -> Self:
        """A copy, for another run that was judged alike."""
        return self.model_copy(update={**identity._asdict(), "findings": [each.model_copy() for each in self.findings]})

    @property
    def holder(self) -> str | None:
        """The build that it depends on."""
        return self.next_build or self.build

    @property
    def passes(self) -> bool:
        return self.verdict == "migrate" or self.accepted or self.outcome == "diverged_expected"


class Cause(BaseModel):
    id: str
    kind: str
    verdict: Verdict
    runs: int
    workflow_name: str
    detail: str
    of_schedules: bool = False  # `runs` and `examples` then count and name schedules
    why: str = ""  # what most of its runs were told
    file: str | None = None
    line: int | None = None
    stands: dict[str, int] = {}
    examples: list[str] = []
    code: str | None = None  # digest of the code on both sides, which an acceptance is bound to
    source: list[str] = []  # the changed lines, as a unified diff
    risk: Risk | None = None  # the worst among its runs in review
    fix: str = ""
    pinned_runs: int = 0  # for this cause or another
    accepted_runs: int = 0
    reason: str | None = None


class EditedPart(BaseModel):
    title: str
    file: str | None = None
    line: int | None = None


class Change(BaseModel):
    """One decision: an edit, or edits that only make sense together, and all that follows from that."""

    id: str
    title: str
    file: str | None = None
    line: int | None = None
    diff: list[str] = []  # or the candidate's lines, where the baseline's source is not at hand
    diff_lines: list[tuple[int | None, int | None]] = []  # each line's number in the baseline and in the candidate
    edits: list[EditedPart] = []
    files: list[str] = []  # that it may come from, if those are known. A standing rule must match them all.
    is_patched: bool = False  # all that it changes lies behind patches that the baseline lacks
    cures: dict[str, str] = {}  # by the kind of finding, where the usual advice would not work
    is_an_edit: bool = True  # False for findings that no edit is known to explain
    causes: list[str] = []
    verdict: Verdict = "review"
    risk: Risk | None = None
    workflows: list[str] = []
    runs: int = 0  # with their parents
    schedules: int = 0
    outcomes: dict[str, int] = {}  # how many of those have each kind of finding
    worst_outcomes: dict[str, int] = {}  # the same, with each counted once, under its gravest kind
    pinned_runs: int = 0  # for this change or another
    accepted_runs: int = 0
    reason: str | None = None  # once it is accepted for all its runs
    stands: dict[str, int] = {}
    examples: list[str] = []
    rehearsal: Rehearsal | None = None
    likelihood: float | None = None  # the mean share, over those of its runs that have one
    runs_with_a_likelihood: int = 0

    @property
    def is_moot(self) -> bool:
        """Other changes pin all its runs."""
        return self.verdict != "pin" and not self.schedules and self.pinned_runs == self.runs

    @property
    def is_open(self) -> bool:
        return self.reason is None and not self.is_moot


class Break(BaseModel):
    """A workflow whose candidate cannot replay every history that its baseline can."""

    workflow_name: str
    reason: str
    file: str | None = None
    line: int | None = None
    fix: str = ""

    def __str__(self) -> str:
        return f"{self.file}:{self.line} {self.reason}. {self.fix}."


class Branch(BaseModel):
    """One way through an `if` or a `try`, or a loop's body."""

    fork: str  # the same for all the ways through one statement
    label: str
    condition: str = ""  # the statement's own first line
    changed: bool = False  # that line is edited


class Stage(BaseModel):
    """A command in a workflow's diagram, or a statement that is edited or that leaves its branch."""

    name: str
    within: str
    at: str
    changed: bool = False
    leaves: bool = False  # so its way does not join the others again
    branches: list[Branch] = []  # that it lies in, from the outermost


class Coverage(BaseModel):
    """How much of the fleet a bundle holds."""

    sampled: int
    in_flight: int | None = None  # unknown without a bundle manifest
    is_lower_bound: bool = False

    @property
    def is_whole(self) -> bool:
        return self.sampled == self.in_flight and not self.is_lower_bound


class Worker(BaseModel):
    """One of the candidate's, as it was seen to start. `*` stands for any name."""

    queue: str
    workflows: list[str]
    activities: list[str]


class Report(BaseModel):
    format: Literal["upgrade-check-report/1"] = "upgrade-check-report/1"
    gate: Literal["check", "replay-drift-gate", "replay-verify", "shapes"] = "check"
    answer: str = ""  # whether to deploy, in a sentence
    decisions: int = 0  # the changes that are open
    changes: list[Change] = []
    engine: str | None = None
    workers: list[Worker] = []  # if --worker started them
    runs: list[RunResult]
    schedules: list[RunResult] = []  # those whose next run would not work, each under the schedule's id
    breaking: list[Break] = []  # whether or not a run of it is in flight
    causes: list[Cause] = []
    rehearsals: list[Rehearsed] = []
    rollout: list[Rollout] | None = None  # None if no builds were compared
    by_build: list[BuildStatus] = []
    is_a_rollback: bool = False  # the candidate is an earlier commit than a baseline
    drains: bool = False  # each build's baseline was found by its id
    checked_at: str | None = None  # in UTC, for a report of `watch`
    incomplete: list[str] = []
    notes: list[str] = []
    basis: list[str] = []  # what the verdicts rest on
    fail_on: FailOn = "review"
    exit_code: int = 0
    shards: list[str] = []
    out_of_scope: int = 0
    narrowed: bool = False  # a filter left part of the fleet out
    whole_for: list[str] = []  # if that filter is only of task queues or an application: their names
    unchanged_workflows: list[str] = []  # any run of these would migrate, wherever it stood
    coverage: Coverage | None = None
    baseline_builds: list[str] = []
    current_builds: dict[str, dict[str, CurrentBuild]] = {}  # by namespace, and then by Worker Deployment
    candidate_build: str | None = None
    builds: str | None = None  # digest of the manifests, so that parts of different checks never merge
    scope: str | None = None  # digest of the filters and shards, for the same reason
    partition: tuple[int, int] | None = None
    schema_name: str | None = None
    unused_acceptances: list[str] = []
    standing_rules: list[str] = []  # those that accepted a finding
    stages: dict[str, list[Stage]] = {}
    acceptance_file: str | None = None  # that the check was given
    explain_flags: str | None = None  # with which `explain` sees what the check saw, for a shell

    _identities: Iterable[Identity] | None = None

    def with_identities(self, identities: Iterable[Identity] | None) -> Self:
        """For a report in which several runs share one result. Those are right for counting, and lack an id."""
        self._identities = identities
        return self

    def lines(self) -> Iterator[RunResult]:
        """Each run under its own id."""
        for run, identity in zip(self.runs, self._identities or (each.identity for each in self.runs), strict=True):
            yield run if run.execution_id else run.under(identity)

    @property
    def judged(self) -> list[RunResult]:
        return [*self.runs, *self.schedules]

    @property
    def is_sample(self) -> bool:
        return bool(self.coverage and not self.coverage.is_whole)

    @property
    def not_side_by_side(self) -> list[Rollout]:
        return [each for each in self.rollout or () if each.side_by_side != "compatible"]

    @property
    def is_partial(self) -> bool:
        """Whether runs of the same workers may have gone unchecked."""
        return self.is_sample or ((self.narrowed or self.out_of_scope > 0) and not self.whole_for)

    def count(self, verdict: Verdict) -> int:
        return sum(run.verdict == verdict for run in self.runs)

    @computed_field  # type: ignore[prop-decorator]
    @property
    def migrate(self) -> int:
        return self.count("migrate")

    @computed_field  # type: ignore[prop-decorator]
    @property
    def review(self) -> int:
        return self.count("review")

    @computed_field  # type: ignore[prop-decorator]
    @property
    def pin(self) -> int:
        return self.count("pin")

    @computed_field  # type: ignore[prop-decorator]
    @property
    def accepted(self) -> int:
        return sum(run.accepted for run in self.runs)

    @model_validator(mode="after")
    def _never_accepts_a_pin(self) -> Self:
        if any(run.accepted and run.verdict != "review" for run in self.judged):
            raise ValueError("only a run in review can be accepted")
        return self

    def fails(self, run: RunResult) -> bool:
        tolerates_its_risk = self.fail_on == "pin" or (self.fail_on, run.risk) == ("breakage", "behaviour")
        return not run.passes and not (run.verdict == "review" and tolerates_its_risk)

    def settle(self) -> Self:
        """Set each risk, and the check's exit code, from what it found."""
        in_review = [run for run in self.judged if run.verdict == "review"]
        for run in in_review:
            is_benign = run.compatibility == "compatible" and all(each.kind in OF_BEHAVIOUR for each in run.findings)
            run.risk = "behaviour" if is_benign else "breakage"
        parents = [run for run in in_review if any(each.kind == "child-not-cleared" for each in run.findings)]
        sound = {run.execution_id for run in self.runs if run.verdict == "migrate" or run.risk == "behaviour"}
        while exposed := [
            run for run in parents if run.risk == "behaviour" and (run.open_children or {}).keys() - sound
        ]:
            for run in exposed:
                run.risk = "breakage"
                sound.discard(run.execution_id)
        at_risk = {each.cause for run in in_review if run.risk == "breakage" for each in run.findings}
        for cause in (each for each in self.causes if each.verdict == "review"):
            cause.risk = "breakage" if cause.id in at_risk else "behaviour"
        self.exit_code = 2 if self.incomplete else int(any(map(self.fails, self.judged)))
        return self

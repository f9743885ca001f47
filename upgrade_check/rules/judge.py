"""Applies the rules to one run."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property

from structure.comparison.compatibility.answer import Answer, Compatibility
from structure.comparison.pairing import Comparison
from structure.engines import TABLES
from structure.frameworks import framework_of
from structure.workflows.code_ahead import Excerpts
from upgrade_check.model.kinds import Verdict, verdict_of
from upgrade_check.model.observation import Observation
from upgrade_check.model.report import WORST_FIRST, Proof
from upgrade_check.rules.case import Case, RawFinding
from upgrade_check.rules.computed_names import concealer
from upgrade_check.rules.findings import queue_options
from upgrade_check.rules.findings.changed_code import changed_code
from upgrade_check.rules.findings.dependency_changed import dependency_changed
from upgrade_check.rules.findings.input_drift import input_drift
from upgrade_check.rules.findings.message_lost import message_lost
from upgrade_check.rules.findings.missing_ahead import barred_ahead
from upgrade_check.rules.findings.queue_not_served import Serving
from upgrade_check.rules.findings.replay_problems import replay_problems
from upgrade_check.rules.findings.wedges_if_passed import wedges_if_passed
from upgrade_check.rules.proofs.freed import MOOT, is_freed, why_not_cleared
from upgrade_check.rules.proofs.frontier import CODE, IN_REACH, PLACE, STILL_AHEAD, FrontierProof, Obstacle, code_ahead
from upgrade_check.rules.proofs.passed_helper import CommandName, PassedHelpers
from upgrade_check.rules.proofs.same_behaviour import SameBehaviour
from upgrade_check.rules.proofs.used_up import has_used_up_its_signals
from upgrade_check.rules.wiring.changed import Rewiring, as_finding
from upgrade_check.rules.wiring.start_up import GIVE_WORKER


@dataclass
class Judgement:
    findings: list[RawFinding]
    cleared_by: Proof | None = None
    obstacles: list[Obstacle] | None = None  # None if the frontier proof was not tried
    acts_otherwise: str | None = None  # why the third proof failed, if it was tried
    compatibility: Compatibility | None = None  # of the workflow, for a run with findings
    is_freed: bool = False

    @property
    def verdict(self) -> Verdict:
        """With neither a finding nor a proof, it is in review."""
        verdicts = (verdict_of(each.kind) for each in self.findings)
        return min(verdicts, key=WORST_FIRST.index, default="migrate" if self.cleared_by else "review")


@dataclass
class Judge:
    """For the runs of one workflow on one baseline."""

    comparison: Comparison | None
    fingerprint: Callable[..., str]
    unavailable: str | None = None  # why the manifests cannot support a verdict
    serving: Serving | None = None
    code_names: frozenset[str] | None = None  # of the commands that the manifests spell
    excerpts: Callable[[], tuple[Excerpts, Excerpts]] | None = None  # the first call analyses both builds
    rewiring: Rewiring = field(default_factory=Rewiring)
    held_upgrades: dict[str, tuple[str, str]] = field(default_factory=dict)
    shares_packages: bool = True
    lacks: str | None = None  # the worker's settings that the check was not given
    compatibility: Callable[[], Answer] | None = None

    @cached_property
    def passed_helpers(self) -> PassedHelpers:
        assert self.comparison
        return PassedHelpers(self.comparison)

    @cached_property
    def may_be_unsteady(self) -> bool:
        """Whether two replays of one build can differ."""
        bodies = self.comparison.new.bodies if self.comparison else []
        has_agents = any(
            map(framework_of, {*self.rewiring.libraries, *(name for each in bodies for name in each.packages)})
        )
        has_hazards = any(each.kind in ("clock", "randomness") for body in bodies for each in body.hazards)
        return self.rewiring.has_noise or has_agents or has_hazards

    @cached_property
    def _frontier(self) -> FrontierProof:
        assert self.comparison and self.excerpts
        return FrontierProof(self.comparison, *self.excerpts(), self.rewiring)

    @cached_property
    def _behaviour(self) -> SameBehaviour:
        assert self.comparison
        return SameBehaviour(self.comparison, self.rewiring, self.fingerprint)

    @cached_property
    def _for_every_run(self) -> list[RawFinding]:
        found = [RawFinding("structure-unavailable", self.unavailable)] if self.unavailable else []
        if self.lacks:
            found.append(RawFinding("structure-unavailable", self.lacks))
        if self.comparison:
            found += dependency_changed(self.comparison, self.held_upgrades)
            copies = self.comparison.copies
            found += (RawFinding("wiring-changed", each.summary, file=each.file, files=(each.file,)) for each in copies)
        return [*found, *map(as_finding, self.rewiring.unsettled)]

    def __call__(self, observation: Observation, baseline: Observation | None = None) -> Judgement:
        judgement = self._judge(observation, baseline)
        if baseline and is_freed(observation, baseline):
            self._free(judgement, observation, baseline)
        if computed := self.computed_names(observation, baseline):
            conceal = concealer(computed)
            judgement.findings = [
                replace(each, summary=conceal(each.summary), particulars=conceal(each.particulars))
                for each in judgement.findings
            ]
            judgement.obstacles = judgement.obstacles and [
                replace(each, reason=conceal(each.reason)) for each in judgement.obstacles
            ]
        return judgement

    def _free(self, judgement: Judgement, observation: Observation, baseline: Observation) -> None:
        judgement.is_freed = True
        why = why_not_cleared(observation, baseline)
        moot = [each for each in judgement.findings if each.kind in MOOT or each.summary == self.unavailable]
        judgement.findings = [each for each in judgement.findings if each not in moot]
        if why:
            judgement.findings += [replace(each, particulars=why) for each in moot]
        elif not judgement.findings:
            judgement.cleared_by, judgement.obstacles, judgement.acts_otherwise = "freed", None, None

    def computed_names(self, observation: Observation, baseline: Observation | None = None) -> set[str]:
        names = observation.computed_names
        if baseline:  # what either build spells is code
            names = (names | baseline.computed_names) - _spelled_by(observation) - _spelled_by(baseline)
        return names - (self.code_names or set())

    def _judge(self, observation: Observation, baseline: Observation | None) -> Judgement:
        is_rewired = bool(self.rewiring or self.held_upgrades)
        is_observed = bool(self.serving and self.serving.is_observed)
        observation = self._less_what_is_used_up(self._less_what_is_passed(observation), baseline)
        case = Case(observation, self.comparison, baseline, is_rewired, self.shares_packages, is_observed)
        findings = [*map(self._unless_set_up, replay_problems(case)), *message_lost(case, self.fingerprint)]
        if any(each.kind == "workflow-not-registered" for each in findings):
            return Judgement(findings)
        findings += (of_its_workers := list(self._of_its_workers(observation)))
        is_changed = self.comparison and self.comparison.changes
        doubts, cleared = list[RawFinding](), set[CommandName]()
        if self.comparison and is_changed:
            doubts, cleared = changed_code(self.comparison, self.passed_helpers, observation)
        doubts += [as_finding(each) for each in self.rewiring.differences if not (each.is_told and doubts)]
        doubts += input_drift(case, cleared)
        judgement = Judgement([*findings])
        if not doubts and (self.comparison or observation.is_engines_own):
            judgement.cleared_by = "passed-helper" if is_changed else "unchanged"
        if doubts and baseline and self.excerpts and not observation.is_cut_short:
            judgement.obstacles = self._frontier.obstacles(baseline, observation)
            doubts = [
                self._with_obstacle(each, judgement.obstacles, observation) for each in doubts if judgement.obstacles
            ]
            judgement.cleared_by = None if doubts else "frontier"
        may_be_unread = doubts and any(
            each.parts or each.of_children or each.through_methods_of for each in self.rewiring.differences
        )
        is_edited = may_be_unread or any(each.change for each in doubts)
        if is_edited and not (findings or observation.is_cut_short) and (baseline or not self.excerpts):
            has_drifted = any(each.kind == "input-drift" for each in doubts)
            judgement.acts_otherwise = self._behaviour.obstacle(observation, baseline, has_drifted=has_drifted)
            if not judgement.acts_otherwise:
                doubts, judgement.cleared_by, judgement.obstacles = [], "same-behaviour", None
            elif baseline and self.excerpts and self._behaviour.holds_ahead(self._frontier, observation, baseline):
                doubts, judgement.cleared_by, judgement.obstacles, judgement.acts_otherwise = [], "frontier", [], None
        if any(each.change for each in doubts):  # so that accepting the edit does not let these through
            doubts += map(as_finding, self.rewiring.also_set)
        if doubts and baseline and self.comparison:
            doubts += barred_ahead(self.comparison, observation, baseline)
        judgement.findings += [*doubts, *self._for_every_run]
        if self.compatibility and (judgement.findings or observation.open_children):
            answer = self.compatibility()
            is_seen = not (self.rewiring.unsettled or of_its_workers) or answer.compatibility == "breaking"
            judgement.compatibility = answer.compatibility if is_seen else "undecided"
            if doubts and not findings and not observation.ending:
                judgement.findings += wedges_if_passed(answer, observation)
        return judgement

    def _less_what_is_passed(self, observation: Observation) -> Observation:
        """A run whose frames lead to no read of a missing field may not fail, although a step could read it too."""
        if not (self.excerpts and observation.frontier and any(each.met_at for each in observation.problems)):
            return observation
        side = self.excerpts()[1]
        if (ahead := code_ahead(side, observation.frontier)) is None:
            return observation
        problems = [
            replace(each, kind="payload-lossy")
            if each.met_at and not any(side.can_reach(ahead, *at) for at in each.met_at)
            else each
            for each in observation.problems
        ]
        return replace(observation, problems=problems)

    def _less_what_is_used_up(self, observation: Observation, baseline: Observation | None) -> Observation:
        last = max((each.event_index for each in observation.recorded), default=0)
        signals = (each for each in observation.problems if each.if_changed and each.if_changed[0] == "signal")
        unhandled = [each for each in signals if (each.event_index or last) < last]  # the run went on after these
        if not (unhandled and baseline and self.excerpts) or observation.is_cut_short:
            return observation
        if not has_used_up_its_signals(self._frontier, baseline, observation):
            return observation
        problems = [replace(each, kind="payload-lossy") if each in unhandled else each for each in observation.problems]
        return replace(observation, problems=problems)

    def _of_its_workers(self, observation: Observation) -> Iterator[RawFinding]:
        if self.serving:
            yield from self.serving.findings(observation)
            yield from queue_options.of_the_runs_queue(self.serving.settings, observation.queue, self.comparison)

    def _unless_set_up(self, raw: RawFinding) -> RawFinding:
        """A replay that lacks part of the worker's set-up can fail where the worker would not."""
        if self.lacks and raw.kind in ("already-broken", "history-undecodable"):
            return replace(raw, particulars=self.lacks)
        unrun = [each for each in self.rewiring.unsettled if GIVE_WORKER in each.particulars]
        if raw.kind == "replay-failed" and unrun:
            return replace(raw, kind="wiring-changed", particulars=f"{unrun[0].summary}; {GIVE_WORKER}")
        return raw

    def _with_obstacle(self, raw: RawFinding, obstacles: list[Obstacle], observation: Observation) -> RawFinding:
        first = obstacles[0]
        ahead = [name for name in self._new_patches if name not in observation.patches]
        repeats_it = first.reason in (STILL_AHEAD + raw.summary, f"{raw.summary}, and {IN_REACH}")
        reason = IN_REACH if repeats_it else first.reason
        if first.condition == PLACE and observation.stands:
            reason += f", at {observation.stands[0].file}:{observation.stands[0].line}"
        if ahead and self.comparison:
            prefix = TABLES[self.comparison.new.engine].patch_prefix
            reason += f"; the run has not passed patch {ahead[0].removeprefix(prefix)}"
        elif passed := [name for name in self._new_patches if observation.patches.get(name) is False]:
            reason += f"; the run keeps the old branch of patch {passed[0]} until it ends or continues as new"
        raw = replace(raw, particulars="; ".join(filter(None, (reason, raw.particulars))))
        if raw.kind == "step-not-passed" and first.condition != CODE:
            raw = replace(raw, kind="value-drift")
        body = raw.change and raw.change.body
        is_inside = body and raw.file == first.file and body.line <= (first.line or 0) <= body.last_line
        return replace(raw, line=first.line) if is_inside and first.condition == CODE else raw

    @cached_property
    def _new_patches(self) -> list[str]:
        assert self.comparison
        old, new = (
            {step.key for step in side.commands if step.kind == "patch" and step.key}
            for side in (self.comparison.old, self.comparison.new)
        )
        return sorted(new - old)


def _spelled_by(observation: Observation) -> set[str | None]:
    return {each.key for each in observation.emitted} - observation.computed_names

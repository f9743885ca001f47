"""Each rule, called on what real replays of really parked runs observed."""

from dataclasses import replace
from functools import partial

import pytest

from tests.engines.dbos import finding_cases as dbos_cases
from tests.engines.temporal import finding_cases as temporal_cases
from tests.rules import frontier_cases, helper_cases, recorded_cases
from tests.support import table
from tests.support.dialects import module_in
from tests.support.project import MARKER, write
from tests.support.recorded import record
from upgrade_check.rules.findings.changed_code import changed_code
from upgrade_check.rules.findings.child_not_cleared import child_not_cleared
from upgrade_check.rules.findings.dependency_changed import dependency_changed
from upgrade_check.rules.findings.input_drift import input_drift
from upgrade_check.rules.findings.message_lost import message_lost
from upgrade_check.rules.findings.replay_problems import replay_problems
from upgrade_check.rules.proofs.frontier import CODE, HIDDEN, PLACE, STATE


def named(rows, names):
    by_name = {each.name: each for each in rows}
    return [by_name[each] for each in names.split()]


IN_DIALECT = helper_cases.ROWS + named(
    frontier_cases.ROWS, "local_same local_differs code_ahead_differs iterator_differs library_state"
)
ON_DBOS = recorded_cases.ON_DBOS + named(
    dbos_cases.ROWS,
    "unchanged reordered renamed raises broken_before past_argument argument_drifts "
    "step_ahead boundary topic_renamed message_kept child_unchanged child_changed patch_not_reached",
)
ON_TEMPORAL = recorded_cases.ON_TEMPORAL + named(
    temporal_cases.ROWS, "unchanged constant past_signal_handler signal_field_renamed helper_feeds_later"
)


@pytest.fixture(scope="module")
def on_dbos(tmp_path_factory):
    writers = {each.name: partial(module_in, "sync") for each in IN_DIALECT}
    rows, folder = ON_DBOS + IN_DIALECT, tmp_path_factory.mktemp("dbos")
    project = table.build(folder, "dbos", rows, lambda name, text: writers.get(name, dbos_cases.module_of)(name, text))
    write(project.old, {"requirements.txt": "click==8.1"})
    write(project.new, {"requirements.txt": "click==8.2"})
    table.park(project.on_dbos(), rows)
    return record(project)


@pytest.fixture(scope="module")
def on_temporal(tmp_path_factory, temporal):
    project = table.build(tmp_path_factory.mktemp("temporal"), "temporal", ON_TEMPORAL, temporal_cases.module_of)
    table.park(project.on_temporal(*temporal.new_namespace()), ON_TEMPORAL)
    return record(project)


def kinds(findings):
    return [each.kind for each in findings]


def test_no_observation_holds_a_payload(on_dbos, on_temporal):
    for each in (*on_dbos.values(), *on_temporal.values()):
        assert MARKER not in repr((each.observation, each.baseline))


class TestReplayProblems:
    def test_a_clean_replay_has_none(self, on_dbos):
        assert kinds(replay_problems(on_dbos["unchanged"].case())) == []

    def test_a_departure_keeps_its_place_and_both_commands(self, on_dbos):
        [found] = replay_problems(on_dbos["reordered"].case())
        assert (found.kind, found.file, found.commands) == ("nondeterminism", "reordered.py", ("a", "b"))

    def test_an_unregistered_workflow_has_no_place(self, on_dbos):
        [found] = replay_problems(on_dbos["renamed"].case())
        assert (found.kind, found.file) == ("workflow-not-registered", None)

    def test_only_the_baseline_can_show_that_a_run_was_already_broken(self, on_dbos):
        assert kinds(replay_problems(on_dbos["broken_before"].case(baseline=False))) == ["nondeterminism"]
        assert kinds(replay_problems(on_dbos["broken_before"].case())) == ["already-broken"]
        assert kinds(replay_problems(on_dbos["raises"].case())) == ["replay-failed"]

    def test_a_doubt_about_the_history_counts_only_if_the_workflow_may_have_changed(self, on_temporal):
        run = on_temporal["signal_field_renamed"]
        for manifests in (True, False):
            assert kinds(replay_problems(run.case(manifests=manifests))) == ["payload-lossy"]
        assert kinds(replay_problems(replace(run.case(), comparison=on_temporal["unchanged"].comparison))) == []

    def test_a_signal_is_named_only_if_the_baselines_code_names_it(self, on_temporal):
        run = on_temporal["past_signal_handler"]
        [known], [unknown] = (replay_problems(run.case(manifests=each)) for each in (True, False))
        assert (known.kind, known.detail) == ("message-lost", "signal note has no handler")
        assert unknown.kind == "message-lost" and "note" not in unknown.detail


class TestMessageLost:
    def test_a_pending_topic_that_the_candidate_never_receives(self, on_dbos):
        run = on_dbos["topic_renamed"]
        [found] = message_lost(run.case(), run.judge.fingerprint)
        assert (found.kind, found.file) == ("message-lost", "topic_renamed.py") and "topic note" in found.detail
        assert kinds(message_lost(run.case(manifests=False), run.judge.fingerprint)) == []

    @pytest.mark.parametrize("name", ["message_kept", "topic_computed", "other_topic_pending"])
    def test_any_other_pending_message_is_not_lost_by_the_change(self, on_dbos, name):
        run = on_dbos[name]
        assert run.observation.pending_topics
        assert kinds(message_lost(run.case(), run.judge.fingerprint)) == []


class TestInputDrift:
    def test_dbos_records_no_arguments_so_it_takes_the_baseline(self, on_dbos):
        run = on_dbos["argument_drifts"]
        [found] = input_drift(run.case(), set())
        assert (found.kind, found.commands, found.file) == ("input-drift", ("b",), "argument_drifts.py")
        assert kinds(input_drift(run.case(baseline=False), set())) == []

    @pytest.mark.parametrize("manifests", [True, False])
    def test_temporals_history_is_enough(self, on_temporal, manifests):
        [found] = input_drift(on_temporal["constant"].case(manifests=manifests, baseline=False), set())
        assert (found.kind, found.commands) == ("input-drift", ("one",))

    def test_unchanged_code_is_not_blamed(self, on_temporal):
        case = replace(on_temporal["constant"].case(baseline=False), comparison=on_temporal["unchanged"].comparison)
        assert kinds(input_drift(case, set())) == []

    def test_a_command_is_told_once_where_it_first_drifts(self, on_dbos):
        run = on_dbos["drifts_in_a_loop"]
        [found] = input_drift(run.case(), set())
        assert found.event_index == run.observation.recorded[1].event_index

    def test_a_cleared_command_may_drift(self, on_dbos):
        assert kinds(input_drift(on_dbos["argument_drifts"].case(), {("step", "b")})) == []


class TestChangedCode:
    @pytest.mark.parametrize(
        ("name", "found", "cleared"),
        [
            ("unchanged", [], set()),
            ("step_ahead", ["root-changed"], set()),
            ("boundary", ["unknown-boundary"], set()),
            ("not_reached", ["step-not-passed"], set()),
            ("return_value", ["value-drift"], set()),
            ("passed", [], {("step", "b")}),
        ],
    )
    def test_each_change_is_a_finding_or_clears_its_commands(self, on_dbos, name, found, cleared):
        run = on_dbos[name]
        findings, commands = changed_code(run.comparison, run.judge.passed_helpers, run.observation)
        assert (kinds(findings), commands) == (found, cleared)


RULES = {"handler": 1, "than once": 2, "elsewhere": 3, "too": 5, "emits": 4, "completed": 6, "went on": 7, "returns": 8}


class TestPassedHelper:
    @pytest.mark.parametrize("row", [each for each in helper_cases.ROWS if each.says], ids=lambda row: row.name)
    def test_the_rule_that_fails(self, on_dbos, row):
        run = on_dbos[row.name]
        [change] = run.comparison.changes
        failure = run.judge.passed_helpers.check(change, run.observation.recorded)
        assert failure.rule == next(number for words, number in RULES.items() if words in row.says)

    def test_a_child_that_has_started_answers_for_itself(self, on_dbos):
        run = on_dbos["child_changed"]
        [change] = run.comparison.changes
        assert run.judge.passed_helpers.check(change, run.observation.recorded) == set()


class TestFrontier:
    @pytest.mark.parametrize(
        ("name", "conditions"),
        [
            ("local_same", []),
            ("waits_with_another_argument", [PLACE]),
            ("code_ahead_differs", [CODE]),
            ("local_differs", [STATE]),
            ("iterator_differs", [HIDDEN]),
            ("library_state", [HIDDEN]),
        ],
    )
    def test_the_conditions_that_fail(self, on_dbos, name, conditions):
        assert [each.condition for each in on_dbos[name].obstacles()] == conditions

    def test_a_replay_that_fails_never_comes_to_the_same_place(self, on_dbos):
        assert [each.condition for each in on_dbos["reordered"].obstacles()] == [PLACE]


class TestDependencyChanged:
    def test_it_names_the_versions_and_the_caller(self, on_dbos):
        [found] = dependency_changed(on_dbos["calls_a_package"].comparison, {})
        assert (found.kind, found.detail) == ("dependency-changed", "click went from 8.1 to 8.2, and label calls it")

    def test_a_workflow_that_does_not_call_it_is_left_alone(self, on_dbos):
        assert kinds(dependency_changed(on_dbos["unchanged"].comparison, {})) == []


class TestChildNotCleared:
    def told(self, runs, has_changed=False):
        """Each parent's id, and what it is told."""
        ids = list(runs)
        children = {number: runs[each].observation.open_children for number, each in enumerate(ids)}
        is_cleared = [not runs[each].judgement().findings for each in ids]
        found = child_not_cleared(children, ids, is_cleared, lambda *_: has_changed)
        return {ids[parent]: finding.summary for parent, finding in found}

    def test_doubt_climbs_to_every_ancestor_and_no_further(self, on_dbos):
        [child] = on_dbos["grandchild_changed"].observation.open_children
        assert self.told(on_dbos) == {
            "child_changed": "an open child, child_changed_child, does not get migrate",
            "grandchild_changed": "an open child, grandchild_changed_child, does not get migrate",
            child: "an open child, grandchild_changed_grandchild, does not get migrate",
        }

    def test_a_child_that_was_not_checked_matters_if_its_workflow_changed(self, on_dbos):
        parent = {"child_changed": on_dbos["child_changed"]}
        assert self.told(parent) == {}
        assert "was not checked" in self.told(parent, has_changed=True)["child_changed"]


class TestJudge:
    @pytest.mark.parametrize(
        ("name", "proof"), [("unchanged", "unchanged"), ("passed", "passed-helper"), ("past_argument", "frontier")]
    )
    def test_the_cheapest_proof_clears_a_run(self, on_dbos, name, proof):
        judgement = on_dbos[name].judgement()
        assert (judgement.findings, judgement.cleared_by) == ([], proof)

    def test_the_frontier_is_not_tried_without_the_baseline(self, on_dbos):
        judgement = on_dbos["past_argument"].judgement(baseline=False)
        assert (kinds(judgement.findings), judgement.obstacles) == (["root-changed"], None)

    def test_an_unregistered_workflow_is_told_nothing_else(self, on_dbos):
        assert kinds(on_dbos["renamed"].judgement().findings) == ["workflow-not-registered"]

    def test_a_helper_that_is_not_ahead_but_left_other_state_is_value_drift(self, on_temporal):
        run = on_temporal["helper_feeds_later"]
        assert kinds(run.judgement(baseline=False).findings) == ["step-not-passed"]
        assert kinds(run.judgement().findings) == ["value-drift"]

    def test_a_finding_moves_to_the_line_ahead_that_differs(self, on_dbos):
        run = on_dbos["step_ahead"]
        [[function], [line]] = (run.judgement(baseline=each).findings for each in (False, True))
        assert function.line < line.line == run.obstacles()[0].line

    def test_a_patch_that_the_run_has_not_passed_is_named(self, on_dbos):
        [found] = on_dbos["patch_not_reached"].judgement().findings
        assert found.detail.endswith("the run has not passed patch rush")

    def test_no_proof_clears_a_dependency(self, on_dbos):
        assert kinds(on_dbos["calls_a_package"].judgement().findings) == ["dependency-changed"]

    def test_the_rows_of_this_file_give_what_they_say(self, on_dbos, on_temporal):
        for runs, rows in ((on_dbos, recorded_cases.ON_DBOS), (on_temporal, recorded_cases.ON_TEMPORAL)):
            for row in rows:
                judgement, reasons = runs[row.name].judgement(), set(row.gives.split()[1:])
                if "child-not-cleared" not in reasons:  # that comes after the judge
                    assert (set(kinds(judgement.findings)) or {judgement.cleared_by}) == reasons, row.name

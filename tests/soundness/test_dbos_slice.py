from tests.soundness.ablations import OF_THE_EVIDENCE, OF_THE_FRONTIER
from tests.soundness.on_dbos import OnDbos
from tests.soundness.trial import Tally, Trial


def test_no_wrong_migrate_on_dbos_and_every_condition_is_needed(postgres, tmp_path):
    Trial(OnDbos(postgres), tmp_path, 1, 30, tally := Tally(), is_wired=False).run(2, ablate=OF_THE_FRONTIER)
    assert tally.faults == []
    assert tally.counts["functions traced"] > 50
    assert tally.counts["safe, migrate by both proofs"] > tally.counts["safe, migrate by proof 1"] > 0
    assert all(tally.caught_without[each] for each in OF_THE_FRONTIER), tally.caught_without


def test_no_wrong_migrate_in_wired_applications_and_every_step_is_needed(postgres, tmp_path):
    Trial(OnDbos(postgres), tmp_path, 1, 30, tally := Tally(), is_wired=True).run(2, ablate=OF_THE_EVIDENCE)
    assert tally.faults == []
    assert tally.counts["safe, migrate by both proofs"] > tally.counts["safe, migrate by proof 1"] > 0
    assert all(tally.caught_without[each] for each in OF_THE_EVIDENCE), tally.caught_without

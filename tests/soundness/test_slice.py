from tests.soundness.on_dbos import OnDbos
from tests.soundness.on_temporal import OnTemporal
from tests.soundness.trial import Tally, Trial
from upgrade_check.rules.frontier import CONDITIONS


def test_no_wrong_migrate_on_dbos_and_every_condition_is_needed(postgres, tmp_path):
    Trial(OnDbos(postgres), tmp_path, 1, 30, tally := Tally()).run(2, ablate=True)
    assert tally.faults == []
    assert tally.counts["functions traced"] > 50
    assert tally.counts["safe, migrate by both proofs"] > tally.counts["safe, migrate by proof 1"] > 0
    assert all(tally.caught_without[each] for each in CONDITIONS), tally.caught_without


def test_no_wrong_migrate_on_temporal(temporal, tmp_path):
    Trial(OnTemporal(temporal), tmp_path, 1, 3, tally := Tally()).run(1, ablate=False)
    assert tally.faults == []
    assert tally.counts["pairs"] > tally.counts["safe"]
    assert tally.counts["functions traced"] > 5

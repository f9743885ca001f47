from tests.soundness.on_dbos import OnDbos
from tests.soundness.trial import Tally, Trial
from upgrade_check.rules.frontier import CONDITIONS


def test_no_wrong_migrate_on_dbos_and_every_condition_is_needed(postgres, tmp_path):
    Trial(OnDbos(postgres), tmp_path, 1, 30, tally := Tally()).run(2, ablate=True)
    assert tally.faults == []
    assert tally.counts["functions traced"] > 50
    assert tally.counts["safe, migrate by both proofs"] > tally.counts["safe, migrate by proof 1"] > 0
    assert all(tally.caught_without[each] for each in CONDITIONS), tally.caught_without

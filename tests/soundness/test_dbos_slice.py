from tests.soundness.on_dbos import OnDbos
from tests.soundness.trial import Tally, Trial

STEP = "the inventory"


def test_no_wrong_migrate_on_dbos_until_a_step_is_switched_off(postgres, tmp_path):
    Trial(OnDbos(postgres), tmp_path, 5, 10, tally := Tally()).run(1, ablate=[STEP])
    assert tally.faults == []
    assert tally.counts["functions traced"] > 20
    assert tally.counts["safe, migrate from source"] > tally.counts["safe, migrate from manifests"] > 0
    assert tally.counts["resumptions under a compatible edit"] > 0
    assert tally.caught_without[STEP] > 0

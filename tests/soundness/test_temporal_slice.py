from tests.soundness.on_temporal import OnTemporal
from tests.soundness.trial import Tally, Trial


def test_no_wrong_migrate_on_temporal(temporal, tmp_path):
    Trial(OnTemporal(temporal), tmp_path, 7, 2, tally := Tally()).run(1)
    assert tally.faults == []
    assert tally.counts["pairs"] > tally.counts["safe"]
    assert tally.counts["functions traced"] > 3

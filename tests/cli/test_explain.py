import re

from tests.support.project import BY_SOURCE
from tests.support.shop import HOSTILE


def explain(shop, run_id):
    return shop.cli("explain", run_id, "--app=app", *shop.where, *BY_SOURCE)


def test_a_run_in_review_shows_its_place_and_the_conditions_that_failed(shop):
    result = explain(shop, HOSTILE)
    assert result.code == 1 and all(line.isprintable() for line in result.out.split("\n"))
    assert re.search(r"Stands at\n  \w+\.py:\d+ in ", result.out)
    assert re.search(r"Can still reach\n  (c|three)\n", result.out)
    assert "FAILS  1. only the workflow's body" in result.out
    assert "FAILS  2. same code ahead: the run can still reach order.py:" in result.out


def test_a_pinned_run_shows_the_first_difference(shop):
    assert re.search(r"\d +(a +b|one +two) +<- departs \(first difference\)", explain(shop, "refund-1").out)


def test_an_unknown_run(dbos_shop):
    assert explain(dbos_shop, "nobody").is_refusal("No run has that id")

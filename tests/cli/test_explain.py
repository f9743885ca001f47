"""The browser's tests run `explain` for a run in review, as the HTML report gives the command."""

import re

from tests.support.project import BY_SOURCE


def explain(shop, run_id, *flags):
    return shop.cli("explain", run_id, "--app=app", *shop.where, *BY_SOURCE, *flags)


def test_a_pinned_run_shows_the_first_difference(shop):
    shown = explain(shop, "refund-1", "--task-queue=orders").out
    assert re.search(r"\d +(a +b|one +two) +<- departs \(first difference\)", shown)


def test_an_unknown_run(dbos_shop):
    assert explain(dbos_shop, "nobody").is_refusal("No run has that id")

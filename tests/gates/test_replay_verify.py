import shutil

import pytest

from tests.support.project import command, write
from tests.support.shop import modules
from upgrade_check import ReplayVerifier


def build_with(shop, folder, **edits):
    write(build := shutil.copytree(shop.old, folder / "build"), modules(shop.engine, **edits))
    return build


def verify(shop, build, *flags, fixtures=None):
    arguments = ["replay-verify", "--fixtures-dir", fixtures or shop.finished, "--app=app", "--report=json", *flags]
    return command(build, "upgrade_check", *arguments)


def outcomes(result):
    return {each["workflow_name"]: each["outcome"] for each in result.json["runs"]}


@pytest.mark.parametrize(
    ("edits", "diverged", "words"),
    [
        ({}, None, ""),
        (
            {"doomed": ("await fail()", "try:\n        await fail()\n    except Exception:\n        await b()")},
            None,
            "",
        ),
        ({"doomed": ("await a()", "await b()")}, "doomed", "where the code issues"),
        ({"quick": ("total + 1", "total + 2")}, "quick", "another result"),
        ({"quick": ("return total", "await c()\n    return total")}, "quick", "ERR_REPLAY_UNRECORDED"),
    ],
    ids=["unchanged", "goes on past a failure", "departs before a failure", "result", "unrecorded call"],
)
def test_finished_runs(shop, tmp_path, edits, diverged, words):
    result = verify(shop, build_with(shop, tmp_path, **edits))
    assert outcomes(result) == {
        name: "diverged_unexpected" if name == diverged else "equivalent" for name in ("quick", "doomed")
    }
    assert result.code == bool(diverged) and words in result.out


def test_recorded_arguments_are_compared_and_can_be_expected(shop_on, tmp_path):
    shop = shop_on("temporal")
    build = build_with(shop, tmp_path, quick=("b(total)", "b(total, 0)"))
    assert verify(shop, build, "--expect=one").code == 1
    expected = verify(shop, build, "--expect=two")
    assert (expected.code, outcomes(expected)["quick"]) == (0, "diverged_expected")


def test_a_rate_or_an_expected_workflow_lets_it_pass(dbos_shop, tmp_path):
    build = build_with(dbos_shop, tmp_path, doomed=("a()", "b()"))
    flags = ["--fail-on=rate=0.75", "--fail-on=rate=0.8", "--expect=doomed"]
    assert [verify(dbos_shop, build, each).code for each in flags] == [0, 1, 0]


def test_unfinished_or_no_fixtures_cannot_be_judged(shop, tmp_path):
    assert verify(shop, shop.old, fixtures=shop.bundle).is_refusal("has not finished")
    assert verify(shop, shop.old, fixtures=tmp_path).is_refusal("No fixture was verified")


def test_a_worker_setting_can_be_overridden(shop_on, tmp_path):
    shop = shop_on("temporal")
    build = build_with(shop, tmp_path, quick=("total + 1", "total + (workflow.info().namespace != 'other')"))
    assert [verify(shop, build, *flags).code for flags in ([], ["--set=namespace=other"])] == [0, 1]


def test_as_a_library(shop, monkeypatch):
    monkeypatch.chdir(shop.new)
    verifier = ReplayVerifier("app")
    verifier.verify(shop.finished).assert_passed()
    with pytest.raises(AssertionError, match="refund-1"):
        verifier.drift_gate(shop.bundle).assert_passed()

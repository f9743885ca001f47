import json
import re
from xml.etree import ElementTree

import pytest
from markdown_it import MarkdownIt

from tests.support.shop import HOSTILE, IN_FLIGHT


def render(shop, format_, *flags, report=None, **options):
    return shop.cli("report", report or shop.report, "--format", format_, *flags, **options)


def inflated(shop, folder, runs, causes):
    """The real report, with its runs and causes repeated."""
    report = json.loads(shop.report.read_text())
    report["runs"] = [
        each | {"execution_id": f"{each['execution_id']}/{n}"} for n in range(runs) for each in report["runs"]
    ]
    report["causes"] = report["causes"] * causes
    (folder / "large.json").write_text(json.dumps(report))
    return folder / "large.json"


def test_causes_come_worst_first_with_their_runs(shop):
    report = json.loads(shop.report.read_text())
    assert [report[each] for each in ("migrate", "review", "pin", "exit_code")] == [1, 4, 1, 1]
    assert report["causes"][0]["kind"] == "nondeterminism"
    [order] = [each for each in report["causes"] if each["workflow_name"] == "order"]
    assert (order["kind"], order["verdict"], order["runs"], order["file"]) == ("root-changed", "review", 4, "order.py")


def test_acceptance_is_not_offered_for_runs_that_are_pinned_anyway(dbos_shop):
    review = [each for each in render(dbos_shop, "text").out.split("\n\n") if re.match(r"review  \d", each)]
    assert {each.split()[4]: "upgrade-check accept" in each for each in review} == {"order": True, "refund": False}


@pytest.mark.parametrize("flags", [[], ["--verbose"]])
def test_text_holds_no_control_character(shop, flags):
    result = render(shop, "text", *flags)
    assert result.code == 1 and "\\n::error::" in result.out
    assert all(line.isprintable() for line in result.out.split("\n"))


def test_text_and_markdown_stay_small(dbos_shop, tmp_path):
    large = inflated(dbos_shop, tmp_path, runs=2000, causes=200)
    assert len(render(dbos_shop, "text", report=large).out.splitlines()) < 90
    assert len(render(dbos_shop, "text", "--verbose", report=large).out.splitlines()) > 12_000
    comment = render(dbos_shop, "markdown", report=large).out
    assert len(comment) < 65_536 and "more causes" in comment


def with_hostile_examples(shop, folder):
    report = json.loads(shop.report.read_text())
    for cause in report["causes"]:
        cause |= {"examples": [HOSTILE], "workflow_name": HOSTILE, "detail": HOSTILE}
        cause["source"] += ["```", "</details><img src=x>"]
    (folder / "hostile.json").write_text(json.dumps(report))
    return folder / "hostile.json"


def test_markdown_keeps_users_text_as_text(dbos_shop, tmp_path):
    page = MarkdownIt().render(render(dbos_shop, "markdown", report=with_hostile_examples(dbos_shop, tmp_path)).out)
    assert "<img" not in page and "&lt;img" in page
    assert "@team" not in re.sub(r"(?s)<code.*?</code>", "", page)
    assert re.search(r"(?s)<details>.*\+    return c\(2\).*</details>", page)


def test_github_annotates_the_changed_line_and_writes_the_summary(dbos_shop, tmp_path):
    report, summary = with_hostile_examples(dbos_shop, tmp_path), tmp_path / "summary"
    lines = render(dbos_shop, "github", report=report, env={"GITHUB_STEP_SUMMARY": str(summary)}).out.splitlines()
    breaking, *commands = [each for each in lines if each.lstrip().startswith("::")]
    changed = (dbos_shop.new / "order.py").read_text().split("\n").index("    return c(2)") + 1
    assert breaking.startswith("::error file=refund.py,")
    assert len(commands) == len(json.loads(report.read_text())["causes"])
    assert any(each.startswith(f"::warning file=order.py,line={changed},") for each in commands)
    assert all("onerror" in each.split("::")[1] for each in commands)  # the title did not end early
    assert "1 migrate, 4 review, 1 pin" in summary.read_text()


def test_junit_has_a_case_for_each_run(shop):
    suite = ElementTree.fromstring(render(shop, "junit").out).find("testsuite")
    assert (suite.get("tests"), suite.get("failures"), suite.get("errors")) == (str(len(IN_FLIGHT) + 1), "5", "0")


@pytest.mark.parametrize("format_", ["text", "markdown", "github", "junit", "html"])
def test_every_format_of_a_gate_shows_that_it_could_not_judge(dbos_shop, tmp_path, format_):
    (tmp_path / "bad.json").write_text("{")
    result = dbos_shop.cli("replay-drift-gate", tmp_path, "--app=app", "--format", format_)
    assert result.code == 2 and "bad.json is not valid JSON" in result.out

import json
import re
from xml.etree import ElementTree

import pytest
from markdown_it import MarkdownIt

from tests.packaging.formats import ROOT
from tests.support.shop import HOSTILE, IN_FLIGHT
from upgrade_check import Report, reports

MARKUP = "@team (#12) *very* [a](//example.com) www.example.com :smile: ` `<b>` \\ `x`<b>"


def render(shop, format_, *flags, report=None, **options):
    return shop.cli("report", report or shop.report, "--format", format_, *flags, **options)


def inflated(shop, folder, runs, changes):
    """The real report, with its runs and changes repeated."""
    report = json.loads(shop.report.read_text())
    report["runs"] = [
        each | {"execution_id": f"{each['execution_id']}/{n}"} for n in range(runs) for each in report["runs"]
    ]
    report["changes"] += [each | {"id": f"{n:06x}"} for n in range(changes) for each in report["changes"][-1:]]
    (folder / "large.json").write_text(json.dumps(report))
    return folder / "large.json"


def test_causes_come_worst_first_with_their_runs(shop):
    report = json.loads(shop.report.read_text())
    assert [report[each] for each in ("migrate", "review", "pin", "exit_code")] == [1, 4, 1, 1]
    assert report["causes"][0]["kind"] == "nondeterminism"
    [order] = [each for each in report["causes"] if each["workflow_name"] == "order"]
    assert (order["kind"], order["verdict"], order["runs"], order["file"]) == ("root-changed", "review", 4, "order.py")


@pytest.mark.parametrize("format_", ["text", "markdown", "github", "junit", "html"])
def test_every_format_has_the_answer_then_each_change_and_no_command_for_a_pin(dbos_shop, format_):
    page, (pin, review) = render(dbos_shop, format_).out, json.loads(dbos_shop.report.read_text())["changes"]
    words = ["Not safe to deploy: 2 decisions are open.", "b()", "c(2)", f"accept {review['id']}"]
    assert re.search("(?s)" + ".*".join(map(re.escape, words)), page) and f"accept {pin['id']}" not in page


@pytest.mark.parametrize(
    ("update", "answer"),
    [
        ({"exit_code": 0, "fail_on": "pin"}, "Deploy at your own risk: 2 decisions are open, which --fail-on pin"),
        ({"exit_code": 2, "incomplete": ["a shard is down"]}, "Not safe to deploy on this report: it is incomplete"),
        (
            {"exit_code": 0, "runs": [], "causes": []},
            "Safe to deploy only if no run starts or moves on first: no decision is open, but",
        ),
        ({"exit_code": 0, "runs": [], "causes": [], "breaking": [], "narrowed": True}, "Safe to deploy for the runs"),
    ],
)
def test_the_answer_claims_no_more_than_was_shown(dbos_shop, tmp_path, update, answer):
    (tmp_path / "report.json").write_text(json.dumps(json.loads(dbos_shop.report.read_text()) | update))
    assert render(dbos_shop, "text", report=tmp_path / "report.json").out.startswith(answer)


def test_a_report_of_the_first_release_has_a_decision_for_each_cause(dbos_shop):
    [sample] = [each for each in (ROOT / "fixtures/1").glob("*.json") if "upgrade-check-report/1" in each.read_text()]
    result = render(dbos_shop, "json", report=sample).json
    assert sorted(each["causes"] for each in result["changes"]) == sorted([each["id"]] for each in result["causes"])


def test_a_pinned_run_stands_where_its_history_says(shop):
    [run] = [each for each in json.loads(shop.report.read_text())["runs"] if each["verdict"] == "pin"]
    assert run["stands"] == ("stop" if shop.engine == "dbos" else "parked")


@pytest.mark.parametrize("flags", [[], ["--verbose"]])
def test_text_holds_no_control_character(shop, flags):
    result = render(shop, "text", *flags)
    assert result.code == 1 and "\\n::error::" in result.out
    assert all(line.isprintable() for line in result.out.split("\n"))


def test_text_and_markdown_stay_small(dbos_shop, tmp_path):
    large = inflated(dbos_shop, tmp_path, runs=2000, changes=200)
    assert len(render(dbos_shop, "text", report=large).out.splitlines()) < 120
    assert len(render(dbos_shop, "text", "--verbose", report=large).out.splitlines()) > 12_000
    comment = render(dbos_shop, "markdown", report=large).out
    assert len(comment) < 65_536 and "more changes" in comment


def with_hostile_examples(shop, folder):
    report = json.loads(shop.report.read_text())
    for cause in report["causes"]:
        cause |= {"examples": [HOSTILE], "workflow_name": HOSTILE, "detail": f"{HOSTILE} {MARKUP}"}
    for change in report["changes"]:
        change |= {"title": f"{HOSTILE} {MARKUP}", "diff": [*change["diff"], *["```", "</details><img src=x>"] * 6]}
    (folder / "hostile.json").write_text(json.dumps(report))
    return folder / "hostile.json"


def test_markdown_keeps_users_text_as_text(dbos_shop, tmp_path):
    page = MarkdownIt().render(render(dbos_shop, "markdown", report=with_hostile_examples(dbos_shop, tmp_path)).out)
    assert "<img" not in page and "&lt;img" in page
    assert not re.search(r"@team|#12|example|:smile|<(a|em|b)\b", re.sub(r"(?s)<code.*?</code>|For example", "", page))
    assert re.search(r"(?s)<details>.*\+    return c\(2\).*</details>", page)


def test_github_annotates_the_changed_line_and_writes_the_summary(dbos_shop, tmp_path):
    report, summary = with_hostile_examples(dbos_shop, tmp_path), tmp_path / "summary"
    lines = render(dbos_shop, "github", report=report, env={"GITHUB_STEP_SUMMARY": str(summary)}).out.splitlines()
    breaking, *commands = [each for each in lines if each.lstrip().startswith("::")]
    changed = (dbos_shop.new / "order.py").read_text().split("\n").index("    return c(2)") + 1
    assert breaking.startswith("::error file=refund.py,")
    assert len(commands) == len(json.loads(report.read_text())["changes"])
    assert any(each.startswith(f"::warning file=order.py,line={changed},") for each in commands)
    assert all("onerror" in each.split("::")[1] for each in commands)  # the title did not end early
    assert "1 migrate, 4 review, 1 pin" in summary.read_text()


def test_junit_has_a_case_for_each_run(shop):
    suite = ElementTree.fromstring(render(shop, "junit").out).find("testsuite")
    assert (suite.get("tests"), suite.get("failures"), suite.get("errors")) == (str(len(IN_FLIGHT) + 1), "5", "0")


def test_every_format_of_a_gate_shows_that_it_could_not_judge(dbos_shop, tmp_path):
    (tmp_path / "bad.json").write_text("{")
    result = dbos_shop.cli("replay-drift-gate", tmp_path, "--app=app", "--format=json")
    pages = [reports.render(Report.model_validate(result.json), each) for each in reports.FORMATS]
    assert result.code == 2 and all(re.search("bad.json`? is not valid JSON", each) for each in pages)

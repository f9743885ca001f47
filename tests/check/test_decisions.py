"""A decision is something that the author edited, and a standing rule settles only what it names."""

from copy import deepcopy

import pytest

from tests.check.decision_cases import ROWS
from tests.support.project import BY_SOURCE, Project, command, edited
from upgrade_check.changes.acceptance import read_acceptances
from upgrade_check.changes.accepted import apply_acceptances
from upgrade_check.changes.patterns import matches
from upgrade_check.model.report import Report
from upgrade_check.reports import ACCEPTANCE_FILE, render


def files_of(edit):
    found = {"app.py": "".join(f"import {name}.flow\n" for name in ROWS)}
    for name, row in ROWS.items():
        files = row.files | {"__init__.py": ""}
        for file, *texts in row.edits if edit else ():
            files[file] = edited(files[file], *texts) if texts[1:] else texts[0]
        found |= {f"{name}/{file}": text.replace("ROW", name) for file, text in files.items()}
    return found


@pytest.fixture(scope="module")
def report(folder):
    project = Project(folder, "dbos", files_of(edit=False), files_of(edit=True)).on_dbos()
    project.drive(f"for name in {list(ROWS)}: start(name, getattr(app, name).flow.main)")
    for rule in (["--path=**/prompts/**", "--path=unused/*"], ["--patched"], ["--patched"]):
        assert project.cli("accept", *rule, "--reason=it is meant").code == 0
    assert len(read_acceptances(project.new / ACCEPTANCE_FILE).rule) == 3
    return Report.model_validate(project.check(*BY_SOURCE, "--accept", ACCEPTANCE_FILE, "--jobs=1").json)


def changes_of(report, name):
    [run] = [each for each in report.runs if each.execution_id == name]
    return run, [each for each in report.changes if each.id in run.changes]


@pytest.mark.parametrize("name", ROWS)
def test_the_decisions_and_what_the_rules_let_through(report, name):
    run, changes = changes_of(report, name)
    assert sorted(each.title.replace(name, "ROW") for each in changes) == ROWS[name].titles
    assert run.accepted == ROWS[name].by_rule, run


def test_a_decision_shows_all_that_accepting_it_covers(report):
    [change] = changes_of(report, name := "a_new_function_its_import_and_its_call")[1]
    added = {text: lines for text, lines in zip(change.diff, change.diff_lines, strict=True) if text[0] == "+"}
    assert added.keys() >= {f"+from {name}.tools import label", "+    return c(label(1))"}
    assert (added["+def label(item):"], change.files) == ((None, 2), [f"{name}/flow.py", f"{name}/tools.py"])


def test_a_step_that_follows_a_rename_is_shown_without_its_body(report):
    [change] = changes_of(report, "a_class_that_a_step_makes")[1]
    assert "+def hold() -> Claim:" in change.diff and "made by the step" not in report.model_dump_json()


def test_a_function_that_only_reads_an_edit_is_not_called_changed(report):
    assert [each.detail.partition(":")[0] for each in changes_of(report, "a_text")[0].findings] == [
        "main() uses GREETING, which changed"
    ]


@pytest.mark.parametrize("format_", ["text", "markdown", "github", "junit", "html"])
def test_the_rules_that_applied_are_named_and_none_lapses(report, format_):
    assert (report.standing_rules, report.unused_acceptances) == (["--path '**/prompts/**'", "--patched"], [])
    assert "rule --patched" in render(report, format_).replace("`", "")


def test_a_rule_for_everything_lets_through_only_risk_behaviour(report, tmp_path):
    (file := tmp_path / "all.toml").write_text(
        'format = "upgrade-check-acceptances/1"\n[[rule]]\npath = "**"\nreason = "all"\n'
    )
    apply_acceptances(report := deepcopy(report), read_acceptances(file))
    assert {(each.verdict, each.risk, each.accepted) for each in report.runs} == {
        ("review", "behaviour", True),
        ("review", "breakage", False),
        ("pin", None, False),
    }


@pytest.mark.parametrize(
    ("pattern", "inside", "outside"),
    [
        ("prompts/**", "prompts/a/b.txt", "shop/prompts/b.txt"),
        ("./prompts/", "prompts/a/b.txt", "prompts.py"),
        ("prompts/*", "prompts/b.txt", "prompts/a/b.txt"),
        ("**/*.md", "a.md", "a.md/b.py"),
    ],
)
def test_patterns(pattern, inside, outside):
    assert matches(pattern, inside) and not matches(pattern, outside)


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ([], "Say what to accept"),
        (["--path", "prompts/a.txt", "prompts/b.txt"], "quote it"),
        (["--path="], "is empty"),
        (["--path=/srv/prompts"], "from the folder"),
        (["--patched", "--despite=breaks-ahead"], "only for risk behaviour"),
    ],
)
def test_a_bad_rule_is_refused_and_not_recorded(tmp_path, arguments, words):
    assert command(tmp_path, "upgrade_check", "accept", *arguments, "--reason=meant").is_refusal(words)
    assert not (tmp_path / ACCEPTANCE_FILE).exists()

"""Advice is tested by following it: the run resumes on a real engine, under the mended code, and finishes."""

import json
import re
from functools import cache

import pytest
from markdown_it import MarkdownIt

from tests.reports.advice_cases import ACCEPT, ON_DBOS, ON_TEMPORAL
from tests.support.dialects import module_in
from tests.support.project import BY_SOURCE, Project, edited, write
from tests.support.table import block
from tests.support.workers import dbos_shop, has
from upgrade_check.model.report import Report
from upgrade_check.reports import render
from upgrade_check.reports.decisions import decisions

LOCK = '[[package]]\nname = "pyyaml"\nversion = "{}"\n'
ROWS = {"dbos": ON_DBOS, "temporal": ON_TEMPORAL}
LOCKS = [{"poetry.lock": LOCK.format("6.0.1")}, {"uv.lock": LOCK.format("6.0.2")}]
RESUME = {
    "dbos": """
        started += RUNS
        while any(DBOS.get_workflow_status(each).status in ("PENDING", "ENQUEUED") for each in RUNS):
            time.sleep(0.1)
        print(json.dumps({each: DBOS.get_workflow_status(each).output for each in RUNS}))
        started.clear()
    """,
    "temporal": """
        for each in map(client.get_workflow_handle, RUNS):
            for open_ in (await each.describe()).raw_description.pending_activities:
                with suppress(RPCError):
                    await finish(each.id, open_.activity_id, 0)
        results = [await client.get_workflow_handle(each).result() for each in RUNS]
        print(json.dumps(dict(zip(RUNS, results))))
    """,
}
FINISH = """
    DBOS.register_queue("orders", polling_interval_sec=0.1)
    DBOS.send("waiting", "yes", "approval")
    (run := DBOS.retrieve_workflow("waiting")).get_result()
    print(run.get_status().status)
"""


def modules(engine, *stages):
    files, dialect = {"app.py": f"import {', '.join(ROWS[engine])}\n"}, "sync" if engine == "dbos" else engine
    for name, row in ROWS[engine].items():
        source = edited(row.source, *(text for each in stages for text in getattr(row, each) or ()))
        module = module_in(dialect, name, source)
        files[f"{name}.py"] = module.replace(f"name={name!r}", "name='other'") if "# renamed" in source else module
    return files | LOCKS[bool(stages)]


def script(engine, field):
    return "".join(f"run = {name!r}\n{getattr(row, field)}\n" for name, row in ROWS[engine].items())


@pytest.fixture(scope="module")
def followed(request, tmp_path_factory):
    @cache
    def on(engine):
        project = Project(tmp_path_factory.mktemp(engine), engine, modules(engine), modules(engine, "edit"))
        (project.new / "poetry.lock").unlink()
        runs = f"RUNS = {list(ROWS[engine])}\n"
        if engine == "dbos":
            starts = "for name in RUNS: start(name, getattr(app, name).main)\nrest()\n"
            project.on_dbos().drive(runs + starts + script(engine, "then"))
        else:
            project.on_temporal(*request.getfixturevalue("temporal").new_namespace())
            starts = "for name in RUNS: await start(name, name)\nawait rest()\n"
            project.drive(runs + starts + script(engine, "then"), later=script(engine, "later"))
        report = Report.model_validate(project.check(*BY_SOURCE, "--jobs=1").json)
        write(project.old, modules(engine, "edit", "mend"))
        results = project.drive(runs + block(RESUME[engine]), seconds=60, parking=False)
        return report, json.loads(results)

    return on


@pytest.mark.parametrize(("engine", "name"), [(engine, name) for engine, rows in ROWS.items() for name in rows])
def test_a_run_finishes_once_the_advice_is_followed(followed, engine, name):
    (report, results), row = followed(engine), ROWS[engine][name]
    [run] = [each for each in report.runs if each.execution_id == name]
    advice = [each.advice for each in decisions(report) if each.id in run.changes]
    assert row.kind in {each.kind for each in run.findings} and len(advice) == 1, (run, advice)
    assert row.advice in advice[0]
    assert row.fix in "".join(each.fix for each in report.breaking if each.workflow_name == name)
    assert results[name] == "done"


def findings_of(report, name):
    return " ".join(each.detail for run in report.runs if run.execution_id == name for each in run.findings)


def test_a_handler_that_has_another_name_is_not_called_removed(followed):
    report = followed("temporal")[0]
    assert "Flow.approve() no longer handles signal approve" in findings_of(report, "renamed_signal_queued")
    assert "Flow.approve() was removed" in findings_of(report, "renamed_signal")


def test_a_run_whose_signal_is_queued_stands_where_it_waited(followed):
    [run] = [each for each in followed("temporal")[0].runs if each.execution_id == "renamed_signal_queued"]
    assert (run.stands, run.ready) == ("wait", "a message")


def test_continuing_as_new_is_no_child_and_a_patch_keeps_its_answer(followed):
    report = followed("temporal")[0]
    assert "keeps the old branch of patch new" in findings_of(report, "patch_in_a_loop")
    assert not re.search("child workflow|will go on with the edit", render(report, "text", verbose=True))


def test_a_lock_file_that_became_another_format_is_named(followed):
    assert "by the baseline's poetry.lock and the candidate's uv.lock" in followed("dbos")[0].basis[0]


@pytest.mark.parametrize("name", ["inserted", "inserted_ahead", "renamed_field", "body"])
def test_the_comment_for_one_edit_is_short_and_has_only_code_in_code_spans(followed, name):
    report = followed("dbos")[0]
    [ids] = [each.changes for each in report.runs if each.execution_id == name]
    page = render(
        report.model_copy(update={"changes": [each for each in report.changes if each.id in ids]}), "markdown"
    )
    assert len(page.partition("<details>")[0].splitlines()) < 25
    spans = re.findall("(?<!<pre>)<code>(.*?)</code>", MarkdownIt().render(page))
    assert "main()" in spans and [each for each in spans if " " in each and not each.startswith("upgrade-check")] == []


def test_advice_about_the_workers_and_the_checks_own_flags(tmp_path):
    def advice(result):
        return " ".join(each.advice for each in decisions(Report.model_validate(result.json)))

    shop, slow = (
        dbos_shop(tmp_path),
        ("app.py", "    hold(item)\n", "    hold(item)\n    __import__('time').sleep(1)\n"),
    )
    rewired = shop.judge("rates.py", "fee=1", "fee=2")
    assert has(rewired, "review", "wiring-changed") and ACCEPT in advice(rewired)
    moved = shop.judge("worker.py", '"v1"', '"blue"')
    assert has(moved, "pin", "queue-not-served") and "keep a worker with the old queue and settings" in advice(moved)
    hurried = shop.judge(both=slow, flags=["--app=app"], more=["--timeout=0.2"])
    assert has(hurried, "review", "replay-timed-out") and "check with a higher --timeout" in advice(hurried)
    unnamed = shop.check("--baseline-source=../v1", "--baseline-build=v0")
    assert has(unnamed, "review", "structure-unavailable") and "give the check the baseline" in advice(unnamed)
    assert shop.judge(both=slow, flags=["--app=app"]).verdicts == {"waiting": "migrate"}
    write(shop.old, {"app.py": shop.files["app.py"].replace("RATES = {}", "RATES = {'fee': 2}")})
    assert shop.drive(FINISH).strip() == "SUCCESS"

"""The HTML report, in Firefox."""

import json
import os
import re
import shlex
import subprocess
from pathlib import Path

import pytest
from selenium import webdriver
from selenium.webdriver import ActionChains, Keys
from selenium.webdriver.support.select import Select
from selenium.webdriver.support.wait import WebDriverWait

from tests.check.test_acceptance import FILE, with_acceptances
from tests.reports.test_formats import inflated, render
from tests.support.project import BY_SOURCE, Project, edited
from tests.support.shop import HOSTILE
from tests.support.table import block


def firefox():
    home, options = Path(os.environ["TEST_BROWSER"]), webdriver.FirefoxOptions()
    options.binary_location = str(next(home.glob("bin/FirefoxApp/firefox")))
    options.add_argument("--headless")
    options.set_preference("layout.css.prefers-color-scheme.content-override", 0)  # dark
    environment = os.environ | {"LD_LIBRARY_PATH": str(home / "lib")}
    return webdriver.Firefox(options, webdriver.FirefoxService(str(home / "bin/geckodriver"), env=environment))


@pytest.fixture(scope="module")
def browser():
    with firefox() as driver:
        yield driver


def show(browser, shop, folder, report=None):
    render(shop, "html", "--output", folder / "report.html", report=report)
    browser.get((folder / "report.html").as_uri())


def texts(browser, selector):
    return browser.execute_script(
        "return [...document.querySelectorAll(arguments[0])].map(e => e.textContent)", selector
    )


def test_runs_can_be_filtered_and_ids_stay_text(browser, shop, tmp_path):
    show(browser, shop, tmp_path)
    assert HOSTILE in texts(browser, "#runs .id") and texts(browser, "img") == []
    assert browser.execute_script("return performance.getEntriesByType('resource').length") == 0
    Select(browser.find_element("id", "verdict")).select_by_visible_text("pin")
    assert texts(browser, "#runs .id") == ["refund-1"]


def test_the_diagram_shows_where_runs_stand_and_what_changed(browser, shop, tmp_path):
    show(browser, shop, tmp_path)
    [stage] = [each for each in texts(browser, "#diagrams .stage") if "4 review" in each]
    assert stage.startswith("stop" if shop.engine == "dbos" else "parked")
    assert texts(browser, "#diagrams .changed")


def test_ten_thousand_runs(browser, dbos_shop, tmp_path):
    show(browser, dbos_shop, tmp_path, inflated(dbos_shop, tmp_path, runs=1700, changes=0))
    assert texts(browser, "#shown") == ["10,200 of 10,200 runs"]
    assert len(texts(browser, "#runs tr")) == 200  # which is what keeps it quick
    browser.find_element("id", "search").send_keys("2/1699")
    assert texts(browser, "#runs .id") == ["order-2/1699"]


def focused(browser):
    return browser.switch_to.active_element.get_attribute("id")


def press(browser, *keys):
    ActionChains(browser).send_keys(*keys).perform()


def tab_to(browser, prefix):
    for _ in range(20):
        press(browser, Keys.TAB)
        if focused(browser).startswith(prefix):
            return focused(browser)
    raise AssertionError(f"the keyboard does not reach {prefix}")


def test_it_opens_with_the_answer_and_a_legend_in_the_systems_theme(browser, dbos_shop, tmp_path):
    show(browser, dbos_shop, tmp_path)
    assert texts(browser, "h1") == ["Not safe to deploy: 2 decisions are open."]
    assert texts(browser, "#legend dt") == ["migrate", "review", "pin"]
    assert browser.find_element("tag name", "html").value_of_css_property("background-color") == "rgb(18, 22, 28)"


def test_a_chosen_run_has_an_explain_command_that_runs(browser, shop, tmp_path):
    show(browser, shop, tmp_path)
    browser.find_elements("css selector", "tr.run td")[-2].click()
    [details], [printed] = texts(browser, ".details"), texts(browser, ".details pre")
    assert "Stands at: " in details and "(root-changed)" in details and HOSTILE in shlex.split(printed)
    result = shop.cli(*shlex.split(printed)[1:])
    assert result.code == 1 and result.out.startswith("review  x")
    assert all(line.isprintable() for line in result.out.split("\n"))
    assert re.search(r"Stands at\n  \w+\.py:\d+ in ", result.out)
    assert re.search(r"Can still reach\n  (c|three)\n", result.out)
    assert "FAILS  1. only the workflow's body" in result.out
    assert "FAILS  2. same code ahead: the run can still reach order.py:" in result.out


def test_by_keyboard_a_filter_has_a_link_and_back_undoes_it(browser, dbos_shop, tmp_path):
    show(browser, dbos_shop, tmp_path)
    link = tab_to(browser, "runs-of-")
    press(browser, Keys.ENTER)
    filtered = browser.current_url
    assert (texts(browser, "#runs .id"), focused(browser)) == (["refund-1"], "change")
    run = tab_to(browser, "run-")
    press(browser, Keys.ENTER)
    assert (len(texts(browser, ".details")), focused(browser)) == (1, run)
    browser.back()
    assert (texts(browser, ".details"), focused(browser)) == ([], run)
    browser.back()
    assert (texts(browser, "#shown"), focused(browser)) == (["6 of 6 runs"], link)
    assert browser.find_element("id", "change").get_attribute("value") == ""
    browser.get("about:blank")
    browser.get(filtered)
    assert texts(browser, "#runs .id") == ["refund-1"]


def test_at_a_phones_width_the_runs_are_a_list(browser, dbos_shop, tmp_path):
    """In a frame, since a window cannot be so narrow."""
    show(browser, dbos_shop, tmp_path)
    (tmp_path / "phone.html").write_text('<iframe src="report.html#run=order-1" width="360" height="700"></iframe>')
    browser.get((tmp_path / "phone.html").as_uri())
    browser.switch_to.frame(0)
    assert browser.execute_script("return document.documentElement.scrollWidth") <= 360
    first, second = browser.find_elements("css selector", "tr.run td")[:2]
    assert first.rect["x"] == second.rect["x"] and first.rect["y"] < second.rect["y"]


def pasted(browser):
    """What the clipboard holds, as a person would get it."""
    box = browser.execute_script("return document.body.appendChild(document.createElement('textarea'))")
    box.send_keys(Keys.CONTROL, "v")
    return box.get_property("value")


@pytest.mark.parametrize("without_the_api", [False, True])
def test_a_copied_command_runs_as_pasted(browser, dbos_shop, tmp_path, without_the_api):
    show(browser, dbos_shop, tmp_path)
    without_the_api and browser.execute_script("Object.defineProperty(navigator, 'clipboard', {value: undefined})")
    reason = f"it's <b>meant</b> $(touch pwned) {without_the_api}"
    browser.find_element("css selector", ".command input").send_keys(reason)
    browser.find_element("css selector", ".command button").click()
    WebDriverWait(browser, 10, 0.05).until(lambda _: texts(browser, ".copied") == ["Copied."])
    subprocess.run(["bash", "-c", pasted(browser)], cwd=tmp_path, check=True)
    (report := tmp_path / "report.json").write_text(
        with_acceptances(dbos_shop.report, tmp_path / FILE).model_dump_json()
    )
    show(browser, dbos_shop, tmp_path, report)
    assert texts(browser, "#runs .tag").count("accepted") == 4 and "accepted" in texts(browser, "#legend dt")
    assert f"It is accepted: {reason}" in texts(browser, "article")[-1]


def test_an_incomplete_check_offers_no_command(browser, dbos_shop, tmp_path):
    short = json.loads(dbos_shop.report.read_text()) | {"exit_code": 2, "incomplete": ["a shard is down"]}
    (report := tmp_path / "report.json").write_text(json.dumps(short))
    show(browser, dbos_shop, tmp_path, report)
    assert "incomplete" in texts(browser, "h1")[0] and "a shard is down" in texts(browser, ".remark")[-1]
    assert texts(browser, "article .command") == []


def test_search_a_runs_link_and_selecting_text(browser, dbos_shop, tmp_path):
    show(browser, dbos_shop, tmp_path)
    pin = json.loads(dbos_shop.report.read_text())["changes"][0]["id"]
    for needle in ("  Refund-1", " pin ", "refund.py:", pin, "nowhere"):
        browser.execute_script("search.value = arguments[0]; search.oninput()", needle)
        assert texts(browser, "#runs .id") == ["refund-1"] * (needle != "nowhere"), needle
    assert browser.find_element("id", "why-none").text == 'No run matches "nowhere".'
    browser.find_element("id", "clear").click()
    cell = browser.find_element("css selector", "tr.run td:nth-child(5)")
    browser.execute_script("getSelection().selectAllChildren(arguments[0]); arguments[0].click()", cell)
    assert texts(browser, ".details") == []
    browser.find_element("id", "run-0").click()
    assert browser.current_url.endswith("#run=order-1")


APPROVALS = block("""
    from dataclasses import dataclass
    from dbos import DBOS
    from kit import a, b, c
    @dataclass
    class Approval:
        granted: bool
    @DBOS.workflow()
    def order():
        a()
        approval = DBOS.recv("approval", 3600)
        if not approval.granted:
            b()
            return "declined"
        return c()
""")


def test_a_queued_message_a_branch_that_returns_and_line_numbers(browser, tmp_path):
    renamed = "# One line more.\n" + edited(APPROVALS, "granted", "accepted")
    shop = Project(tmp_path, "dbos", {"app.py": APPROVALS}, {"app.py": renamed}).on_dbos()
    shop.drive("start('waiting', app.order); start('queued', app.order)")
    shop.drive("DBOS.send('queued', app.Approval(True), 'approval')", build="idle")
    (report := tmp_path / "report.json").write_text(shop.check(*BY_SOURCE, "--jobs=1").out)
    show(browser, shop, tmp_path, report)
    [stage] = [each for each in texts(browser, ".stage") if "pin" in each]
    assert stage.startswith("DBOS.recv") and "1 pin, with a message waiting" in stage
    browser.find_element("id", "run-0").click()
    assert texts(browser, ".details p")[0].startswith("Stands at: DBOS.recv, with a message waiting (app.py:11,")

    assert texts(browser, ".way.leaves .label.changed code") == ["if not approval.accepted"]
    assert texts(browser, ".way.leaves .stage code") == ["b", "return"]
    assert texts(browser, ".way.joins .label") == ["otherwise"] and texts(browser, ".box.changed") == []

    numbers = "return [...document.querySelectorAll(arguments[0])].map(each => each.dataset.line)"
    assert browser.execute_script(numbers, ".removed .number, .added .number") == ["6", "", "", "7", "11", "", "", "12"]
    assert len(texts(browser, "article")) == 1
    assert sum(int(each[0]) for each in texts(browser, "article > ul > li") if each[0].isdigit()) == 2


def test_a_gates_report(browser, dbos_shop, tmp_path):
    dbos_shop.cli(
        "replay-drift-gate",
        dbos_shop.bundle,
        "--app=app",
        "--format=json",
        "--output",
        report := tmp_path / "gate.json",
    )
    show(browser, dbos_shop, tmp_path, report)
    assert texts(browser, "h1") == ["Not safe to deploy: 1 decision is open."]
    assert sorted(set(texts(browser, "#runs .tag"))) == ["clean", "diverged"]


def test_the_diagram_shows_likelihoods_and_runs_can_be_sorted_by_them(browser, rehearsed_on, tmp_path):
    show(browser, rehearsed_on("dbos"), tmp_path)
    assert any("40% (2 of 5) of the finished runs" in each for each in texts(browser, "#diagrams .share"))
    Select(browser.find_element("id", "order")).select_by_value("likelihood")
    assert texts(browser, "#runs .id")[:2] == ["longer_sleep", "step_default"]

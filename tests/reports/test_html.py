"""The HTML report, in Firefox."""

import json
import os
import shlex
from pathlib import Path

import pytest
from selenium import webdriver
from selenium.webdriver import ActionChains, Keys
from selenium.webdriver.support.select import Select

from tests.reports.test_formats import inflated, render
from tests.support.project import BY_SOURCE
from tests.support.shop import HOSTILE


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
    return [each.get_attribute("textContent") for each in browser.find_elements("css selector", selector)]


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
    browser.find_element("id", "search").send_keys("order-2/1699")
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
    browser.find_elements("css selector", "tr.run td")[-1].click()
    [details], [printed] = texts(browser, ".details"), texts(browser, ".details pre")
    assert "Stands at: " in details and "(root-changed)" in details and HOSTILE in shlex.split(printed)
    result = shop.cli(*shlex.split(printed)[1:])
    assert result.code == 1 and result.out.startswith("review  x")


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
    (tmp_path / "phone.html").write_text('<iframe src="report.html#run=5" width="360" height="700"></iframe>')
    browser.get((tmp_path / "phone.html").as_uri())
    browser.switch_to.frame(0)
    assert browser.execute_script("return document.documentElement.scrollWidth") <= 360
    first, second = browser.find_elements("css selector", "tr.run td")[:2]
    assert first.rect["x"] == second.rect["x"] and first.rect["y"] < second.rect["y"]


def test_accepted_runs_and_an_incomplete_check(browser, dbos_shop, tmp_path):
    change, file = json.loads(dbos_shop.report.read_text())["changes"][-1]["id"], tmp_path / "accepted.toml"
    dbos_shop.cli("accept", change, "--reason=<b>meant</b>", "--accept", file)
    dbos_shop.check(*BY_SOURCE, "--accept", file, "--output", report := tmp_path / "report.json")
    show(browser, dbos_shop, tmp_path, report)
    assert texts(browser, "#runs .tag").count("accepted") == 4 and "accepted" in texts(browser, "#legend dt")
    assert "It is accepted: <b>meant</b>" in texts(browser, "article")[-1]

    dbos_shop.check(*BY_SOURCE, "--limit=2", "--output", report)
    show(browser, dbos_shop, tmp_path, report)
    assert "incomplete" in texts(browser, "h1")[0] and "Raise --limit" in texts(browser, ".remark")[-1]
    assert texts(browser, "article .command") == []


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

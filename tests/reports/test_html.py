"""The HTML report, in Firefox."""

import os
from pathlib import Path

import pytest
from selenium import webdriver
from selenium.webdriver.support.select import Select

from tests.reports.test_formats import inflated, render
from tests.support.shop import HOSTILE


def firefox():
    home, options = Path(os.environ["TEST_BROWSER"]), webdriver.FirefoxOptions()
    options.binary_location = str(next(home.glob("bin/FirefoxApp/firefox")))
    options.add_argument("--headless")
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
    show(browser, dbos_shop, tmp_path, inflated(dbos_shop, tmp_path, runs=1700, causes=1))
    assert texts(browser, "#shown") == ["10,200 of 10,200 runs"]
    browser.find_element("id", "search").send_keys("order-2/1699")
    assert texts(browser, "#runs .id") == ["order-2/1699"]

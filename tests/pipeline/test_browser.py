"""A stopped day in Dagster's own UI, at the width of a laptop."""

import runpy

import dagster as dg
import pytest
from helpers import ROOT, background, free_port, wait_for
from playwright.sync_api import expect

BAD_DAY = "2013-05-15"
PROJECT = f"""
import runpy

import dagster as dg

from advval_dagster import build_adversarial_check
from advval_dagster.example.daily import DAYS, daily_flights, past_flights

served = dg.asset(name="served", partitions_def=DAYS)(lambda daily_flights: daily_flights)
scores = dg.asset(name="scores", partitions_def=DAYS)(lambda served: len(served))
check = build_adversarial_check(train=past_flights, test=served, time_column="departure")
job = dg.define_asset_job("score", "served+")
defs = dg.Definitions.merge(
    runpy.run_path({str(ROOT / "definitions.py")!r})["defs"],
    dg.Definitions([served, scores], asset_checks=[check], jobs=[job]),
)
"""


@pytest.fixture(scope="module")
def visit(browser, tmp_path_factory):
    home, port = tmp_path_factory.mktemp("home"), free_port()
    (home / "dagster.yaml").write_text("telemetry: {enabled: false}\nnux: {enabled: false}\n")
    (home / "project.py").write_text(PROJECT)
    defs, log = runpy.run_path(home / "project.py")["defs"], home / "server.log"
    with dg.DagsterInstance.from_config(str(home)) as instance:
        for job in map(defs.resolve_job_def, ("watch_daily", "score")):
            for day in job.partitions_def.get_partition_keys():
                job.execute_in_process(instance=instance, partition_key=day, raise_on_error=False)
    command = "dagster-webserver", "-f", "project.py", "-a", "defs", "-p", port
    with background(*command, cwd=home, log=log, DAGSTER_HOME=str(home)):
        wait_for(lambda: "Serving" in log.read_text())
        page = browser.new_page(viewport={"width": 1440, "height": 900})
        page.route(lambda url: not url.startswith("http://127.0.0.1"), lambda route: route.abort())
        page.set_default_timeout(60_000)

        def visited(path):
            page.goto(f"http://127.0.0.1:{port}/{path}")
            return page

        yield visited


def shown(locator):
    expect(locator.first).to_be_visible(timeout=60_000)


def assert_shows_the_fault(page):
    cell = page.get_by_role("cell", name="where carrier is 'AA' (13% of test)").last
    shown(cell)
    box = cell.bounding_box()
    assert (box["width"] > 200, box["x"] + box["width"] <= 1440) == (True, True)
    for chart in ("history_chart", "grid_chart"):
        page.get_by_role("row").filter(has_text=chart).get_by_text("Show Markdown").click()
        shown(page.get_by_alt_text(chart))
        page.get_by_role("button", name="Close", exact=True).last.click()
        expect(page.locator(".dagster-backdrop")).to_have_count(0)


@pytest.mark.parametrize(
    "path",
    [
        "assets/daily_check?view=partitions",
        "locations/project.py:defs/jobs/watch_daily/partitions",
        "locations/project.py:defs/jobs/score/partitions",
    ],
)
def test_failed_and_missing_selects_the_stopped_day(visit, path):
    page = visit(path)
    shown(page.get_by_text("Failed (1)" if "assets" in path else "Total partitions"))
    page.get_by_text("Materialize…").click()

    def selected():
        page.get_by_text("Failed and missing", exact=True).click()
        return page.get_by_role("dialog").get_by_role("textbox").first.input_value()

    assert wait_for(selected, 30) == BAD_DAY


def test_its_figures_are_among_the_assets_events(visit):
    page = visit("assets/daily_check?view=events")
    page.get_by_text(BAD_DAY, exact=True).first.click()
    assert_shows_the_fault(page)


def test_a_check_only_gate_has_them_under_the_checks_partitions(visit):
    page = visit("assets/served?view=checks&checkDetail=no_broken_columns")
    shown(page.get_by_text("Execution history"))
    page.get_by_text("Partitions", exact=True).last.click()
    shown(page.get_by_text("Failed (1)"))
    page.get_by_text(BAD_DAY, exact=True).first.click()
    assert_shows_the_fault(page)

"""What a result says of each column's days, and that a user can recompute it."""

import json
from datetime import date

import numpy as np
import pandas as pd
import pytest
from feeds import feed, on_days, split, spoiled, tonight
from helpers import ROOT
from scipy.stats import trim_mean

from advval_dagster import Result
from advval_dagster.report import words
from advval_dagster.report.columns import column_rows
from advval_dagster.report.grid import EarlierResult, grid_of


@pytest.fixture(scope="module")
def days():
    return feed(tenure=lambda at, rows, rng: rng.normal(100 + 5 * at, 10, rows).round(1))


@pytest.fixture(scope="module")
def doubled(days):
    train, test = split(days)
    return tonight(train, pd.concat([test, test]))


@pytest.mark.parametrize("factor", [1.7, 100], ids=["within the range", "far beyond it"])
def test_a_segments_history_is_its_own_trimmed_mean(days, factor):
    north = days["shop"] == "North"
    broken = spoiled(days, "age", lambda x: (x * factor).round(1), on_days(days, -1) & north)
    result = tonight(broken)
    history = result.culprits[0].history
    assert (history.statistic, history.where.values) == ("mean of the middle 80%", ("North",))
    own = broken[north].groupby("day")["age"].agg(trim_mean, 0.1)
    assert (history.period, history.is_sampled) == ("day", False)
    assert history.periods == tuple(own.index.strftime("%Y-%m-%d"))
    assert history.values == pytest.approx(tuple(own), rel=0.005)
    assert column_rows(result)[0].statistic == "mean of the middle 80% where shop is North"


def test_a_placeholders_history_names_it(days):
    hit = on_days(days, -1) & (days.index % 10 == 0)
    history = tonight(spoiled(days, "age", lambda x: x * 0 - 999, hit)).culprits[0].history
    assert (history.statistic, history.values[-2:]) == ("share of rows that are -999", (0, 0.1))


def test_a_passing_day_has_a_row_for_a_column_that_moves(days):
    result = tonight(days)
    assert (result.verdict, result.periods.moving_columns) == ("pass", ("tenure",))
    assert {one.column for one in result.columns} == set(days) - {"day"}
    tenure = next(one.statistic for one in result.columns if one.column == "tenure")
    assert tenure.value == pytest.approx(trim_mean(split(days)[1]["tenure"], 0.1))
    assert tenure.low < tenure.value < tenure.high
    page = result.to_html()
    assert ("<bdi>tenure</bdi>" in page, page.count("<img")) == (True, 1)


def test_the_grid_marks_a_past_defect_and_gives_way_to_verdicts(days, doubled):
    result = tonight(spoiled(days, "age", lambda x: x * 0 - 999, on_days(days, -5, -5)))
    assert "".join(cells["age"] for _, cells in grid_of(result).periods[-6:]) == ".x...pass"
    earlier = [EarlierResult("monday", doubled, "2026-03-31 00:00")]
    (before, _), (name, cells), _ = grid_of(result, "tuesday", earlier).periods[-3:]
    assert (before, name, cells[None], cells["age"]) == ("2026-03-30", "monday", "fail", None)


def test_a_broken_load_opens_the_summary_and_the_page(browser, doubled):
    (fault,) = doubled.load_faults
    assert str(doubled).splitlines()[1].startswith(fault.explanation)
    assert np.array_equal(fault.history.values[-2:], [400, 800])
    assert {row.verdict for row in column_rows(doubled)} == {"not judged"}
    page = browser.new_page(viewport={"width": 360, "height": 800})
    page.set_content(doubled.to_html())
    header = page.inner_text("header")
    assert (fault.explanation in header, "AUC" in header) == (True, False)
    assert page.evaluate("document.documentElement.scrollWidth") == 360


def test_a_stored_result_suggests_the_waiver_that_it_did_on_its_day(doubled):
    stored = Result.from_dict(doubled.to_dict() | {"judged_on": date(2020, 1, 1).isoformat()})
    assert "'until': '2020-01-15'" in words.summary(stored)


@pytest.mark.parametrize("name", ["result_1.json", "result_2.json"])
def test_an_earlier_releases_result_has_its_rows_too(name):
    result = Result.from_dict(json.loads((ROOT / "tests/stored" / name).read_text()))
    rows = {row.column: row.verdict for row in column_rows(result)}
    assert set(rows) >= {one.column for one in result.importances}
    assert rows[result.culprits[0].column] == result.verdict
    assert "Every column" in result.to_html()

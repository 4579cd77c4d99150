"""The baseline is the sound past, and only a person makes a defect normal."""

import numpy as np
import pandas as pd
import pytest
from feeds import MONDAY, feed, on_days, split, spoiled, tonight
from helpers import named

from advval_dagster import InputError, validate

ALTERATIONS = {
    "pounds": ("weight", lambda x: (x * 2.2).round(2)),
    "rounded": ("price", lambda x: x.round()),
    "frozen": ("age", lambda x: 0 * x + 41.5),
    "renamed": ("shop", lambda x: x.replace("North", "Uptown")),
    "cents": ("price", lambda x: x * 100),
}


def day(number):
    return str((MONDAY + pd.Timedelta(days=number)).date())


@pytest.mark.parametrize("fault", ALTERATIONS)
def test_an_altered_column_is_stopped_while_it_lasts_and_passes_once_mended(fault):
    (column, change), days = ALTERATIONS[fault], feed(41)
    for length in (4, 10, 25):
        result = tonight(spoiled(days, column, change, on_days(days, -length)), on_drift="warn")
        assert (length, result.verdict, named(result)) == (length, "fail", [column])
    assert tonight(spoiled(days, column, change, on_days(days, -11, -2))).verdict == "pass"


@pytest.mark.parametrize("fault", ALTERATIONS)
def test_an_old_incident_at_the_start_of_the_history_is_not_taken_for_the_truth(fault):
    (column, change), days = ALTERATIONS[fault], feed(41)
    assert tonight(spoiled(days, column, change, on_days(days, 0, 5))).verdict == "pass"


def test_an_incident_in_the_first_periods_does_not_hide_its_return():
    days = feed()
    rows = (on_days(days, 0, 4) | on_days(days, -1)) & (days.index % 5 == 0)
    assert named(tonight(spoiled(days, "age", lambda x: -999, rows), on_drift="warn")) == ["age"]


def test_a_factor_in_one_segment_is_stopped_while_it_lasts():
    days = feed(41, 900)
    for length in (1, 12):
        rows = on_days(days, -length) & (days["shop"] == "East")
        result = tonight(spoiled(days, "price", lambda x: (x * 2).round(2), rows), on_drift="warn")
        assert (result.verdict, result.culprits[0].where.values) == ("fail", ("East",))


def test_earlier_incidents_neither_hide_the_next_nor_widen_its_band():
    def gaps(at, rows, rng):
        share = {6: 0.65, 7: 0.65, 16: 0.49}.get(at, 0.16)
        return np.where(np.arange(rows) < rows * share, np.nan, rng.normal(size=rows))

    assert named(tonight(feed(17, 59, level=gaps))) == ["level"]

    def outages(at, rows, rng):
        share = {3: 0.01, 10: 0.08, 14: 0.01, 20: 0.2, 35: 0.45}.get(at, 0)
        return np.where(np.arange(rows) < rows * share, -200, rng.normal(50, 9, rows).round(1))

    result = tonight(feed(36, 168, gas=outages, heat=outages), on_drift="warn")
    assert (result.verdict, sorted(named(result))) == ("fail", ["gas", "heat"])


@pytest.mark.parametrize(("times", "verdict"), [(2, "fail"), (5, "pass")])
def test_what_recurs_is_the_feeds_habit(times, verdict):
    days = feed(43)
    quirky = np.any([on_days(days, at, at) for at in range(42, -1, -7)[: times + 1]], axis=0)
    lower = spoiled(days, "shop", lambda x: x.str.lower(), quirky & (days.index % 10 == 0))
    dry = spoiled(days, "weight", lambda x: 0.0, quirky)
    assert [tonight(one).verdict for one in (lower, dry)] == [verdict] * 2


def test_a_rate_that_is_reset_now_and_then_is_no_spike():
    rates = np.random.default_rng(0).normal(4, 0.3, 20).round(3)
    assert tonight(feed(58, 100, rate=lambda at, rows, rng: rates[at // 3])).verdict == "pass"


def test_drift_becomes_normal_quickly_and_for_good():
    def filler(at, rows, rng):
        return 0.42 if at < 30 else rng.normal(0.45 + rng.normal(0, 0.02), 0.1, rows).round(6)

    days = feed(56, 200, level=filler)
    verdicts = [tonight(days[on_days(days, 0, last)]).verdict for last in (30, *range(36, 56, 2))]
    assert verdicts == ["fail"] + ["pass"] * 10


def test_a_new_shops_own_values_become_normal_too():
    days = feed()
    is_new = on_days(days, -12) & (days.index % 8 == 0)
    days = spoiled(
        spoiled(days, "shop", lambda x: "Tokyo", is_new), "price", lambda x: x * 150, is_new
    )
    assert tonight(days).verdict == "pass"


@pytest.mark.parametrize("seed", range(3))
def test_a_band_stays_bounded_a_year_after_train(seed):
    swing = np.exp(np.random.default_rng(seed).normal(0, 0.08, 31))
    train, test = split(
        feed(seed=seed, fee=lambda at, rows, rng: rng.lognormal(3, 0.6, rows) * swing[at])
    )
    later = test.assign(day=test["day"] + pd.Timedelta(days=365))
    assert tonight(train, later).verdict == "pass"
    assert named(tonight(train, later.assign(fee=later["fee"] * 3))) == ["fee"]


def test_a_few_rows_dated_2099_cost_no_history():
    train, test = split(feed())
    late = spoiled(train, "day", lambda x: pd.Timestamp("2099-01-01"), train.index % 100 == 0)
    result = tonight(late, test)
    assert (result.verdict, result.periods.train_periods, result.periods.overlap) == ("pass", 30, 0)


@pytest.mark.parametrize("name", ["price", "*"])
@pytest.mark.parametrize("passed", [1, 3, 8])
def test_a_new_normal_starts_the_history_and_still_sees_a_new_fault(name, passed):
    days = feed()
    cents = spoiled(days, "price", lambda x: x * 100, on_days(days, -1 - passed))
    decided = {"new_normal": {name: day(30 - passed)}}
    result = tonight(cents, **decided)
    assert (result.verdict, [one.column for one in result.decisions]) == ("pass", [name])
    for fault in (lambda x: -1, lambda x: x * 1000, lambda x: x.round(-3)):
        again = spoiled(cents, "price", fault, on_days(days, -1))
        assert named(tonight(again, on_drift="warn", **decided)) == ["price"]


def test_a_new_normal_that_starts_with_test_is_said_and_one_to_come_changes_nothing():
    days = feed()
    cents = spoiled(days, "price", lambda x: x * 100, on_days(days, -1))
    result = tonight(cents, new_normal={"price": day(30)})
    assert (result.verdict, "'price' (its new normal starts with test)" in str(result)) == (
        "pass",
        True,
    )
    assert named(tonight(cents, new_normal={"price": day(31)})) == ["price"]
    assert named(tonight(cents, new_normal={"age": day(30)})) == ["price"]


def test_a_new_normal_holds_where_train_is_too_short_for_a_history():
    days = feed(4)
    cents = spoiled(days, "price", lambda x: x * 100, on_days(days, -2))
    assert tonight(cents).verdict == "fail"
    assert tonight(cents, new_normal={"price": day(2)}).verdict == "pass"


def test_a_new_normal_needs_dates_and_a_known_column():
    train, test = split(feed(8))
    with pytest.raises(InputError, match="needs a time_column"):
        validate(train, test, ignore="day", new_normal={"price": day(3)})
    with pytest.raises(InputError, match="new_normal names 'prise'"):
        tonight(train, test, new_normal={"prise": day(3)})


def test_newcomers_that_come_every_period_and_stay_are_no_noise():
    def members(at, rows, rng):
        return [f"member {number}" for number in range(30 * at, 30 * at + rows)]

    assert tonight(feed(21, 300, member=members)).verdict == "pass"

"""Each period against its own history."""

import numpy as np
import pandas as pd
import pytest
from helpers import customers, named

from advval_dagster import validate
from advval_dagster.example.splitting import FLIGHTS

START = pd.Timestamp("2023-01-01")


def orders(days=365, rows=80, seed=0):
    rng = np.random.default_rng(seed)
    day = np.arange(days).repeat(rows)
    when, count = pd.Series(START + pd.to_timedelta(day, unit="D")), len(day)
    price = 50 + 10 * np.sin(day / 58) + rng.normal(0, 3, count)
    return (
        customers(count, seed + 1)
        .drop(columns="joined")
        .assign(
            when=when,
            month=when.dt.month,
            weekday=when.dt.day_name(),
            tenure=day + rng.integers(0, 200, count),
            price=price.round(2),
            tax=(price / 5 + rng.normal(0, 0.1, count)).round(2),
            temperature=rng.normal(15, 5, days).round(2)[day],
        )
    )


def cut(frame, day="2023-10-01"):
    return frame[frame["when"] < day], frame[frame["when"] >= day]


def night(days=57, rows=400, **columns):
    frame = orders(days, rows).assign(**columns)
    return cut(frame, frame["when"].max())


def judged(train, test, **settings):
    return validate(train, test, time_column="when", **settings)


def check(result, name):
    return next(one for one in result.checks if one.name == name)


def test_time_alone_fails_without_time_column_and_passes_with_it():
    assert validate(*cut(orders())).verdict == "fail"
    result = judged(*cut(orders()))
    assert result.verdict == "pass"
    assert {entry.column for entry in result.set_aside} == {"when", "month", "weekday"}
    moving = {"tenure", "price", "tax", "temperature"}
    assert set(result.periods.moving_columns) == moving
    assert not moving & {entry.column for entry in result.importances}
    assert (result.periods.unit, result.periods.test_periods) == ("week", 13)


@pytest.mark.parametrize(
    ("column", "fault", "kind"),
    [
        ("income", lambda values: values * 100, "unit"),
        ("tenure", lambda values: values + 212, "offset"),
        ("tenure", lambda values: values - 150, "offset"),
        ("price", lambda values: values * 100, "unit"),
        ("price", lambda values: values.round(), "precision"),
        ("price", lambda values: 0 * values + 55, "frozen"),
        ("temperature", lambda values: values.where(values.index % 5 == 0), "missing"),
    ],
)
def test_a_fault_still_fails_after_the_same_incident_in_train(column, fault, kind):
    train, test = night()
    spoiled = train["when"].between("2023-01-20", "2023-01-22") | (train["when"] > "2023-02-23")
    train = train.assign(**{column: train[column].mask(spoiled, fault(train[column]))})
    assert judged(train, test).verdict == "pass"
    result = judged(train, test.assign(**{column: fault(test[column])}))
    assert (result.verdict, named(result), result.culprits[0].kind) == ("fail", [column], kind)


def test_a_change_that_has_lasted_becomes_normal():
    def since(days):
        return night(
            price=lambda f: (
                f["price"] + 40 * (f["when"] > f["when"].max() - pd.Timedelta(days=days))
            )
        )

    assert [judged(*since(days)).verdict for days in (1, 3, 10)] == ["fail", "fail", "pass"]


def test_the_figures_are_the_datas_own_and_the_auc_is_real():
    train, test = night(40, 200, spend=lambda f: f["spend"].mask(f.index % 40 == 0))
    result = judged(train, test.assign(spend=test["spend"].mask(test.index % 5 < 2), tenure=0))
    spend = next(culprit for culprit in result.culprits if culprit.column == "spend")
    assert spend.explanation == "missing in 40% of rows; in each of the last 39 days it was 2.5%."
    history = spend.history
    assert (history.periods[-1], history.test_periods) == ("2023-02-09", 1)
    assert history.values[-1] == 0.4 > history.high[-1] > history.values[-2] == 0.025
    assert result.auc == pytest.approx(0.5 + 0.375 / 2, abs=0.07)


@pytest.mark.parametrize(
    ("days", "is_busy"),
    [
        (57, lambda when: when.dt.day_of_week >= 5),
        (365, lambda when: when.dt.is_month_end),
        (365 + 20, lambda when: when.dt.day_of_year == 20),
    ],
    ids=["weekend", "month end", "holiday"],
)
def test_a_season_that_train_shows_is_allowed_for(days, is_busy):
    frame = orders(days, 150)
    frame["spend"] *= np.where(is_busy(frame["when"]), 2.5, 1)
    assert judged(*cut(frame, frame["when"].max())).verdict == "pass"
    train, test = cut(frame[frame["when"] <= "2023-02-23"], "2023-02-23")
    assert named(judged(train, test.assign(spend=test["spend"] * 2.5))) == ["spend"]


def test_hours_have_seasons_too(rng):
    when = pd.Series(START + pd.to_timedelta(np.arange(32_000) * 18, unit="s"))
    frame = pd.DataFrame({"when": when, "load": rng.normal(10 + 8 * (when.dt.hour == 15))})
    train, test = cut(frame, "2023-01-07 15:00")
    result = judged(train, test)
    assert (result.verdict, result.periods.unit) == ("pass", "hour")
    assert named(judged(train, test.assign(load=test["load"] - 8))) == ["load"]


def test_a_fixed_train_serves_for_weeks_with_a_steady_threshold():
    frame = orders(122, 300)
    train, later = cut(frame, "2023-04-03")
    results = [judged(train, test) for _, test in later.groupby("when")][::3]
    assert {result.verdict for result in results} == {"pass"}
    assert np.ptp([result.threshold for result in results]) <= 0.03
    last = later[later["when"] == later["when"].max()]
    assert named(judged(train, last.assign(tenure=last["tenure"] * 30))) == ["tenure"]


@pytest.mark.parametrize("pair", [("spend", "visits"), ("tax", "price")], ids=["steady", "moving"])
def test_a_column_shuffled_within_the_night_is_found(rng, pair):
    train, test = night()
    result = judged(train, test.assign(**{pair[0]: rng.permutation(test[pair[0]])}))
    (culprit,) = result.culprits
    assert (result.verdict, culprit.kind, culprit.column in pair) == ("fail", "relation", True)


def test_values_that_repeat_the_day_before_have_stopped_updating():
    train, test = night()
    yesterday = train.tail(len(test))
    (stale,) = judged(train, test.assign(income=yesterday["income"].to_numpy())).culprits
    assert (stale.column, stale.kind, stale.defect) == ("income", "frozen", True)
    one_value = judged(train, test.assign(temperature=yesterday["temperature"].to_numpy()))
    assert (one_value.verdict, named(one_value)) == ("warn", ["temperature"])


def test_labels_may_rotate_but_not_collapse(rng):
    def campaigns(frame):
        return (frame.index // 400 * 4 + rng.integers(0, 6, len(frame))).astype(str) + " sale"

    train, test = night(campaign=campaigns)
    assert judged(train, test).verdict == "pass"
    assert named(judged(train, test.assign(campaign="one sale"))) == ["campaign"]


def test_only_what_varies_with_the_calendar_is_set_aside_at_any_scale(rng):
    train, test = night(
        rate=lambda f: rng.uniform(0.001, 0.015, len(f)),
        elapsed=lambda f: (f["when"] - START).dt.days,
        scaled=lambda f: f["when"].dt.day_of_week / 6000,
        cycle=lambda f: np.sin(2 * np.pi * f["when"].dt.day_of_year / 365.25).round(4),
    )
    aside = {entry.column for entry in judged(train, test).set_aside}
    assert aside == {"when", "month", "weekday", "elapsed", "scaled", "cycle"}
    assert named(judged(train, test.assign(elapsed=test["elapsed"] + 212))) == ["elapsed"]
    assert named(judged(train, test.assign(rate=test["rate"] / 100))) == ["rate"]


def test_on_drift_lets_a_storm_through_and_stops_another_unit():
    train, test = night()
    storm = test.assign(visits=test["visits"] + 25, spend=test["spend"] + 300)
    assert [judged(train, storm, on_drift=way).verdict for way in ("fail", "warn")] == [
        "fail",
        "warn",
    ]
    miles = judged(train, test.assign(spend=(test["spend"] / 1.609).round(2)), on_drift="warn")
    assert (miles.verdict, named(miles), miles.culprits[0].defect) == ("fail", ["spend"], True)


def test_a_few_rows_and_a_segment_are_found_in_a_night_too():
    train, test = night(rows=1500)
    few = judged(train, test.assign(price=test["price"].mask(test.index % 40 == 0, -1)))
    assert (few.verdict, named(few), few.culprits[0].history.values[-2]) == ("fail", ["price"], 0)
    spend = test["spend"].mask(test["plan"] == "Pro", (test["spend"] * 1.6).round(2))
    (culprit,) = judged(train, test.assign(spend=spend)).culprits
    assert (culprit.column, culprit.where.values) == ("spend", ("Pro",))


def test_a_long_test_says_since_when():
    train, test = cut(orders())
    result = judged(
        train, test.assign(income=test["income"].mask(test["when"] >= "2023-12-13", -1))
    )
    assert (named(result), result.culprits[0].where.range) == (["income"], ("2023-12-13", None))


def test_an_unusual_row_count_warns_and_leaves_the_verdict():
    train, test = night()
    assert check(judged(train, test), "usual_row_count").verdict == "pass"
    result = judged(train, test.head(120))
    assert (result.verdict, check(result, "usual_row_count").verdict) == ("pass", "warn")
    assert "Test has 120 rows; in each of the last 56 days it was 400." in str(result)


def test_too_little_history_falls_back_to_the_plain_comparison_and_says_so():
    result = judged(*night(4))
    assert (result.verdict, named(result), result.periods.moving_columns) == (
        "fail",
        ["temperature"],
        (),
    )
    assert "No allowance was made for time: train holds 3 days" in str(result)


def test_a_column_too_young_to_have_a_history_is_not_waved_through():
    train, test = night(bonus=lambda f: f["income"].where(f["when"] >= "2023-02-24"))
    assert "bonus" in named(judged(train, test.assign(bonus=test["bonus"] * 100)))


def test_with_only_moving_columns_no_auc_is_claimed():
    train, test = (side[["when", "price"]] for side in night())
    result = judged(train, test.assign(price=test["price"] * 100))
    assert (result.verdict, result.importances) == ("fail", ())
    assert "There is no AUC" in str(result)
    assert (result.has_auc, "0.500" in str(result) + result.to_html()) == (False, False)
    assert "price" in result.to_html()


@pytest.mark.parametrize(
    "numbered",
    [
        lambda when: when.dt.strftime("%Y%m%d").astype(int),
        lambda when: (when - pd.Timestamp(0)) // pd.Timedelta("1ms"),
        lambda when: when.dt.strftime("%d/%m/%Y"),
    ],
)
def test_times_may_be_numbers_or_text(numbered):
    splits = night()
    result = judged(*(side.assign(when=numbered(side["when"])) for side in splits))
    assert (result.verdict, result.periods) == ("pass", judged(*splits).periods)


def test_real_flights_pass_and_still_fail_on_a_fault():
    train, test = cut(pd.read_parquet(FLIGHTS).rename(columns={"departure": "when"}), "2013-10-01")
    assert judged(train, test).verdict != "fail"
    limits = judged(train, test, max_auc=0.7, warn_auc=0.55)
    assert (limits.threshold, limits.warn_threshold) == (0.7, 0.55)
    assert named(judged(train, test.assign(air_time=test["air_time"] * 60))) == ["air_time"]


def test_test_rows_before_the_end_of_train_are_reported():
    frame = orders()
    train, test = cut(frame)
    mixed = pd.concat([test, train.sample(len(test) // 9, random_state=0)])
    assert judged(train, mixed).periods.overlap == pytest.approx(0.1, abs=0.01)
    shuffled = judged(frame[::2], frame[1::2])
    assert (shuffled.threshold, shuffled.periods.no_history) == (
        0.65,
        "test is not later than train",
    )


def test_monthly_snapshots_of_the_same_customers(rng):
    people = customers(600, 1).assign(customer=np.arange(600), tenure=rng.integers(0, 240, 600))
    frame = pd.concat(
        people.assign(when=month, tenure=people["tenure"] + at, usage=rng.lognormal(size=600))
        for at, month in enumerate(pd.date_range(START, periods=12, freq="MS"))
    )
    train, test = cut(frame, "2023-12-01")
    result = judged(train, test, group="customer")
    assert (result.verdict, result.groups.shared) == ("pass", 1)
    broken = test.assign(tenure=test["tenure"] * 30)
    assert named(judged(train, broken, group="customer")) == ["tenure"]
    (stale,) = judged(train, test.assign(tenure=test["tenure"] - 1), group="customer").culprits
    assert (stale.column, stale.kind, stale.defect) == ("tenure", "frozen", True)


def test_values_that_a_regions_rows_share_for_a_year_are_no_news(rng):
    regions, years = np.arange(50).repeat(24), range(2000, 2012)
    level = rng.normal(12, 3, 50)

    def year(number):
        poverty = (level + rng.normal(0, 1, 50)).round(1)[regions]
        return customers(len(regions), number).assign(when=number, region=regions, poverty=poverty)

    frame = pd.concat(map(year, years)).drop(columns="joined")
    recent = (frame[frame["when"].between(now - 7, now)] for now in years[7:])
    verdicts = [judged(*cut(rows, rows["when"].max())).verdict for rows in recent]
    assert verdicts == ["pass"] * 5


def test_a_band_shows_no_negative_value_for_an_amount(rng):
    train, test = night(
        refund=lambda rows: rng.lognormal(0, 1, 57).repeat(400) + rng.random(len(rows))
    )
    (culprit,) = judged(train, test.assign(refund=test["refund"] * 1000)).culprits
    assert min(low for low in culprit.history.low if low is not None) == 0


def test_an_incident_that_lasted_weeks_does_not_excuse_its_return():
    train, test = cut(orders())
    back_then = train["when"].between("2023-06-01", "2023-06-21")
    train = train.assign(tenure=train["tenure"] + 70 * back_then)
    result = judged(train, test.assign(tenure=test["tenure"] + 70))
    assert (result.verdict, named(result)) == ("fail", ["tenure"])


def test_a_stamp_is_expected_to_have_advanced_over_days_that_are_left_out():
    rows = customers(30 * 200, 1).assign(day=pd.date_range("2026-01-01", periods=30).repeat(200))
    rows["updated"] = rows["day"] + pd.to_timedelta(rows["spend"] % 1 * 30, "h")
    past = rows[(rows["day"] < "2026-01-21") | rows["day"].between("2026-01-28", "2026-01-29")]
    assert validate(past, rows[-200:], time_column="day", keep="updated").verdict == "pass"

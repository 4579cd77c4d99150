import numpy as np
import pandas as pd
import pytest
from helpers import customers, named

from advval_dagster import validate
from advval_dagster.example.splitting import FLIGHTS

START = pd.Timestamp("2023-01-01")


def orders(rows=30_000):
    rng = np.random.default_rng(0)
    day = np.sort(rng.integers(0, 365, rows))
    when = pd.Series(START + pd.to_timedelta(day, unit="D"))
    return (
        customers(rows, 1)
        .drop(columns="joined")
        .assign(
            when=when,
            month=when.dt.month,
            weekday=when.dt.day_name(),
            tenure=day + rng.integers(0, 200, rows),
            lifetime_spend=(day * rng.lognormal(1, 0.5, rows)).round(2),
            price=(50 + 10 * np.sin(day / 58) + rng.normal(0, 3, rows)).round(2),
            temperature=rng.normal(15, 5, 365).round(2)[day],
        )
    )


def cut(frame, day="2023-10-01"):
    return frame[frame["when"] < day], frame[frame["when"] >= day]


def test_time_alone_fails_without_time_column_and_passes_with_it():
    assert validate(*cut(orders())).verdict == "fail"
    result = validate(*cut(orders()), time_column="when")
    assert result.verdict == "pass"
    assert {entry.column for entry in result.set_aside} == {"when", "month", "weekday"}
    assert set(result.periods.moving_columns) == {
        "tenure",
        "lifetime_spend",
        "price",
        "temperature",
    }


def test_one_day_after_a_long_past_passes():
    result = validate(*cut(orders(100_000), "2023-12-31"), time_column="when")
    assert (result.verdict, len(result.periods.past_aucs)) == ("pass", 5)


@pytest.mark.parametrize(
    ("column", "fault", "kind"),
    [
        ("income", lambda values: values * 100, "unit"),
        ("tenure", lambda values: values + 212, "offset"),
        ("tenure", lambda values: values - 150, "offset"),
        ("price", lambda values: values * 100, "unit"),
        ("price", lambda values: values.round(), "precision"),
        ("temperature", lambda values: values.where(values.index % 5 == 0), "distribution"),
    ],
)
def test_a_fault_still_fails_even_after_the_same_incident_in_train(column, fault, kind):
    train, test = cut(orders())
    train = train.assign(
        **{column: train[column].where(train["when"] < "2023-09-24", fault(train[column]))}
    )
    result = validate(train, test.assign(**{column: fault(test[column])}), time_column="when")
    assert (result.verdict, named(result), result.culprits[0].kind) == ("fail", [column], kind)


def test_a_count_of_days_is_set_aside_only_while_both_sides_count_alike():
    frame = orders()
    train, test = cut(frame.assign(days=(frame["when"] - START).dt.days))
    assert "days" in [entry.column for entry in validate(train, test, time_column="when").set_aside]
    assert named(validate(train, test.assign(days=test["days"] + 212), time_column="when")) == [
        "days"
    ]


def test_real_flights_raise_the_threshold_and_still_fail_on_a_fault():
    train, test = cut(pd.read_parquet(FLIGHTS).rename(columns={"departure": "when"}), "2013-10-01")
    result = validate(train, test, time_column="when")
    assert (result.verdict, 0.65 < result.threshold <= 0.85) == ("pass", True)
    assert "time alone" in str(result)
    assert validate(train, test, time_column="when", max_auc=0.7).threshold == 0.7
    assert validate(train, test, time_column="when", warn_auc=0.55).warn_threshold == 0.55
    assert named(
        validate(train, test.assign(air_time=test["air_time"] * 60), time_column="when")
    ) == ["air_time"]


def test_test_rows_before_the_end_of_train_are_reported():
    frame = orders()
    train, test = cut(frame)
    mixed = pd.concat([test, train.sample(len(test) // 9, random_state=0)])
    assert validate(train, mixed, time_column="when").periods.overlap == pytest.approx(
        0.1, abs=0.01
    )
    shuffled = validate(frame[::2], frame[1::2], time_column="when")
    assert (shuffled.threshold, shuffled.periods.past_aucs) == (0.65, ())


def test_monthly_snapshots_of_the_same_customers(rng):
    people = customers(600, 1).assign(customer=np.arange(600), tenure=rng.integers(0, 24, 600))
    frame = pd.concat(
        people.assign(when=month, tenure=people["tenure"] + at, usage=rng.lognormal(size=600))
        for at, month in enumerate(pd.date_range(START, periods=12, freq="MS"))
    )
    train, test = cut(frame, "2023-12-01")
    result = validate(train, test, time_column="when", group="customer")
    assert (result.verdict, result.groups.shared) == ("pass", 1)
    broken = test.assign(tenure=test["tenure"] * 30)
    assert named(validate(train, broken, time_column="when", group="customer")) == ["tenure"]

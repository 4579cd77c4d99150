"""Faults of a whole load, changed columns, and small periods."""

import numpy as np
import pandas as pd
import pytest
from feeds import feed, on_days, split, spoiled, tonight
from helpers import named

from advval_dagster import InputError, Result, assess, reweight, validate
from advval_dagster.report.advice import advice_in


def through_the_day(days=31, rows=600, **columns):
    frame = feed(days, rows, **columns)
    seconds = np.random.default_rng(1).integers(0, 86_400, len(frame))
    return frame.assign(day=frame["day"] + pd.to_timedelta(seconds, "s"))


def again(train, days_back, days_later):
    earlier = train[on_days(train, -days_back, -days_back)]
    return earlier.assign(day=earlier["day"] + pd.Timedelta(days=days_later))


def redated(test, time):
    return spoiled(test, "day", lambda x: time, test.index % 5 < 2).astype({"day": "M8[ns]"})


LOADS = {
    "twice": (lambda train, test: pd.concat([test, test]), "doubled", "loaded twice: 100%"),
    "a tenth twice": (lambda train, test: pd.concat([test, test[:60]]), "doubled", "twice: 18%"),
    "until six": (lambda train, test: test[test["day"].dt.hour < 6], "short", "1 Apr 2026 06:00"),
    "from noon": (lambda train, test: test[test["day"].dt.hour >= 12], "short", "starts after"),
    "two rows": (lambda train, test: test[:2], "short", "2 rows, where about 600 are usual"),
    "a source": (lambda train, test: test[test["shop"] != "East"], "short", "'shop' is 'East'"),
    "swollen": (
        lambda train, test: split(through_the_day(rows=4000, seed=5))[1],
        "oversized",
        "7 times",
    ),
    "yesterday": (lambda train, test: again(train, 1, 1), "stale", "day of 2026-03-31"),
    "last week": (lambda train, test: again(train, 7, 7), "stale", "day of 2026-03-25"),
    "its own date": (lambda train, test: again(train, 1, 0), "stale", "in train already"),
    "1970": (lambda train, test: redated(test, pd.Timestamp(0)), "times", "in 1970 in 40%"),
    "no times": (lambda train, test: redated(test, pd.NaT), "times", "missing in 40%"),
    "all 1970": (lambda train, test: test.assign(day=pd.Timestamp(0)), "times", "in 100%"),
    "all missing": (lambda train, test: test.assign(day=pd.NaT), "times", "in 100%"),
}


@pytest.mark.parametrize("load", LOADS)
def test_a_broken_load_comes_first_and_blames_no_column(load):
    (change, kind, words), (train, test) = LOADS[load], split(through_the_day())
    result = tonight(train, change(train, test), on_drift="warn")
    (fault,) = result.load_faults
    assert (result.verdict, fault.kind, result.culprits) == ("fail", kind, ())
    assert words in str(result).split("\n")[1]
    assert (result.checks[0].name, result.checks[0].verdict) == ("no_broken_load", "fail")
    assert Result.from_dict(result.to_dict()) == result


@pytest.mark.parametrize("load", LOADS)
def test_each_advice_on_a_broken_load_lets_it_through(load):
    train, test = split(through_the_day())
    broken = LOADS[load][0](train, test)
    advice = [one for one in advice_in(str(tonight(train, broken))) if one.has_value]
    assert advice[-1].name == "accept"
    for name, value in advice:
        assert tonight(train, broken, on_drift="warn", **{name: value}).verdict != "fail"


def test_a_broken_load_hides_no_foreign_values_and_shows_on_the_page():
    train, test = split(through_the_day())
    half = test[test["day"].dt.hour < 12]
    result = tonight(train, half.assign(price=half["price"] * 100))
    assert (result.load_faults[0].kind, named(result)) == ("short", ["price"])
    assert "The load was cut short" in result.to_html()


@pytest.mark.parametrize("load", ["twice", "until six", "a source"])
def test_a_broken_load_lasts_until_it_is_mended_or_declared(load):
    days, change = through_the_day(), LOADS[load][0]
    is_late = on_days(days, -12)
    broken = pd.concat([days[~is_late], change(None, days[is_late])], ignore_index=True)
    (fault,) = tonight(broken, on_drift="warn").load_faults
    assert str(fault.since) == "2026-03-21"
    assert tonight(broken, new_normal={"*": fault.since}).verdict == "pass"
    assert not tonight(split(broken)[0], split(days)[1]).load_faults


def test_a_quiet_day_only_warns():
    train, test = split(through_the_day())
    result = tonight(train, test[:150])
    verdicts = {check.name: check.verdict for check in result.checks}
    assert (result.verdict, verdicts["usual_row_count"]) == ("pass", "warn")
    assert "Test has 150 rows; in each of the last 30 days it was 600." in str(result)


def test_what_the_feed_always_does_is_no_fault():
    days = through_the_day(35)
    is_sunday = days["day"].dt.day_of_week == 6
    short_sundays = days[~is_sunday | (days["day"].dt.hour < 12)]
    with_copies = pd.concat([days, days[days.index % 5 == 0]])
    coarse = feed()[["day", "shop", "items"]]
    assert [tonight(one).verdict for one in (short_sundays, with_copies, coarse)] == ["pass"] * 3
    train, test = split(coarse)
    assert tonight(train, pd.concat([test, test])).load_faults[0].kind == "doubled"


def test_a_gate_on_part_of_a_day_says_so():
    train, test = split(through_the_day())
    morning = test[test["day"].dt.hour < 6]
    assert "period=" in tonight(train, morning).load_faults[0].remedy
    assert tonight(train, morning, period="6 hours").verdict == "pass"


def test_a_week_that_ends_on_wednesday_needs_its_period_named():
    days = through_the_day(7 * 8 + 3, 100)
    train, test = days[~on_days(days, -3)], days[on_days(days, -3)]
    assert tonight(train, test).verdict == "pass"
    assert tonight(train, test, period="week").load_faults[0].kind == "short"


@pytest.mark.parametrize("settings", [{"time_column": "day"}, {"ignore": "day"}])
def test_a_changed_schema_is_a_finding_and_the_rest_is_compared(settings):
    train, test = split(feed())

    def found(changed, **more):
        result = validate(train, changed, on_drift="warn", **settings, **more)
        return result.verdict, [(one.column, one.kind) for one in result.culprits], str(result)

    *lost, text = found(test.drop(columns="age"))
    assert (lost, "target=" in text) == (["fail", [("age", "schema")]], True)
    assert found(test.assign(debug=1))[:2] == ("warn", [("debug", "schema")])
    assert found(test.assign(debug=1, price=test["price"] * 100))[1] == [("price", "unit")]
    for name in ("Age ", "years"):
        *renamed, text = found(test.rename(columns={"age": name}))
        assert (renamed, f"has {name!r} instead" in text) == (["fail", [("age", "schema")]], True)
    assert "renamed" not in found(test.drop(columns="age").assign(years=test["price"] * 9))[2]
    waiver = {"age": {"until": "2999-01-01", "kind": "schema"}}
    assert found(test.drop(columns="age"), accept=waiver)[0] == "pass"


def test_a_column_that_came_for_a_day_is_not_missed_and_one_that_stayed_is():
    days = feed()
    train, test = split(days)
    assert (
        tonight(train.assign(debug=train["age"].where(on_days(train, -1))), test).verdict == "pass"
    )
    gone_for_weeks = train.assign(age=train["age"].where(on_days(train, 0, 4)))
    assert named(tonight(gone_for_weeks, test.drop(columns="age"))) == ["age"]
    declared = {"age": "2026-03-07"}
    assert tonight(gone_for_weeks, test.drop(columns="age"), new_normal=declared).verdict == "pass"
    assert tonight(days.assign(bonus=days["age"].where(on_days(days, -3)))).verdict == "pass"


@pytest.mark.parametrize("rows", [8, 20])
def test_small_periods_are_checked_for_defects_and_pooled(rows):
    days = feed(90, rows).assign(order_id=lambda frame: frame.index)
    result = tonight(days)
    assert (result.verdict, result.has_auc, result.periods.pooled_periods) == (
        "pass",
        True,
        50 // rows,
    )
    assert "pooled with it for the AUC" in str(result)
    cents = spoiled(days, "price", lambda x: x * 100, on_days(days, -1))
    assert (tonight(cents).verdict, named(tonight(cents))) == ("fail", ["price"])
    assert (
        tonight(spoiled(days, "price", lambda x: x * 100, on_days(days, -2, -2))).verdict == "pass"
    )


def test_neither_weights_nor_a_score_are_given_for_a_broken_load():
    train, test = split(feed())
    with pytest.raises(InputError, match="Mend the load first"):
        reweight(train, pd.concat([test, test]), time_column="day")
    with pytest.raises(InputError, match="test lacks 'age'"):
        assess(train, test.drop(columns="age"), target="price", time_column="day")


def test_a_frozen_column_is_not_taken_for_copies_or_for_a_lost_source():
    coarse = feed()[["day", "age", "shop", "items"]]
    result = tonight(spoiled(coarse, "age", lambda x: 41.0, on_days(coarse, -1)))
    assert (result.load_faults, named(result)) == ((), ["age"])
    days = feed(rows=900)
    sizes = np.append(np.random.default_rng(0).integers(400, 900, 30), 440)
    days = days[days.index % 900 < sizes.repeat(900)]
    days = days.assign(shop=days["shop"].replace("South", "North"))
    result = tonight(spoiled(days, "shop", lambda x: "North", on_days(days, -1)))
    assert (result.load_faults, named(result)) == ((), ["shop"])

"""Faults that no cause names, honest changes that look like faults, and sentences about both."""

import json

import numpy as np
import pandas as pd
import pytest
from feeds import feed, on_days, sales, spoiled, tonight
from helpers import named

from advval_dagster import Settings, validate
from advval_dagster.engine.decide import decide
from advval_dagster.engine.detect.evidence import Signal

ROWS = 3000


def pair(rng, **columns):
    return [sales(ROWS, rng, **{name: make() for name, make in columns.items()}) for _ in "ab"]


def defects(train, test):
    return [one.column for one in validate(train, test, on_drift="warn").culprits if one.defect]


@pytest.mark.parametrize(
    ("signal", "share", "rows", "verdict"),
    [
        (Signal.UNSEEN_VALUES, 0.001, 20, "fail"),
        (Signal.UNSEEN_VALUES, 0.0009, 900, "warn"),
        (Signal.UNSEEN_VALUES, 0.049, 19, "warn"),
        (Signal.UNSEEN_VALUES, 0.05, 5, "fail"),
        (Signal.UNSEEN_VALUES, 0.5, 4, "warn"),
        (Signal.NEW_GAPS, 0.019, 1900, "pass"),
        (Signal.NEW_GAPS, 0.02, 20, "fail"),
        (Signal.LARGE_SHIFT, 1, 1, "warn"),
        (Signal.ALTERED_COLUMN, 0.0001, 1, "fail"),
    ],
)
def test_the_tables_limits_hold_to_the_letter(signal, share, rows, verdict):
    assert decide(signal, Settings(on_drift="warn"), share, rows).verdict == verdict


def test_flags_json_and_vectors_have_foreign_values_too(rng):
    train, test = pair(
        rng,
        flag=lambda: rng.random(ROWS) < 0.5,
        extra=lambda: [json.dumps({"fee": fee}) for fee in rng.gamma(4, 2, ROWS).round(2)],
        vector=lambda: list(rng.normal(size=(ROWS, 20))),
    )
    some = test.index % 12 == 0
    assert defects(train, spoiled(test, "flag", lambda x: "maybe", some)) == ["flag"]
    assert "extra.fee" in defects(train, spoiled(test, "extra", lambda x: "[object Object]", some))
    cached = [
        test["vector"][1] if is_hit else own
        for own, is_hit in zip(test["vector"], some, strict=True)
    ]
    assert defects(train, test.assign(vector=cached)) == ["vector"]


def test_gaps_that_were_filled_with_a_usual_value_are_a_defect(rng):
    train, test = pair(
        rng, tip=lambda: np.where(rng.random(ROWS) < 0.3, np.nan, rng.poisson(3, ROWS))
    )
    (culprit,) = validate(train, test.fillna(0), on_drift="warn").culprits
    assert (culprit.column, culprit.kind, culprit.defect) == ("tip", "placeholder", True)


def test_one_absurd_reading_warns_and_a_heavy_tail_does_not(rng):
    train, test = pair(rng, rain=lambda: rng.pareto(2, ROWS).round(1))
    assert validate(train, test).verdict == "pass"
    result = validate(train, spoiled(test, "rain", lambda x: 983_100.0, test.index == 7))
    assert (result.verdict, named(result)) == ("warn", ["rain"])


def test_junk_in_a_column_of_entities_is_no_split_by_entity(rng):
    train, test = pair(rng, movie_id=lambda: rng.integers(0, 500, ROWS))
    assert defects(train, test.assign(movie_id=rng.integers(10**6, 10**7, ROWS))) == ["movie_id"]
    assert defects(train, test.assign(movie_id=test["movie_id"] + 5000)) == []


def test_a_lost_group_or_id_is_a_defect(rng):
    train, test = pair(rng, customer=lambda: rng.integers(0, 500, ROWS))
    lost = spoiled(test, "customer", lambda x: None, test.index % 5 == 0)
    assert named(validate(train, lost, group="customer")) == ["customer"]


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("ABCDEFGH", "ABCDEFG"),
        (["1.5 l", "2 l"], ["1.5 l", "2 l", "15 l"]),
        (["v1.1.0", "v1.9"], ["v1.1.0", "v1.9", "v1.10"]),
        ([1], [0, 1]),
        (range(1, 30), range(30)),
    ],
)
def test_a_label_that_is_new_or_gone_is_drift(rng, before, after):
    train, test = (sales(ROWS, rng, item=rng.choice(list(own), ROWS)) for own in (before, after))
    assert defects(train, test) == []


def test_a_new_country_may_have_its_own_currency(rng):
    train, test = pair(rng)
    is_new = test.index % 10 == 0
    test = spoiled(test, "price", lambda x: (x * 150).round(), is_new)
    assert defects(train, test) == ["price"]
    assert defects(train, spoiled(test, "shop", lambda x: "Tokyo", is_new)) == []


@pytest.mark.parametrize("decimals", [0, 1])
def test_a_first_frost_is_no_other_sign(rng, decimals):
    train, test = (
        sales(ROWS, rng, heat=rng.uniform(low, low + 20, ROWS).round(decimals)) for low in (0, -4)
    )
    test = test[test["heat"] < 8]
    assert defects(train, test) == []


def test_a_narrow_column_far_from_zero_is_no_multiple_of_itself():
    air = np.append(np.random.default_rng(0).normal(1017, 6, 56), 1034)
    days = feed(57, 72, pressure=lambda at, rows, rng: rng.normal(air[at], 1, rows).round(1))
    result = tonight(days, on_drift="warn")
    assert (result.verdict != "fail", "times" in str(result)) == (True, False)


def test_a_flag_in_a_table_stamped_on_mondays_is_compared():
    weeks = feed(every="7D", at_home=lambda at, rows, rng: rng.integers(0, 2, rows))
    assert named(tonight(spoiled(weeks, "at_home", lambda x: 0, on_days(weeks, -1)))) == ["at_home"]


def test_two_moving_columns_that_traded_places_are_defects():
    heat = np.random.default_rng(0).normal(15, 3, 31)
    days = feed(heat=lambda at, rows, rng: rng.normal(heat[at], 2, rows).round(1))
    is_last = on_days(days, -1)
    days.loc[is_last, ["heat", "price"]] = days.loc[is_last, ["price", "heat"]].to_numpy()
    found = [(one.column, one.kind) for one in tonight(days, on_drift="warn").culprits]
    assert sorted(found) == [("heat", "swapped"), ("price", "swapped")]


def test_looked_up_columns_on_the_wrong_rows_are_blamed_and_not_their_partners(rng):
    def requests():
        wealth = rng.normal(size=ROWS)
        slopes = {"basket": 0.5, "tip": 0.9, "years": 0.4, "spend": 0.8, "visits": 0.6}
        return pd.DataFrame({n: s * wealth + rng.normal(0, 0.3, ROWS) for n, s in slopes.items()})

    test = requests()
    test[["spend", "visits"]] = rng.permutation(test[["spend", "visits"]].to_numpy())
    result = validate(requests(), test)
    assert sorted(named(result)) == ["spend", "visits"]
    assert "cannot tell" not in result.culprits[0].explanation


def test_where_two_sides_of_a_relation_cannot_be_told_apart_it_says_so(rng):
    train, test = pair(rng)
    (culprit,) = validate(train, test.assign(price=rng.permutation(test["price"]))).culprits
    assert "cannot tell which of the two is at fault" in culprit.explanation


def test_a_rise_by_a_quarter_is_no_offset(rng):
    train, test = pair(rng)
    (culprit, *_) = validate(train, test.assign(price=(test["price"] * 1.25).round(2))).culprits
    assert (culprit.kind, "times train's" in culprit.explanation) == ("distribution", True)


def test_equal_percentiles_are_not_offered_as_a_difference(rng):
    def claims(high):
        lots = rng.random(ROWS)
        return np.select(
            [lots < 0.12, lots < 0.45, lots < 0.55, lots < 0.88],
            [0, rng.integers(high - 20, high, ROWS), 50, rng.integers(high + 50, high + 70, ROWS)],
            200,
        )

    (culprit,) = validate(
        sales(ROWS, rng, claims=claims(21)), sales(ROWS, rng, claims=claims(45))
    ).culprits
    assert "0, 50, 200 in train and 0, 50, 200" not in culprit.explanation
    assert culprit.column == "claims"


def test_a_correlations_band_stays_within_one():
    heat = np.random.default_rng(0).normal(15, 3, 31)
    days = feed(heat=lambda at, rows, rng: rng.normal(heat[at], 2, rows))
    days["felt"] = days["heat"] + np.random.default_rng(1).normal(0, 0.2, len(days))
    shuffled = spoiled(
        days,
        "felt",
        lambda x: x.groupby(days["day"]).transform(np.random.default_rng(2).permutation),
        on_days(days, -1),
    )
    (culprit,) = tonight(shuffled).culprits
    assert max(high for high in culprit.history.high if high is not None) == 1


def test_rows_that_were_reshuffled_between_two_segments_blame_neither(rng):
    train, test = pair(rng, line=lambda: rng.choice(list("abcdefghijklmnopqrstuvwxyz"), ROWS))
    test["age"] += 10 * (test["line"] == "a") - 9 * (test["line"] == "b")
    assert [one.where for one in validate(train, test).culprits if one.where] == []


def test_a_factor_that_a_whole_population_shows_is_no_defect(rng):
    train, test = pair(rng, wait=lambda: rng.lognormal(3, 0.6, ROWS).round())
    slower = test.assign(wait=rng.lognormal(3.7, 0.6, ROWS).round())
    assert (validate(train, slower).verdict, defects(train, slower)) == ("fail", [])


@pytest.mark.parametrize(("swing", "verdict"), [(0.3, "warn"), (5, "pass")])
def test_a_segment_may_stray_where_no_day_is_like_the_whole_past(swing, verdict):
    levels = np.append(np.resize([-swing, swing, 0], 30), 0)
    days = feed(rows=2400, heat=lambda at, rows, rng: rng.normal(levels[at], 2, rows))
    days["line"] = days.index % 12
    rows = on_days(days, -1) & (days["line"] == 3)
    assert tonight(spoiled(days, "heat", lambda x: x + 6, rows)).verdict == verdict

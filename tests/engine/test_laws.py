"""The laws that every verdict obeys, on tables and faults that a seed draws."""

import json
import re

import numpy as np
import pandas as pd
import pytest
from feeds import feed, on_days, sales, spoiled, tonight
from helpers import named

from advval_dagster import validate
from advval_dagster.report.advice import advice_in

SEVERITY = {"pass": 0, "warn": 1, "fail": 2}
ROWS = 1500
FAULTS = {
    "junk": ("price", lambda x: 1e6 + 7 * x.index),
    "a huge count": ("items", lambda x: 0 * x + 10**6),
    "two codes": ("items", lambda x: -1 - x.index % 2),
    "cents": ("price", lambda x: x * 100),
    "negated": ("weight", lambda x: -x),
    "zeroed": ("age", lambda x: 0 * x),
    "blank": ("age", lambda x: x * np.nan),
    "text": ("items", lambda x: "#REF!"),
    "recased": ("shop", lambda x: x.str.upper()),
    "noise": ("shop", lambda x: (x.index * 2654435761).map("{:x}".format)),
}
each_fault = pytest.mark.parametrize("fault", FAULTS)


def drawn(fault):
    """Two clean splits, and a lot for each row of test."""
    rng = np.random.default_rng(list(FAULTS).index(fault))
    return sales(ROWS, rng), sales(ROWS, rng), rng.random(ROWS)


def severity(result, column):
    return SEVERITY[result.verdict] if column in named(result) else 0


@each_fault
def test_more_rows_never_get_a_milder_verdict(fault):
    (train, test, lots), (column, change) = drawn(fault), FAULTS[fault]
    ladder = [
        severity(
            validate(train, spoiled(test, column, change, lots < share), on_drift="warn"), column
        )
        for share in (0.004, 0.012, 0.04, 0.3, 0.7, 1)
    ]
    assert ladder == sorted(ladder)
    assert ladder[2:] == [2] * 4


@pytest.mark.parametrize("share", [0.05, 1])
def test_a_larger_factor_never_gets_a_milder_verdict(share):
    train, test, lots = drawn("cents")
    ladder = [
        severity(
            validate(
                train, spoiled(test, "price", lambda x, f=f: x * f, lots < share), on_drift="warn"
            ),
            "price",
        )
        for f in (1.05, 1.4, 3, 10, 100, 1e4, 1e9)
    ]
    assert (ladder == sorted(ladder), ladder[-3:]) == (True, [2, 2, 2])


@each_fault
def test_neither_honest_drift_nor_another_fault_beside_it_excuses_a_defect(fault):
    (train, test, lots), (column, change) = drawn(fault), FAULTS[fault]
    other = "weight" if column == "age" else "age"
    is_kept = np.random.default_rng(1).random(ROWS) < test["price"].rank(pct=True)
    broken = spoiled(test, column, change, lots < 0.1)
    for beside in (broken[is_kept], spoiled(broken, other, lambda x: 0 * x, lots < 0.1)):
        result = validate(train, beside, on_drift="warn")
        assert result.verdict == "fail"
        assert column in [culprit.column for culprit in result.culprits if culprit.defect]


@pytest.mark.parametrize("share", [0.15, 1])
@each_fault
def test_a_defect_never_becomes_normal_by_lasting(fault, share):
    (column, change), days = FAULTS[fault], feed(26, 250)
    is_hit = np.random.default_rng(2).random(len(days)) < share
    for length in (1, 8, 19):
        broken = spoiled(days, column, change, is_hit & on_days(days, -length))
        result = tonight(broken, on_drift="warn")
        assert (length, result.verdict, named(result)) == (length, "fail", [column])
        assert str(result.culprits[0].since) == str(days["day"].unique()[-length].date())


@each_fault
def test_every_stop_has_a_way_on_that_the_advice_gives(fault):
    (column, change), days = FAULTS[fault], feed(21, 250)
    broken = spoiled(days, column, change, on_days(days, -3) & (days.index % 4 == 0))
    train, test, lots = drawn(fault)
    test = spoiled(test, column, change, lots < 0.3)
    for judge, first in (
        (lambda **more: tonight(broken, **more), "new_normal"),
        (lambda **more: validate(train, test, **more), "accept"),
    ):
        advice = [one for one in advice_in(str(judge())) if one.has_value]
        assert (advice[0].name, advice[-1].name) == (first, "ignore")
        assert [judge(**{name: value}).verdict for name, value in advice] == ["pass"] * len(advice)


def test_a_waiver_covers_one_kind_of_defect_until_its_date():
    train, test, lots = drawn("cents")
    waiver = {"price": {"until": "2999-01-01", "kind": "unit"}}
    cents = test.assign(price=test["price"] * 100)
    assert validate(train, cents, accept=waiver).verdict == "pass"
    for other in (lambda x: x * np.nan, lambda x: 0 * x - 1):
        assert named(
            validate(train, spoiled(cents, "price", other, lots < 0.1), accept=waiver)
        ) == ["price"]
    lapsed = {"price": {"until": "2020-01-01", "kind": "unit"}}
    assert validate(train, cents, accept=lapsed).verdict == "fail"


@pytest.mark.parametrize("seed", range(3))
def test_every_column_is_judged_or_set_aside_for_a_reason_that_a_broken_one_would_not_give(seed):
    days = feed(21, 200, seed, "7D", flag=lambda at, rows, rng: rng.random(rows) < 0.1 + seed / 4)
    days = days.assign(order_id=days.index, month=days["day"].dt.month)
    result = tonight(days)
    aside = {entry.column for entry in result.set_aside}
    seen = {entry.column for entry in result.importances} | set(result.periods.moving_columns)
    assert (aside, aside | seen) == ({"day", "month", "order_id"}, set(days))
    for column in ("flag", "order_id", "month"):
        emptied = spoiled(
            days,
            column,
            lambda x: None,
            on_days(days, -1) & (days.index % 12 == 0) | on_days(days, -1) & (days.index % 5 == 0),
        )
        assert column in named(tonight(emptied))


@each_fault
def test_the_share_in_a_sentence_can_be_recomputed(fault):
    (train, test, lots), (column, change) = drawn(fault), FAULTS[fault]
    (culprit,) = validate(train, spoiled(test, column, change, lots < 0.15)).culprits
    stated = [
        float(share) / 100 for share in re.findall(r"([\d.]+)% (?:of|in) test", culprit.explanation)
    ]
    assert stated == [pytest.approx(np.mean(lots < 0.15), abs=0.006)]
    assert culprit.share == pytest.approx(np.mean(lots < 0.15), abs=0.006)


def test_what_decided_the_verdict_comes_first_and_whatever_warns_is_named():
    train, test, lots = drawn("junk")
    test = test.assign(age=test["age"] + 12, shop=test["shop"].mask(lots > 0.9, "West"))
    drift = validate(train, test)
    assert (named(drift)[0], "'shop'" in str(drift)) == ("age", True)
    both = validate(train, spoiled(test, "items", lambda x: -5, lots < 0.03))
    assert named(both)[:2] == ["items", "age"]


@each_fault
def test_the_auc_is_real_and_the_result_the_same_on_any_threads(fault):
    (train, test, lots), (column, change) = drawn(fault), FAULTS[fault]
    test = spoiled(test, column, change, lots < 0.4)
    result = validate(train, test, threads=1)
    assert result.auc == pytest.approx(0.5 + np.mean(lots < 0.4) / 2, abs=0.05)
    assert result == validate(train, test, threads=2)


@pytest.mark.parametrize("seed", range(4))
def test_no_number_in_a_result_is_one_rows_own(seed):
    rng = np.random.default_rng(seed)
    train, test = (sales(ROWS, rng, salary=rng.uniform(2e4, 9e4, ROWS).round(2)) for _ in "ab")
    is_hit = test["salary"].between(40_000, 52_000)
    test.loc[0, "weight"] = 987_654.0
    result = validate(train, spoiled(test, "age", lambda x: -1, is_hit))
    assert sorted(named(result)) == ["age", "weight"]
    low, high = result.culprits[0].where.range
    assert test["salary"].between(low, high).eq(is_hit).mean() > 0.99
    assert not pd.concat([train, test])["salary"].isin([low, high]).any()
    assert not re.search(r"98[78],?\d\d\d", json.dumps(result.to_dict()).replace("0.98", ""))

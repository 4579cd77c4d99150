"""`flag_rows` names the broken column in just the rows that a defect hit."""

import numpy as np
import pandas as pd
import pytest
from helpers import customers

from advval_dagster import flag_rows, validate

CHANGES = {
    "placeholder": ("income", lambda x: x * 0 - 999),
    "unit": ("income", lambda x: x * 1000),
    "negated": ("age", lambda x: -x),
    "gaps": ("income", lambda x: x * np.nan),
    "respelled": ("plan", lambda x: x.str.upper()),
    "noise": ("plan", lambda x: [f"x{at:x}z" for at in range(len(x))]),
}


def flagged(flags, column):
    assert set(flags.dropna()) <= {column}
    return flags.notna()


@pytest.mark.parametrize("change", CHANGES)
@pytest.mark.parametrize("in_segment", [False, True])
@pytest.mark.parametrize("max_rows", [800, 10_000])
def test_just_the_spoilt_rows_are_flagged(train, test, rng, change, in_segment, max_rows):
    column, spoil = CHANGES[change]
    test = test.set_axis([f"row {at}" for at in range(len(test))])
    hit = ~test["active"] if in_segment else pd.Series(rng.random(len(test)) < 0.1, test.index)
    broken = test.assign(
        **{column: test[column].mask(hit, pd.Series(spoil(test[column]), test.index))}
    )
    assert flagged(flag_rows(train, broken, max_rows=max_rows), column).equals(hit)


def test_a_factor_within_the_usual_range_flags_its_segment():
    train, test = customers(9000, 1), customers(9000, 2)
    hit = test["plan"] == "Pro"
    broken = test.assign(spend=test["spend"].mask(hit, test["spend"] * 2))
    assert flagged(flag_rows(train, broken), "spend").equals(hit)


def test_where_bad_rows_hide_among_good_ones_all_are_flagged_and_the_culprit_says_so(rng):
    train, test = (
        pd.DataFrame({"paid": rng.lognormal(3, 1, 8000), "x": rng.random(8000)}) for _ in "ab"
    )
    hit = rng.random(8000) < 0.1
    test["paid"] *= np.where(hit, 100, 1)
    flags = flagged(flag_rows(train, test), "paid")
    assert flags[hit].mean() > 0.99
    assert hit.mean() < flags.mean() < 0.25
    said = f"cannot be told from the good ones, so any of {flags.mean():.0%} of test"
    assert said in validate(train, test).culprits[0].explanation


def test_drift_and_waived_defects_flag_nothing(train, test):
    older = customers(8000, 3).query("age > 60")
    assert validate(train, older).verdict == "fail"
    assert flag_rows(train, older).isna().all()
    waived = {"income": {"until": "2999-01-01", "kind": "placeholder"}}
    broken = test.assign(income=test["income"].mask(test["active"], -999))
    assert flag_rows(train, broken, accept=waived).isna().all()


def test_a_lost_column_flags_every_row(train, test):
    assert (flag_rows(train, test.drop(columns="age")) == "age").all()


def test_broken_vectors_are_flagged_outside_the_sample(rng):
    train, test = (pd.DataFrame({"embedding": list(rng.normal(size=(900, 16)))}) for _ in "ab")
    hit = pd.Series(np.arange(900) % 5 == 0)
    test["embedding"] = [
        one[:8] if bad else one for one, bad in zip(test["embedding"], hit, strict=True)
    ]
    assert flagged(flag_rows(train, test, max_rows=300), "embedding").equals(hit)


@pytest.fixture(scope="module")
def feed():
    rows = customers(8400, 1).assign(day=pd.date_range("2026-01-01", periods=21).repeat(400))
    return rows[:-400], rows[-400:]


def test_a_doubled_load_keeps_one_of_each_row(feed):
    past, today = feed
    doubled = pd.concat([today, today[:200]])
    flags = flag_rows(past, doubled, time_column="day")
    assert flagged(flags, "(copy)").tolist() == [False] * 400 + [True] * 200


def test_a_stale_load_is_flagged_whole_and_a_short_one_not_at_all(feed):
    past, today = feed
    stale = past[-400:].assign(day=today["day"].iloc[0])
    assert (flag_rows(past, stale, time_column="day") == "(stale)").all()
    assert flag_rows(past, today[:25], time_column="day").isna().all()


def test_rows_that_lost_their_time_are_flagged(feed):
    past, today = feed
    hit = today["age"] < 25
    lost = today.assign(day=today["day"].mask(hit, pd.Timestamp(0)))
    assert flagged(flag_rows(past, lost, time_column="day"), "day").equals(hit)


def test_predictions_on_the_wrong_rows_flag_every_row(train, test):
    train, test = (side.assign(score=side["age"] + side["visits"]) for side in (train, test))
    assert flag_rows(train, test, prediction="score").isna().all()
    shuffled = test.assign(score=test["score"].to_numpy()[::-1])
    assert (flag_rows(train, shuffled, prediction="score") == "score").all()

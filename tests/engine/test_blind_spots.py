import numpy as np
import pandas as pd
import pytest
from helpers import customers
from sklearn import datasets

from advval_dagster import validate


def leaks(frame, target):
    shuffled = frame.sample(frac=1, random_state=0)
    return [
        leak.column for leak in validate(shuffled[60:], shuffled[:60], target=target).target_leaks
    ]


@pytest.mark.parametrize(
    ("target", "leak"),
    [
        ("churned", lambda t, rng: t["churned"] ^ (rng.random(len(t)) < 0.03)),
        ("churned", lambda t, rng: t["churned"] + rng.normal(0, 0.2, len(t))),
        ("churned", lambda t, rng: t["income"].where(t["churned"] == 1)),
        ("plan", lambda t, rng: t["plan"].str[::-1] + rng.integers(0, 9, len(t)).astype(str)),
        ("income", lambda t, rng: t["income"] + rng.normal(0, 0.08 * t["income"].std(), len(t))),
        ("income", lambda t, rng: -np.log(t["income"])),
    ],
    ids=["flipped", "noisy", "gaps", "labels", "amount", "transformed"],
)
def test_a_column_that_gives_the_target_away_is_reported(train, rng, target, leak):
    assert leaks(train.assign(leak=leak(train, rng)), target) == ["leak"]


@pytest.mark.parametrize(
    "load",
    [
        datasets.load_iris,
        datasets.load_wine,
        datasets.load_breast_cancer,
        datasets.load_diabetes,
        datasets.load_digits,
    ],
)
def test_honest_strong_predictors_are_not(load):
    assert leaks(load(as_frame=True).frame, "target") == []


def test_a_search_that_could_not_run_says_so(train, test):
    assert (
        "no two target values"
        in validate(train.assign(churned=0), test, target="churned").target_not_scanned
    )


def test_a_shifted_target_is_reported_and_leaves_the_verdict(train, test):
    assert validate(train, test, target="churned").target_shift is None
    result = validate(train, test.assign(churned=1 - test["churned"]), target="churned")
    assert (result.verdict, result.target_shift.column) == ("pass", "churned")


@pytest.mark.parametrize("as_text", [False, True])
def test_shared_rows_are_sought_in_all_of_train(as_text):
    train = customers(150_000, 1)
    test = pd.concat([customers(900, 2), train.tail(100)])
    result = validate(train.astype(str) if as_text else train, test, max_rows=1000)
    assert (result.shared_rows.share, result.shared_rows.expected) == (0.1, 0)
    assert (result.shared_rows.excessive, result.verdict) == (True, "pass")


def test_a_tables_own_duplicates_explain_shared_rows(rng):
    train, test = (pd.DataFrame(rng.integers(0, 40, (rows, 3))) for rows in (60_000, 3000))
    shared = validate(train, test, max_rows=3000).shared_rows
    assert shared.share == test.merge(train.drop_duplicates()).shape[0] / len(test)
    assert shared.expected == pytest.approx(shared.share, abs=0.04)
    assert not shared.excessive


@pytest.mark.parametrize(
    ("column", "value", "shown", "verdict"),
    [
        ("income", np.nan, "missing", "fail"),
        ("age", -999, "-999", "fail"),
        ("plan", "N/A", "'N/A'", "fail"),
    ],
)
def test_new_missing_values_and_placeholders_are_listed(train, test, column, value, shown, verdict):
    test.loc[:39, column] = value
    result = validate(train, test)
    assert (result.verdict, result.auc < 0.55) == (verdict, True)
    assert [(g.column, g.value, g.train_share, g.test_share) for g in result.new_gaps] == [
        (column, shown, 0, 0.04)
    ]


def test_old_gaps_and_a_moved_mode_are_no_new_gaps(train, test, rng):
    for side, offset in ((train, 0), (test, 212)):
        side["income"] = side["income"].mask(rng.random(len(side)) < 0.3)
        side["days"] = rng.geometric(0.1, len(side)) * (rng.random(len(side)) < 0.5) + offset
    assert validate(train, test).new_gaps == ()


def test_a_noisy_copy_of_a_skewed_target_is_reported_though_its_ranks_are_scrambled(train, rng):
    price = rng.lognormal(0, 1, len(train)).clip(max=12)
    copy = price + rng.normal(0, 0.08 * price.std(), len(train))
    assert leaks(train.assign(price=price, copy=copy), "price") == ["copy"]

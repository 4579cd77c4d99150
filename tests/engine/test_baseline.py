"""A baseline stands in for train, in whatever form it was stored."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from helpers import ROOT, customers, in_cents, named, rarely_broken

from advval_dagster import InputError, assess, baseline, flag_rows, reweight, validate

SMALL = {"max_rows": 1000}
TIMED = {"time_column": "day", **SMALL}


@pytest.fixture(scope="module")
def feed():
    sizes = 2000 + 37 * np.arange(29)
    rows = customers(sizes.sum(), 1).assign(
        day=pd.date_range("2026-01-01", periods=29).repeat(sizes)
    )
    return rows[: -sizes[-1]], rows[-sizes[-1] :]


def test_without_time_it_gives_trains_own_result():
    train, (test, faults) = customers(20_000, 1), rarely_broken(in_cents(customers(20_000, 2)))
    past = baseline(train, **SMALL)
    whole, found = (validate(one, test, **SMALL) for one in (train, past))
    assert len(past) == 1000
    assert (found.auc, found.culprits, found.rows) == (whole.auc, whole.culprits, whole.rows)
    assert set(named(found)) == set(faults.dropna())


def test_it_knows_the_rare_values_that_its_sample_lacks():
    (train, _), (test, _) = (rarely_broken(customers(20_000, seed)) for seed in (1, 2))
    assert validate(baseline(train, max_rows=200), test, **SMALL).verdict == "pass"


def test_it_has_each_periods_count(feed):
    past = baseline(feed[0], **TIMED)
    counts = past.groupby("day")["advval_weight"].sum().round()
    assert counts.tolist() == feed[0].groupby("day").size().tolist()
    assert len(past) < 2500


def stored(past, form, path):
    if form == "parquet":
        past.to_parquet(path / "past.parquet")
    elif form == "csv":
        past.to_csv(path / "past.csv", index=False)
    elif form == "shuffled":
        return past.sample(frac=1, random_state=0)
    return pl.from_pandas(past) if form == "polars" else path / f"past.{form}"


@pytest.mark.parametrize("form", ["parquet", "csv", "polars", "shuffled"])
def test_baselines_of_days_are_concatenated_and_stored(feed, form, tmp_path):
    past, today = feed
    joined = pd.concat([baseline(day, **TIMED) for _, day in past.groupby("day")])
    source, (broken, faults) = stored(joined, form, tmp_path), rarely_broken(today)
    result = validate(source, today, **TIMED)
    assert (result.verdict, result.rows.train, result.periods.train_periods) == (
        "pass",
        len(past),
        28,
    )
    assert validate(source, today[:150], **TIMED).load_faults[0].kind == "short"
    assert flag_rows(source, broken, **TIMED).fillna("").equals(faults.fillna(""))


def test_a_rare_fault_does_not_become_normal_in_a_baseline(feed):
    past, today = feed
    days = [
        rarely_broken(one)[0] if at > 20 else one for at, (_, one) in enumerate(past.groupby("day"))
    ]
    result = validate(baseline(pd.concat(days), **TIMED), rarely_broken(today)[0], **TIMED)
    assert sorted(named(result)) == ["age", "income", "plan"]


def test_nested_columns_are_kept_whole(rng):
    def events(scale):
        paid = ({"sum": scale * one, "by": "card"} for one in rng.lognormal(3, 0.5, 3000))
        return pd.DataFrame({"paid": list(paid), "age": rng.integers(18, 80, 3000)})

    past = baseline(events(1), **SMALL)
    assert [named(validate(past, events(scale), **SMALL)) for scale in (1, 100)] == [
        [],
        ["paid.sum"],
    ]


def test_what_needs_all_of_train_says_that_it_was_not_evaluated(feed):
    past, today = (side.assign(shop=side.index % 200) for side in feed)
    result = validate(baseline(past, **TIMED), today, group="shop", **TIMED)
    (check,) = (one for one in result.checks if one.name == "no_shared_rows")
    assert (check.verdict, "not evaluated" in check.description) == ("warn", True)
    assert (result.verdict, result.shared_rows, result.groups.shared) == ("pass", None, None)
    assert "not evaluated" in str(result)
    assert "not evaluated" in result.to_html()


def test_a_small_train_is_held_whole(train, test):
    assert validate(baseline(train), test) == validate(train, test)


def test_a_model_is_assessed_on_its_sample(feed):
    past = baseline(feed[0].drop(columns="day"), **SMALL)
    assert assess(past, feed[1].drop(columns="day"), target="churned").expected_score > 0.4


def test_misuse_is_refused(feed):
    past, today = baseline(feed[0], **TIMED), feed[1]
    for call, text in (
        (lambda: reweight(past, today, ignore="day"), "only a sample"),
        (lambda: validate(today, past), "for train only"),
        (lambda: baseline(past), "a baseline already"),
        (lambda: validate(pd.concat([past, today]), today), "mixes a baseline"),
        (lambda: validate(past.drop(columns="advval_weight"), today), "has lost 'advval_weight'"),
        (lambda: validate(past.assign(advval_format=2), today), "Upgrade"),
    ):
        with pytest.raises(InputError, match=text):
            call()


def test_format_1_opens():
    """It was made of 20 days of 1,000 customers. Every fourth day, one had an age of -999."""
    today = customers(1000, 2).assign(day=pd.Timestamp("2026-01-21"))
    today.loc[3, ["age", "income"]] = -999, -999
    result = validate(ROOT / "tests/stored/baseline_1.parquet", today, time_column="day")
    assert (named(result), result.rows.train, result.periods.train_periods) == (
        ["income"],
        20_000,
        20,
    )

"""Faults in a few rows, and honest shifts that must not be taken for them."""

import json

import numpy as np
import pandas as pd
import pytest
from helpers import named

from advval_dagster import InputError, reweight, validate
from advval_dagster.engine.detect.segment_search import _segment_cells

ROWS = 5000
SHOPS = [f"shop {letter}" for letter in "abcdefghijklmn"]


def loans(seed, rows=ROWS):
    rng = np.random.default_rng(seed)
    income, shop = rng.lognormal(10.8, 0.5, rows), rng.integers(0, len(SHOPS), rows)
    return pd.DataFrame(
        {
            "income": income.round(-3),
            "loan": (income * rng.lognormal(-1.5, 0.3, rows)).round(2),
            "age": rng.integers(18, 80, rows),
            "shop": np.take(SHOPS, shop),
            "distance": rng.lognormal(2 + shop / 10, 0.3).round(1),
            "country": rng.choice(["US", "UK", "DE", "FR"], rows, p=[0.08, 0.3, 0.3, 0.32]),
            "status": rng.choice(["Paid", "Open", "Fraud"], rows, p=[0.6, 0.37, 0.03]),
            "day": pd.Timestamp("2027-04-01") + pd.to_timedelta(rng.integers(0, 48, rows), "D"),
        }
    )


def changed(column, change, hit):
    test = loans(2)
    values = test[column].astype(object) if change is as_text else test[column]
    return test.assign(**{column: values.mask(hit(test), change(values))})


def every(nth):
    return lambda test: test.index % nth == 0


def as_text(values):
    return values.map("{} km".format)


SCATTERED = {
    "cents": ("loan", lambda x: x * 100, "unit", "is 100 times train"),
    "thousands": ("loan", lambda x: x / 1000, "unit", "is 1/1,000 of train"),
    "sign": ("loan", lambda x: -x, "unit", "opposite sign"),
    "sentinel": ("age", lambda x: -999, "placeholder", "is -999, which is never in train"),
    "zero": ("loan", lambda x: 0, "placeholder", "is 0, which is never in train"),
    "the mean": ("loan", lambda x: 13_000.5, "placeholder", "is 13,000.5"),
    "epoch": ("day", lambda x: pd.Timestamp(0), "placeholder", "is 1970-01-01"),
    "far off": ("age", lambda x: x + 1900, "distribution", "lies around 19"),
    "capitals": ("status", lambda x: x.str.upper(), "labels", "such as 'PAID' for 'Paid'"),
    "text": ("distance", as_text, "labels", "text in place of a number"),
}


@pytest.mark.parametrize("nth", [100, 8])
@pytest.mark.parametrize("fault", SCATTERED)
def test_a_defect_in_scattered_rows_fails_with_its_share(fault, nth):
    column, change, kind, text = SCATTERED[fault]
    result = validate(loans(1), changed(column, change, every(nth)))
    (culprit,) = result.culprits
    assert (result.verdict, culprit.column, culprit.defect) == ("fail", column, True)
    assert (culprit.kind, culprit.where) == (kind, None)
    assert text in culprit.explanation
    assert culprit.share == pytest.approx(1 / nth, rel=0.2)
    assert {check.name: check.verdict for check in result.checks}["no_broken_columns"] == "fail"


@pytest.mark.parametrize(
    ("change", "kind", "text"),
    [
        (lambda x: x * 60, "unit", "test is 60 times train"),
        (lambda x: (x * 1.609).round(1), "unit", "1.6 times train"),
        (lambda x: np.nan, "missing", "100% in test"),
        (lambda x: 12.3, "frozen", "one value only, 12.3"),
    ],
)
def test_a_defect_in_one_segment_is_located(change, kind, text):
    test = changed("distance", change, lambda test: test["shop"] == "shop c")
    (culprit,) = validate(loans(1), test).culprits
    assert (culprit.column, culprit.where.column, culprit.where.values) == (
        "distance",
        "shop",
        ("shop c",),
    )
    assert culprit.kind == kind
    assert text in culprit.explanation
    share = (test["shop"] == "shop c").mean()
    assert f"where shop is 'shop c' ({share:.1%} of test)" in culprit.explanation
    assert culprit.share == pytest.approx(share, rel=0.01)


def test_a_range_and_a_stretch_of_time_are_segments_too():
    (old,) = validate(loans(1), changed("loan", lambda x: -1, lambda t: t["age"] >= 75)).culprits
    assert (old.where.column, old.where.range) == ("age", (75, None))
    since = changed("loan", lambda x: x * 100, lambda test: test["day"] >= "2027-05-13")
    (late,) = validate(loans(1), since).culprits
    assert (late.where.column, late.where.range) == ("day", ("2027-05-13", None))
    assert late.explanation.startswith("since 13 May 2027")


def test_a_segment_that_differs_with_no_proven_cause_warns_and_is_what_the_chart_shows():
    test = changed("age", lambda x: 18 + (x - 18) // 2, lambda test: test["shop"] == "shop k")
    result = validate(loans(1), test)
    (culprit,) = result.culprits
    assert (result.verdict, culprit.defect, culprit.where.values) == ("warn", False, ("shop k",))
    assert sum(culprit.histogram.test[-4:]) == 0 < sum(culprit.histogram.train[-4:])


def test_one_bug_in_several_columns_of_the_same_rows_names_them_all():
    test = loans(2)
    test.loc[::25, ["loan", "income"]] *= 100
    result = validate(loans(1), test)
    assert (sorted(named(result)), all(c.defect for c in result.culprits)) == (
        ["income", "loan"],
        True,
    )


def test_two_columns_that_traded_places_are_both_named():
    test = loans(2).rename(columns={"age": "distance", "distance": "age"})
    found = [(c.column, c.kind, c.defect) for c in validate(loans(1), test).culprits]
    assert sorted(found) == [("age", "swapped", True), ("distance", "swapped", True)]


def test_a_rare_value_that_stopped_occurring_warns():
    result = validate(loans(1), loans(2).replace("Fraud", "Paid"))
    assert (result.verdict, named(result)) == ("warn", ["status"])
    assert "'Fraud' is" in result.culprits[0].explanation


def test_a_renamed_label_is_not_called_truncated():
    (culprit,) = validate(loans(1), loans(2).replace("US", "USA")).culprits
    assert (culprit.kind, "'US' is gone, and 'USA'" in culprit.explanation) == ("labels", True)


@pytest.mark.parametrize("column", ["income", "loan", "distance"])
@pytest.mark.parametrize("strength", [1, 2, -1.5, 50])
def test_choosing_rows_by_their_size_is_no_defect(rng, column, strength):
    rows = loans(1, 2 * ROWS)
    size = np.log(rows[column])
    is_test = rng.logistic(size=len(rows)) < strength * (size - size.mean()) / size.std()
    result = validate(rows[~is_test], rows[is_test])
    assert result.verdict == "fail"
    assert [(c.column, c.kind) for c in result.culprits if c.defect or c.kind == "unit"] == []


def test_the_same_factor_is_a_defect_where_the_other_columns_did_not_follow():
    test = loans(2)
    (culprit,) = validate(loans(1), test.assign(loan=(test["loan"] * 1.6).round(2))).culprits
    assert (culprit.column, culprit.kind, culprit.defect) == ("loan", "unit", True)


def test_a_new_shop_is_drift_however_odd_its_values():
    test = loans(2)
    test.loc[::20, "shop"] = "boutique"
    test.loc[::20, "loan"] = (test["loan"] * 30.7).round(2)
    test.loc[::20, "distance"] = 0
    result = validate(loans(1), test)
    assert (result.verdict != "fail", any(c.defect for c in result.culprits)) == (True, False)


def test_weights_refuse_a_partial_defect():
    with pytest.raises(InputError, match="Mend 'loan' first"):
        reweight(loans(1), changed("loan", lambda x: x * 100, every(50)))


def test_a_segment_is_named_only_by_a_value_that_20_rows_share():
    test = loans(2, 400)
    test.loc[:14, ["shop", "loan"]] = "secret", -999
    result = validate(loans(1), test)
    assert "loan" in named(result)
    assert "secret" not in json.dumps(result.to_dict())


def test_typed_text_with_odd_spellings_on_both_sides_is_no_defect(rng):
    def typed():
        titles = pd.Series(rng.zipf(1.15, ROWS) % 4000).map("job {}".format)
        return titles + rng.choice(["", " "], ROWS, p=[0.6, 0.4])

    splits = [[loans(seed).assign(title=typed()) for seed in (1, 2)] for _ in range(3)]
    assert [validate(*pair).verdict for pair in splits] == ["pass"] * 3
    train, test = splits[0]
    shouted = test["title"].mask(test.index % 8 == 0, test["title"].str.upper())
    assert named(validate(train, test.assign(title=shouted))) == ["title"]


def test_values_that_other_segments_reach_are_not_far_out():
    train, test = loans(1), loans(2)
    train.loc[train["shop"] == "shop n", "distance"] *= 8
    test.loc[test["shop"] == "shop n", "distance"] *= 8
    capped = (test["shop"] == "shop a") & (test.index % 3 == 0)
    test.loc[capped, "distance"] = 150.0 + np.arange(capped.sum()) % 2
    (culprit,) = validate(train, test).culprits
    assert (culprit.column, culprit.defect) == ("distance", False)


def test_a_range_holds_every_row_between_its_ends():
    z = np.array([0, 0, 0.5, 5, 0, 6, 0, 4, -1])  # the first two cells are no ranges
    too_few_rows = np.arange(len(z)) == 4
    assert np.flatnonzero(_segment_cells(z, ~too_few_rows, is_range=True)).tolist() == [3, 4, 5]


def test_a_few_values_may_all_be_round_by_chance(rng):
    fees = pd.Series(rng.integers(1, 20, 400) * 100 + (np.arange(400) % 5 == 0) * 25)
    train, test = loans(1).assign(fee=fees), loans(2, 300)
    assert validate(train, test.assign(fee=pd.Series(fees.to_numpy()[1::5][:24]))).verdict == "pass"

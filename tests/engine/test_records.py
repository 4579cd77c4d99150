import numpy as np
import pandas as pd
import pytest
from helpers import customers, named

from advval_dagster import InputError, validate


def copied(frame, counts):
    return (
        frame.iloc[np.repeat(np.arange(len(frame)), counts)]
        .sample(frac=1, random_state=0)
        .reset_index(drop=True)
    )


def coarse(rng, rows):
    return pd.DataFrame(rng.integers(0, 6, (rows, 3)), columns=list("abc"))


def width(result):
    return result.auc_interval[1] - result.auc_interval[0]


def test_copies_count_once(train, test):
    once, copies = (
        validate(train[:300], test[:300]),
        validate(copied(train[:300], 6), copied(test[:300], 6)),
    )
    assert copies.verdict == "pass"
    assert width(copies) == pytest.approx(width(once), rel=0.1)


@pytest.mark.parametrize("seed", range(5))
def test_uneven_copies_in_a_coarse_table_raise_no_alarm(seed):
    rng = np.random.default_rng(seed)
    splits = (copied(coarse(rng, 300), rng.integers(1, 6, 300)) for _ in "ab")
    assert validate(*splits).verdict == "pass"


def test_changed_shares_in_a_coarse_table_are_found(rng):
    train, test = coarse(rng, 2000), coarse(rng, 2000)
    assert named(validate(train, test.assign(a=test["a"].where(test.index % 2 == 0, 5)))) == ["a"]
    assert validate(train, test.assign(a=test["b"])).verdict == "fail"


def test_oversampling_one_side_is_a_difference(train, test):
    result = validate(copied(train, np.where(train["plan"] == "Pro", 6, 1)), test)
    assert named(result) == ["plan"]


def test_a_row_of_defaults_that_floods_test_is_found(train, test):
    assert validate(train, copied(test, [800] + [1] * 999)).verdict == "fail"


def test_a_few_records_copied_often_are_refused(train, test):
    with pytest.raises(InputError, match="test holds only 12 distinct records"):
        validate(train, copied(test[:12], 50))


def test_unequal_sizes_raise_no_alarm():
    assert validate(customers(50_000, 1), customers(60, 2)).verdict == "pass"


def visits(rng, first, people):
    rows = copied(customers(people, first).assign(customer_id=first + np.arange(people)), 12)
    return rows.assign(basket=rng.lognormal(size=len(rows)))


def test_a_split_by_entity_recommends_group_and_passes_with_it(rng):
    train, test = visits(rng, 0, 300), visits(rng, 1000, 150)
    plain = validate(train, test)
    assert (plain.verdict, plain.recommended_group) == ("fail", "customer_id")
    grouped = validate(train, test, group="customer_id")
    assert grouped.verdict == "pass"
    assert (grouped.groups.train, grouped.groups.test, grouped.groups.shared) == (300, 150, 0)
    assert width(grouped) > 0.12
    assert named(validate(train, test.assign(basket=test["basket"] * 50), group="customer_id")) == [
        "basket"
    ]


def test_entities_on_both_sides_are_reported(rng):
    result = validate(
        visits(rng, 0, 300), visits(rng, 240, 150), group="customer_id", max_rows=1500
    )
    assert result.groups.shared == pytest.approx(0.4, abs=0.01)

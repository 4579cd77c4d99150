"""No fault is too rare: the search for foreign values covers all of test, against all of train."""

import numpy as np
import pandas as pd
import pytest
from helpers import customers, named

from advval_dagster import validate

ROWS, SAMPLED = 40_000, {"max_rows": 1000, "target": "churned"}
FAULTS = {
    "placeholder": ("income", lambda x: -999),
    "far": ("income", lambda x: x * 1e4),
    "sign": ("income", lambda x: -x),
    "far smaller": ("income", lambda x: x / 1e4),
    "text": ("age", lambda x: "#REF!"),
    "respelled": ("plan", lambda x: x.str.upper()),
    "unknown": ("plan", lambda x: "unknown"),
    "1970": ("joined", lambda x: pd.Timestamp(0)),
}


@pytest.fixture(scope="module")
def splits():
    return customers(ROWS, 1), customers(ROWS, 2)


def spoil(frame, fault, rows):
    column, change = FAULTS[fault]
    hit = np.isin(np.arange(len(frame)), np.linspace(7, len(frame) - 7, rows, dtype=int))
    spoilt = frame[column].astype(object).mask(hit, change(frame[column]))
    return frame.assign(**{column: spoilt.infer_objects()})


@pytest.mark.parametrize("fault", FAULTS)
@pytest.mark.parametrize(("rows", "verdict"), [(25, "warn"), (40, "fail")])
def test_rare_values_are_counted_and_fail_from_a_thousandth(splits, fault, rows, verdict):
    result = validate(splits[0], spoil(splits[1], fault, rows), **SAMPLED)
    (culprit,) = result.culprits
    assert (result.verdict, culprit.column, culprit.defect) == (verdict, FAULTS[fault][0], True)
    assert culprit.explanation.startswith(f"{rows} rows of test")
    assert culprit.share == rows / ROWS


@pytest.mark.parametrize("fault", ["placeholder", "far", "text", "respelled", "unknown", "1970"])
def test_one_row_warns_and_shows_no_value(splits, fault):
    result = validate(splits[0], spoil(splits[1], fault, 1), **SAMPLED)
    assert (result.verdict, result.culprits[0].explanation[:13]) == ("warn", "1 row of test")
    assert not any(text in str(result.to_dict()) for text in ("-999", "#REF", "'unknown", "1970"))


def test_a_value_is_named_from_twenty_rows(splits):
    texts = (
        validate(splits[0], spoil(splits[1], "placeholder", rows), **SAMPLED)
        .culprits[0]
        .explanation
        for rows in (19, 20)
    )
    assert ["-999" in text for text in texts] == [False, True]


@pytest.mark.parametrize("fault", FAULTS)
def test_what_train_holds_outside_its_sample_is_not_foreign(splits, fault):
    train, test = (spoil(side, fault, 8) for side in splits)
    assert validate(train, test, **SAMPLED).verdict == "pass"


def test_a_stray_row_in_train_hides_no_fault_that_fails(splits):
    train, test = spoil(splits[0], "placeholder", 1), spoil(splits[1], "placeholder", 60)
    assert validate(train, test, target="churned").verdict == "fail"


@pytest.mark.parametrize("rows", [2000, ROWS])
def test_a_heavy_tail_is_no_fault(rows):
    def draw(rng, size):
        tails = {"pareto": rng.pareto(1.5, size), "lognormal": rng.lognormal(0, 2, size)}
        return pd.DataFrame(tails | {"t": rng.standard_t(2, size), "near zero": rng.random(size)})

    for rng in map(np.random.default_rng, range(8)):
        assert named(validate(draw(rng, rows), draw(rng, ROWS), max_rows=1000)) == []


def days(count, bad):
    rows = customers(count * 4000, 1).assign(
        day=pd.date_range("2026-01-01", periods=count).repeat(4000)
    )
    parts = [part for _, part in rows.groupby("day")]
    *past, today = (
        spoil(one, "placeholder", 6) if at in bad else one for at, one in enumerate(parts)
    )
    return pd.concat(past), today


@pytest.mark.parametrize(
    ("bad", "verdict"),
    [({20}, "warn"), (range(12, 21), "warn"), ({4, 20}, "warn"), ({2, 6, 10, 14, 20}, "pass")],
    ids=["today", "for nine days", "once before", "a habit"],
)
def test_rare_values_become_normal_by_recurring_and_not_by_lasting(bad, verdict):
    assert validate(*days(21, bad), time_column="day", **SAMPLED).verdict == verdict


def test_gaps_in_an_id_do_not_become_normal_by_lasting(rng):
    past, today = days(21, ())
    rows = pd.concat([past, today]).assign(customer_id=np.arange(21 * 4000))
    rows["customer_id"] = rows["customer_id"].mask(
        (rows["day"] >= "2026-01-13") & (rng.random(len(rows)) < 0.06)
    )
    result = validate(rows[:-4000], rows[-4000:], time_column="day", **SAMPLED)
    assert (result.verdict, named(result)) == ("fail", ["customer_id"])


def test_a_slight_drift_is_not_given_as_the_cause_of_far_values(rng):
    train = pd.DataFrame({"life": rng.normal(65, 12, 5000), "other": rng.random(5000)})
    life = rng.normal(68, 12, 500) * np.where(np.arange(500) < 28, 1000, 1)
    (culprit,) = validate(train, pd.DataFrame({"life": life, "other": rng.random(500)})).culprits
    assert (culprit.kind, "1,000 times" in culprit.explanation) == ("unit", True)


def test_negative_codes_are_foreign_though_the_other_rows_have_fallen(rng):
    train = pd.DataFrame(
        {"life": np.append(rng.normal(72, 6, 4999), 13), "other": rng.random(5000)}
    )
    life = np.append(rng.normal(66, 6, 4700), rng.integers(-9, -6, 300))
    result = validate(train, train.assign(life=life), on_drift="warn")
    assert (result.verdict, result.culprits[0].kind) == ("fail", "placeholder")


def test_a_lasting_fault_that_the_pasts_samples_hardly_show_still_fails():
    rows = customers(30 * 5000, 1).assign(day=pd.date_range("2026-01-01", periods=30).repeat(5000))
    hit = (rows.index % 200 == 0) & (rows["day"] >= "2026-01-16")
    rows["plan"] = rows["plan"].mask(hit, "unknown")
    result = validate(rows[:-5000], rows[-5000:], time_column="day", max_rows=5000)
    assert (result.verdict, named(result)) == ("fail", ["plan"])


def test_rare_noise_and_a_placeholder_in_an_id_are_counted(splits):
    train, test = (
        side.assign(order_id=at * ROWS + 1000 + side.index) for at, side in enumerate(splits)
    )
    hit = test.index % 900 == 0
    noise = pd.Series([f"q{at:x}z" for at in range(ROWS)])
    broken = test.assign(
        plan=test["plan"].mask(hit, noise), order_id=test["order_id"].mask(hit, -1)
    )
    result = validate(train, broken, **SAMPLED)
    assert {one.column: (one.verdict, one.explanation[:7]) for one in result.culprits} == {
        "plan": ("fail", "45 rows"),
        "order_id": ("fail", "45 rows"),
    }
    # New labels that each have many rows are new products.
    products = test.assign(
        plan=test["plan"].mask(test.index % 200 == 0, noise[test.index // 2000].to_numpy())
    )
    assert validate(train, products, **SAMPLED).verdict == "pass"


def test_a_spike_that_the_sample_only_hints_at_is_counted(splits):
    train, test = splits
    broken = test.assign(income=test["income"].mask(test.index % 800 == 0, 3555.55))
    (culprit,) = validate(train, broken, target="churned").culprits
    assert (culprit.kind, culprit.verdict, culprit.share) == ("placeholder", "fail", 50 / ROWS)


def test_a_lone_word_for_nothing_is_sound_in_typed_text(splits):
    train, test = (
        side.assign(remark=[f"note {at // 5 if at % 3 else at}" for at in range(ROWS)])
        for side in splits
    )
    test.loc[test.index[:3], "remark"] = "none"
    assert validate(train, test, **SAMPLED).verdict == "pass"


def test_a_set_of_labels_that_keeps_growing_is_no_noise():
    def day(at):
        places = [*["home"] * 150, *(f"country {n}" for n in range(30 + 5 * max(at - 15, 0)))]
        return pd.DataFrame({"place": places, "day": pd.Timestamp(2025, 1, 1 + at)})

    train = pd.concat(map(day, range(30)), ignore_index=True)
    result = validate(train, day(30), time_column="day")
    assert not any(culprit.defect for culprit in result.culprits)

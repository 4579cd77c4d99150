"""Vectors, lists and free text are each one column, and are judged by what they hold."""

import json

import numpy as np
import pandas as pd
import pytest
from helpers import named
from scipy.stats import norm

from advval_dagster import reweight, validate

ROWS, WIDTH = 1200, 64
CENTRE = np.random.default_rng(1).normal(0, 0.3, WIDTH)
TAGS = [f"tag{number}" for number in range(40)]


def table(rng, cells):
    return pd.DataFrame({"age": rng.integers(18, 80, len(cells)), "x": list(cells)})


def embeddings(rng, rows=ROWS, centre=CENTRE):
    raw = rng.normal(size=(rows, WIDTH)) + centre
    return (raw / np.linalg.norm(raw, axis=1, keepdims=True)).astype(np.float32)


def spoiled(vectors, fault, every):
    return [fault(one) if row % every == 0 else one for row, one in enumerate(vectors)]


def sole_culprit(result):
    assert (result.verdict, named(result)) == ("fail", ["x"])
    return result.culprits[0]


def test_clean_vectors_pass_at_any_precision(rng):
    train = table(rng, embeddings(rng))
    for stored in (np.float16, np.float32, float):
        result = validate(train, table(rng, embeddings(rng).astype(stored)))
        assert (result.verdict, result.set_aside) == ("pass", ())
        assert sorted(one.column for one in result.importances) == ["age", "x"]


def test_the_auc_of_vectors_is_near_the_best_possible(rng):
    shift = np.full(WIDTH, 1.5 / np.sqrt(WIDTH))
    train, test = (table(rng, rng.normal(size=(ROWS, WIDTH)) + own) for own in (0, shift))
    result = validate(train, test, threads=1)
    assert result.auc == pytest.approx(norm.cdf(1.5 / np.sqrt(2)), abs=0.04)
    assert "1.5 standard deviations" in sole_culprit(result).explanation
    assert result == validate(train, test, threads=2)


def test_another_encoder_is_another_direction(rng):
    other = rng.permutation(CENTRE)
    result = validate(table(rng, embeddings(rng)), table(rng, embeddings(rng, centre=other)))
    culprit = sole_culprit(result)
    assert (culprit.kind, culprit.defect) == ("direction", False)
    stated = float(culprit.explanation.split("cosine of ")[1].rstrip("."))
    assert stated == pytest.approx(CENTRE @ other / (CENTRE @ CENTRE), abs=0.08)
    assert "on the line" in culprit.histogram.axis


def test_vectors_that_only_vary_in_other_directions_fail(rng):
    train, test = (
        table(rng, rng.normal(size=(ROWS, 4)) @ rng.choice([-1, 1], (4, WIDTH))) for _ in "ab"
    )
    assert "no single dimension" in sole_culprit(validate(train, test)).explanation


def test_a_dead_dimension_and_another_scale_are_named(rng):
    train, test = (rng.normal(size=(ROWS, WIDTH)) + 1 for _ in "ab")
    tripled = sole_culprit(validate(table(rng, train), table(rng, 3 * test)))
    assert tripled.explanation.startswith("its norm averages 11.3 in train and 33.9 in test")
    test[:, 5] = 1
    dead = sole_culprit(validate(table(rng, train), table(rng, test)))
    assert dead.explanation.startswith("dimension 5 changed most")
    assert dead.histogram.axis == "dimension 5"
    assert dead.explanation.endswith("and 1 with a spread of 0 in test.")


FAULTS = {
    "length": (lambda one: one[:48], "another length than 64 (median length 48)"),
    "norm": (lambda one: one * 7, "not normalised (median norm 7)"),
    "placeholder": (np.zeros_like, "a vector of zeros"),
    "missing": (lambda one: one * np.nan, "NaN"),
}


@pytest.mark.parametrize("every", [1, 50])
@pytest.mark.parametrize("kind", FAULTS)
def test_a_broken_vector_is_a_defect_in_any_share_of_the_rows(rng, kind, every):
    fault, words = FAULTS[kind]
    test = table(rng, spoiled(embeddings(rng), fault, every))
    culprit = sole_culprit(validate(table(rng, embeddings(rng)), test, on_drift="warn"))
    assert (culprit.kind, culprit.defect, culprit.share) == (kind, True, pytest.approx(1 / every))
    assert words in culprit.explanation


def test_one_vector_of_another_length_is_a_defect(rng):
    test = table(rng, spoiled(embeddings(rng), lambda one: one[:3], ROWS))
    culprit = sole_culprit(validate(table(rng, embeddings(rng)), test))
    assert culprit.explanation.startswith("0.1% of test (1 sampled row) has another length")


def test_zero_vectors_on_both_sides_are_no_fault(rng):
    sides = (table(rng, spoiled(embeddings(rng), np.zeros_like, 10)) for _ in "ab")
    assert validate(*sides).verdict == "pass"


def nights(rng, past, present):
    start, rows = pd.Timestamp("2026-01-01"), len(present)
    train = table(rng, past).assign(day=start + pd.to_timedelta(np.arange(len(past)) // rows, "D"))
    test = table(rng, present).assign(day=train["day"].max() + pd.Timedelta(days=1))
    return validate(train, test, time_column="day")


@pytest.mark.parametrize("kind", ["length", "norm", "placeholder"])
def test_a_few_broken_vectors_are_a_defect_in_time_too(rng, kind):
    present = spoiled(embeddings(rng, 300), FAULTS[kind][0], 12)
    culprit = sole_culprit(nights(rng, embeddings(rng, 3600), present))
    assert (culprit.kind, culprit.defect) == (kind, True)


def test_vectors_that_always_drift_pass_until_the_encoder_changes(rng):
    centres = CENTRE + np.cumsum(rng.normal(0, 0.06, (13, WIDTH)), axis=0)
    *past, present = (embeddings(rng, 300, centre) for centre in centres)
    assert nights(rng, np.vstack(past), present).verdict != "fail"
    assert sole_culprit(nights(rng, np.vstack(past), present[:, ::-1])).kind == "direction"


def tags(rng, names=TAGS, most=5, rows=ROWS):
    return [rng.choice(names, size).tolist() for size in rng.integers(0, most + 1, rows)]


def test_lists_are_explained_by_their_length_or_their_items(rng):
    train = table(rng, tags(rng))
    assert validate(train, table(rng, tags(rng))).verdict == "pass"
    longer = sole_culprit(validate(train, table(rng, tags(rng, most=12))))
    assert "its length averages" in longer.explanation
    test = table(rng, tags(rng, TAGS + ["tag7"] * 30))
    other = sole_culprit(validate(train, test))
    shares = [side["x"].map(lambda own: "tag7" in own).mean() for side in (train, test)]
    assert "'tag7' is in {:.1%} of train and {:.0%} of test".format(*shares) in other.explanation
    assert other.histogram.labels[0] == "'tag7'"


def test_a_cause_is_found_among_the_items(rng):
    test = spoiled(tags(rng), lambda own: [tag.upper() for tag in own], 20)
    culprit = sole_culprit(validate(table(rng, tags(rng)), table(rng, test)))
    assert (culprit.kind, culprit.defect) == ("labels", True)
    share = np.mean([any(tag.isupper() for tag in own) for own in test])
    assert culprit.share == pytest.approx(share)
    train, cents = (
        table(rng, [rng.lognormal(3, 0.5, n).round(2) * unit for n in rng.integers(1, 5, ROWS)])
        for unit in (1, 100)
    )
    assert sole_culprit(validate(train, cents)).kind == "unit"


def test_an_item_that_one_row_repeats_is_not_shown(rng):
    test = tags(rng, TAGS[:10])
    test[0] = ["ann@example.org"] * 500
    result = validate(table(rng, tags(rng)), table(rng, test))
    assert named(result) == ["x"]
    assert "example.org" not in json.dumps(result.to_dict())


def texts(rng, topic, words=8):
    vocabulary = [f"word{number}" for number in range(200)] + topic * 15
    return [" ".join(rng.choice(vocabulary, words)) for _ in range(ROWS)]


def test_a_change_of_topic_is_explained_by_common_words(rng):
    train, test = texts(rng, ["parcel", "late"]), texts(rng, ["refund", "overcharged"], 10)
    test[:19] = [f"{text} Ann Ann Ann" for text in test[:19]]
    result = validate(table(rng, train), table(rng, test))
    culprit = sole_culprit(result)
    share = np.mean(["refund" in text for text in test])
    assert f"{share:.0%}" in culprit.explanation
    assert all(word in culprit.explanation for word in ("refund", "overcharged", "parcel", "late"))
    assert "length" not in culprit.explanation
    assert "Ann" not in json.dumps(result.to_dict())


def test_a_change_of_topic_is_found_in_time_too(rng):
    past = texts(rng, ["parcel", "late"]) + texts(rng, ["parcel", "late"])
    assert nights(rng, past, texts(rng, ["parcel", "late"])[:200]).verdict == "pass"
    result = nights(rng, past, texts(rng, ["refund", "overcharged"])[:200])
    assert "'refund'" in sole_culprit(result).explanation


def test_longer_texts_on_one_topic_are_explained_by_their_length(rng):
    train, test = (table(rng, texts(rng, ["parcel"], words)) for words in (8, 20))
    assert "length" in sole_culprit(validate(train, test)).explanation


def test_shared_vectors_are_found_in_all_of_train(rng):
    train = table(rng, embeddings(rng))
    test = pd.concat([table(rng, embeddings(rng, 300)), train.tail(100)])
    assert validate(train, test, max_rows=400).shared_rows.share == 0.25


@pytest.mark.parametrize("holding", ["vectors", "lists"])
def test_rows_outside_the_sample_are_weighted_by_what_they_hold(rng, holding):
    def side(share):
        marked = rng.random(2 * ROWS) < share
        cells = rng.normal(size=(2 * ROWS, WIDTH)) + marked[:, None]
        if holding == "lists":
            own = zip(tags(rng, rows=2 * ROWS), marked, strict=True)
            cells = [[*others, "sale" if is_marked else "new"] for others, is_marked in own]
        return table(rng, cells), marked

    (train, marked), (test, _) = side(0.2), side(0.6)
    weights = reweight(train, test, max_rows=800).weights
    assert np.average(marked, weights=weights) == pytest.approx(0.6, abs=0.1)


def test_a_target_may_be_a_list_and_a_lists_length_may_give_one_away(rng):
    train, test = (table(rng, tags(rng)) for _ in "ab")
    assert validate(train, test.drop(columns="x"), target="x").verdict == "pass"
    train["many"] = train["x"].map(len) > 2
    assert [leak.column for leak in validate(train, test, target="many").target_leaks] == ["x"]

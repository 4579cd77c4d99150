import numpy as np
import pandas as pd
import pytest
from helpers import deliveries

from advval_dagster import Result, validate

TRAIN, SHIFTED = deliveries(1500, 1), deliveries(800, 2, further=1)


def check_of(result):
    (check,) = (one for one in result.checks if one.name == "target_relation_holds")
    return check


def classed(frame, edges):
    return frame.assign(minutes=np.array(["a", "b", "c"])[np.digitize(frame["minutes"], edges)])


def test_a_shift_in_the_features_is_no_change_in_the_relation():
    result = validate(TRAIN, SHIFTED, target="minutes")
    relation = result.target_relation
    assert (relation.changed, check_of(result).verdict) == (False, "pass")
    assert relation.observed == pytest.approx(relation.expected, abs=0.1)
    assert Result.from_dict(result.to_dict()) == result


@pytest.mark.parametrize(
    ("edges", "change", "fault"),
    [
        (None, lambda own: own.sample(frac=1, random_state=0).to_numpy(), "shuffled"),
        (None, lambda own: -own, "flipped"),
        (None, lambda own: own * 60, "rescaled"),
        (None, lambda own: own / 60, "rescaled"),
        (None, lambda own: own + 20, None),
        ([60], lambda own: own.sample(frac=1, random_state=0).to_numpy(), "shuffled"),
        ([75], lambda own: own.map({"a": "b", "b": "a"}), "flipped"),
        ([55, 65], lambda own: own.map({"a": "b", "b": "c", "c": "a"}), "flipped"),
        ([60], lambda own: own.str.upper(), None),
    ],
)
def test_changed_labels_warn_and_are_named(edges, change, fault):
    train, test = (classed(one, edges) if edges else one for one in (TRAIN, deliveries(800, 2)))
    result = validate(train, test.assign(minutes=change(test["minutes"])), target="minutes")
    assert (result.target_relation.changed, result.target_relation.fault) == (True, fault)
    assert (result.verdict, check_of(result).verdict) == ("pass", "warn")
    assert "relation to 'minutes' has changed" in str(result)


@pytest.mark.parametrize("test", [SHIFTED.drop(columns="minutes"), SHIFTED.assign(minutes=None)])
def test_serving_data_without_labels_has_nothing_to_compare(test):
    result = validate(TRAIN, test, target="minutes")
    assert (result.target_relation, check_of(result).verdict) == (None, "pass")
    assert "nothing to compare: test has no labels" in check_of(result).description
    assert result.culprits[0].reliance > 0.6


def test_a_model_that_extrapolates_does_not_count_as_a_change():
    result = validate(TRAIN, deliveries(800, 2, further=6), target="minutes")
    assert (result.target_relation.changed, result.target_relation.expected) == (False, None)
    assert "could not be compared" in check_of(result).description


def test_a_defect_in_a_feature_is_not_held_against_the_labels():
    test = deliveries(800, 2)
    result = validate(TRAIN, test.assign(distance=-999.0), target="minutes")
    assert result.culprits[0].defect
    assert not result.target_relation.changed


def test_periods_that_always_differ_are_no_change_but_flipped_labels_are(rng):
    days = [
        deliveries(200, day).assign(day=day, minutes=lambda own: own["minutes"] + rng.normal(0, 3))
        for day in range(21)
    ]
    train, test = pd.concat(days[:-1]), deliveries(200, 99).assign(day=20)
    found = [
        validate(train, test.assign(minutes=own), target="minutes", time_column="day")
        for own in (test["minutes"] + 6, 120 - test["minutes"])
    ]
    assert [one.target_relation.changed for one in found] == [False, True]


def test_advice_to_drop_a_column_says_what_that_costs():
    result = validate(TRAIN, SHIFTED, target="minutes")
    assert "Dropping it costs about" in result.culprits[0].remedy
    assert "of a model's skill at predicting 'minutes', rerun with ignore=" in str(result)
    assert validate(TRAIN, SHIFTED, ignore="minutes").culprits[0].reliance is None


def test_a_column_that_no_model_needs_is_free_to_drop(rng):
    train = TRAIN.assign(noise=rng.normal(size=1500))
    result = validate(
        train, deliveries(800, 2).assign(noise=rng.normal(1, 1, 800)), target="minutes"
    )
    assert result.culprits[0].reliance < 0.05
    assert "cost" not in str(result)


def test_twin_columns_cost_little_alone_and_much_together(rng):
    train, test = (
        one.assign(miles=one["distance"] + rng.normal(0, 0.05, len(one)))
        for one in (TRAIN, SHIFTED)
    )
    result = validate(train, test, target="minutes")
    assert [culprit.reliance < 0.05 for culprit in result.culprits] == [True, True]
    assert result.joint_reliance > 0.6
    assert "without them, at the cost of" in str(result)


def test_a_vector_that_the_target_depends_on_has_its_reliance(rng):
    def embedded(frame):
        vectors = frame[["distance"]].to_numpy() + rng.normal(0, 0.3, (len(frame), 16))
        return frame.drop(columns="distance").assign(route=list(vectors))

    (culprit,) = validate(embedded(TRAIN), embedded(SHIFTED), target="minutes").culprits
    assert (culprit.column, culprit.reliance > 0.6) == ("route", True)

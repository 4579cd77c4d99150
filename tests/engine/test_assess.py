import json

import numpy as np
import pandas as pd
import pytest
from helpers import ROOT, deliveries
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LinearRegression, LogisticRegression, RidgeClassifier
from sklearn.metrics import f1_score, make_scorer, mean_absolute_error
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

from advval_dagster import Assessment, InputError, assess

TRAIN, SHIFTED = deliveries(2000, 1), deliveries(1000, 2, further=1)


def pipeline(last):
    encoder = make_column_transformer(
        (OneHotEncoder(), ["depot"]), ("passthrough", ["distance", "load"])
    )
    return make_pipeline(encoder, last)


def classed(frame, edges):
    names = np.array(["early", "late", "lost"])
    return frame.assign(minutes=names[np.digitize(frame["minutes"], edges)])


def is_covered(found):
    low, high = found.expected_interval
    return low < found.test_score < high


@pytest.fixture(scope="module")
def found():
    return assess(TRAIN, SHIFTED, target="minutes")


def test_the_estimate_is_near_the_test_score_where_validation_is_not(found):
    miss = abs(found.expected_score - found.test_score)
    assert miss < abs(found.validation_score - found.test_score) / 4
    assert is_covered(found)
    assert Assessment.from_dict(found.to_dict()) == found


def test_neither_tests_labels_nor_the_threads_change_the_estimate(found):
    blind = assess(TRAIN, SHIFTED.drop(columns="minutes"), target="minutes", threads=1)
    assert (blind.expected_interval, blind.remedies) == (found.expected_interval, found.remedies)
    assert blind.test_score is None


def test_dropping_a_needed_culprit_is_priced_as_it_turns_out():
    model = pipeline(LinearRegression())
    found = assess(TRAIN, SHIFTED, target="minutes", model=model)
    keep, drop, reweight = found.remedies
    assert (keep.action, drop.columns, reweight.action) == ("keep", ("distance",), "reweight")
    without = LinearRegression().fit(TRAIN[["load"]], TRAIN["minutes"]).predict(SHIFTED[["load"]])
    assert drop.expected_score == pytest.approx(
        -mean_absolute_error(SHIFTED["minutes"], without), rel=0.1
    )
    assert found.best_remedy in (keep, reweight)
    assert not hasattr(model[-1], "coef_")
    said = model.fit(TRAIN, TRAIN["minutes"]).predict(SHIFTED)
    assert found.test_score == pytest.approx(-mean_absolute_error(SHIFTED["minutes"], said))


def test_weights_are_best_for_a_line_through_a_curve():
    train, test = (
        one.assign(minutes=one["minutes"] + 6 * one["distance"] ** 2) for one in (TRAIN, SHIFTED)
    )
    found = assess(train, test, target="minutes", model=pipeline(LinearRegression()), scoring="r2")
    assert found.best_remedy.action == "reweight"


@pytest.mark.parametrize(
    ("edges", "model", "scoring"),
    [
        ([65], None, None),
        ([55, 65], None, "neg_log_loss"),
        ([65], pipeline(RidgeClassifier()), "average_precision"),
        ([65], pipeline(LogisticRegression()), make_scorer(f1_score, pos_label="late")),
        ([55, 65], pipeline(LogisticRegression()), lambda fit, x, y: np.mean(fit.predict(x) == y)),
    ],
)
def test_classes_with_any_model_and_scorer(edges, model, scoring):
    train, test = classed(TRAIN[:1000], edges), classed(SHIFTED[:400], edges)
    if scoring == "average_precision":  # it takes 1 for the positive class
        train, test = (one.assign(minutes=one["minutes"] == "late") for one in (train, test))
    assert is_covered(assess(train, test, target="minutes", model=model, scoring=scoring))


def test_a_model_gets_typed_columns_from_a_text_file(tmp_path):
    TRAIN[:500].to_csv(tmp_path / "train.csv", index=False)
    options = {"target": "minutes", "model": pipeline(KNeighborsRegressor())}
    from_file = assess(tmp_path / "train.csv", SHIFTED[:300], **options)
    assert from_file.test_score == assess(TRAIN[:500], SHIFTED[:300], **options).test_score
    assert from_file.remedies[-1].cannot_know == "KNeighborsRegressor takes no sample_weight"


def test_without_overlap_it_says_that_it_cannot_know():
    found = assess(TRAIN, deliveries(500, 2, further=6), target="minutes")
    assert (found.expected_score, found.expected_interval, found.best_remedy) == (None, None, None)
    assert "hardly overlap" in str(found)


def test_with_a_defect_only_dropping_it_has_a_score():
    found = assess(TRAIN, deliveries(500, 2).assign(load=-999.0), target="minutes")
    assert "defect in 'load'" in found.cannot_know
    assert [one.columns for one in found.remedies if one.expected_score] == [("load",)]


def test_a_defect_is_to_be_mended_first_and_a_labelled_test_is_not_to_be_labelled():
    train, test = (one.eval("load = load + 9") for one in (TRAIN, deliveries(500, 2, further=6)))
    text = str(assess(train, test.eval("load = load * 100"), target="minutes"))
    assert "The best remedy is to mend 'load'" in text.splitlines()[0]
    assert "hardly overlap" in text
    assert "label some of test" not in text


def test_an_assessment_of_the_last_release_opens_whole():
    stored = json.loads((ROOT / "tests/stored/assessment_2.json").read_text())
    found = Assessment.from_dict(stored)
    own = {name: value for name, value in stored.items() if name != "result"}
    assert own.items() <= found.to_dict().items()
    assert (found.source, found.score_check) == ("fitted", None)
    assert "in that interval" in str(found)
    assert "The best remedy is to" in found.to_html()


def test_an_entitys_rows_stay_in_one_fold(rng):
    def drivers(first):
        own = deliveries(150, first).assign(driver=range(first, first + 150))
        rows = own.assign(minutes=rng.normal(size=150)).loc[own.index.repeat(6)]
        return rows.assign(load=rows["load"] + rng.normal(0, 0.001, len(rows)))

    found = assess(drivers(1), drivers(1000), target="minutes", group="driver", scoring="r2")
    assert found.validation_score < 0.1


def test_past_periods_correct_for_a_relation_that_drifts():
    days = [
        deliveries(150, day).assign(day=day, minutes=lambda own: own["minutes"] + own["day"])
        for day in range(16)
    ]
    options = {"target": "minutes", "model": pipeline(LinearRegression()), "time_column": "day"}
    found = assess(pd.concat(days[:-1]), days[-1], **options)
    assert found.backtest.correction < -1
    assert is_covered(found)
    assert found.test_score < found.expected_score < found.validation_score - 1
    assert "longer history" in assess(pd.concat(days[:2]), days[2], **options).cannot_know


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"target": None}, "Name its column with target="),
        ({"model": LinearRegression}, "Pass an instance"),
        ({"scoring": "rocauc"}, "Did you mean 'roc_auc'"),
        ({"scoring": "accuracy"}, "2 to 100 classes"),
        ({"model": pipeline(LinearRegression()), "scoring": "roc_auc"}, "cannot score"),
        ({"model": LinearRegression()}, "'depot' hold other things than numbers"),
    ],
)
def test_bad_choices_are_explained_without_a_rows_value(options, message):
    with pytest.raises(InputError, match=message) as raised:
        assess(TRAIN[:300], SHIFTED[:300], **{"target": "minutes"} | options)
    assert not any(depot in str(raised.value) for depot in ("north", "south", "east"))

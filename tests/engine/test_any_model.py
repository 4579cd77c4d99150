"""`assess` with the models that people really use."""

import numpy as np
import pandas as pd
import pytest
from helpers import deliveries
from sklearn import config_context
from sklearn.compose import TransformedTargetRegressor
from sklearn.ensemble import VotingClassifier, VotingRegressor
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LinearRegression, LogisticRegression, Ridge
from sklearn.model_selection import GridSearchCV
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeClassifier
from xgboost import XGBRegressor

from advval_dagster import InputError, assess

TRAIN, TEST = deliveries(600, 1), deliveries(400, 2, further=0.7)
NUMBERS = {"target": "minutes", "ignore": "depot"}


def graded(edges, names=None):
    grades = [np.digitize(side["minutes"], edges) for side in (TRAIN, TEST)]
    return [
        side.assign(minutes=own if names is None else np.take(names, own))
        for side, own in zip((TRAIN, TEST), grades, strict=True)
    ]


def is_sound(found):
    low, high = found.expected_interval
    return low < found.test_score < high and all(one.expected_score for one in found.remedies)


@pytest.mark.parametrize(
    ("kind", "sides", "scoring"),
    [
        ("CatBoostClassifier", graded([55, 65], ["early", "late", "lost"]), "accuracy"),
        ("CatBoostRegressor", graded([50, 57, 63, 70]), "neg_mean_absolute_error"),
    ],
)
def test_catboost(kind, sides, scoring):
    quiet = {"verbose": 0, "allow_writing_files": False, "thread_count": 1}
    model = getattr(pytest.importorskip("catboost"), kind)(15, cat_features=["depot"], **quiet)
    found = assess(*sides, target="minutes", model=model)
    assert (found.scoring, found.source, model.is_fitted()) == (scoring, "fitted", False)
    assert is_sound(found)
    model.fit(sides[0].drop(columns="minutes"), sides[0]["minutes"])
    again = assess(*sides, target="minutes", model=model)
    assert again.source == "refitted"
    assert again.validation_score == pytest.approx(found.validation_score, abs=0.02)


@pytest.mark.parametrize("library", ["lightgbm", "xgboost"])
def test_categorical_columns_of_a_parquet_file_stay_so(library, tmp_path):
    few = {"n_estimators": 15, "n_jobs": 1}
    model = XGBRegressor(enable_categorical=True, **few)
    if library == "lightgbm":
        model = pytest.importorskip(library).LGBMRegressor(verbose=-1, **few)
    sides = [side.astype({"depot": "category"}) for side in (TRAIN, TEST[TEST.depot != "east"])]
    paths = [tmp_path / "train.parquet", tmp_path / "test.parquet"]
    for side, path in zip(sides, paths, strict=True):
        side.to_parquet(path)
    found = assess(*paths, target="minutes", model=model)
    assert found.test_score == assess(*sides, target="minutes", model=model).test_score
    assert is_sound(found)


def scaled(last):
    return make_pipeline(StandardScaler(), last)


@pytest.mark.parametrize("routing", [False, True])
@pytest.mark.parametrize(
    "model",
    [
        scaled(Ridge()),
        GridSearchCV(Ridge(), {"alpha": [1]}, cv=2),
        GridSearchCV(scaled(Ridge()), {"ridge__alpha": [1]}, cv=2, scoring="r2"),
        TransformedTargetRegressor(scaled(Ridge()), transformer=StandardScaler()),
        VotingRegressor([("a", Ridge()), ("b", scaled(LinearRegression()))]),
    ],
    ids=["pipeline", "search", "search of a pipeline", "transformed target", "vote"],
)
def test_weights_reach_the_model_within(model, routing):
    """Only weights bring a line nearer to the part of a curve where test lies."""
    sides = (one.eval("minutes = minutes + 9 * distance ** 2") for one in (TRAIN, TEST))
    with config_context(enable_metadata_routing=routing):
        keep, *_, reweight = assess(*sides, model=model, scoring="r2", **NUMBERS).remedies
    assert reweight.expected_score > keep.expected_score + 0.02


def test_a_vote_takes_weights_only_if_every_member_does():
    vote = VotingClassifier(
        [("a", LogisticRegression()), ("b", DecisionTreeClassifier())], voting="soft"
    )
    assert assess(*graded([62]), model=vote, **NUMBERS).remedies[-1].expected_score
    vote = VotingRegressor([("a", Ridge()), ("b", KNeighborsRegressor())])
    assert "no sample_weight" in assess(TRAIN, TEST, model=vote, **NUMBERS).remedies[-1].cannot_know


def test_a_fitted_model_is_said_to_be_refitted_and_a_frozen_one_is_refused():
    model = scaled(Ridge()).fit(TRAIN[["distance", "load"]], TRAIN["minutes"])
    text = str(assess(TRAIN, TEST, model=model, **NUMBERS))
    assert text.startswith("A refitted copy of Ridge scores")
    assert "prediction=" in text
    for frozen in (FrozenEstimator(model), scaled(FrozenEstimator(model[-1]))):
        with pytest.raises(InputError, match=r"FrozenEstimator .* prediction="):
            assess(TRAIN, TEST, model=frozen, **NUMBERS)


@pytest.mark.parametrize("scoring", ["roc_auc", "accuracy"])
def test_copies_in_an_oversampled_train_flatter_no_score(scoring, rng):
    def rare(rows, seed):
        frame = deliveries(rows, seed)
        return frame.assign(minutes=frame["minutes"] + rng.normal(0, 12, rows) > 78)

    train = rare(1500, 1)
    train = pd.concat([train, train[train["minutes"]].sample(frac=6, replace=True, random_state=0)])
    found = assess(train, rare(2000, 2), target="minutes", scoring=scoring)
    assert found.expected_score == pytest.approx(found.test_score, abs=0.04)


def test_an_interval_stays_within_its_scores_range():
    train, test = (one[:60].assign(minutes=np.arange(60) % 20 == 0) for one in (TRAIN, TRAIN[60:]))
    low, high = assess(train, test, target="minutes").expected_interval
    assert 0 == low < high <= 1


def test_a_huge_target_is_scored_or_refused_in_words():
    def times(factor):
        sides = (side.assign(minutes=side["minutes"] * factor) for side in (TRAIN, TEST))
        return assess(*sides, target="minutes", scoring="neg_mean_squared_error")

    assert times(1e60).expected_score / 1e120 == pytest.approx(times(1).expected_score, rel=0.05)
    with pytest.raises(InputError, match="too large to score"):
        times(1e305)

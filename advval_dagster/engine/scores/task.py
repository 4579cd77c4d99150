"""What a model is asked to predict, and how its answers are scored."""

import re
import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from difflib import get_close_matches
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, is_classifier, is_regressor
from sklearn.metrics import get_scorer, get_scorer_names
from sklearn.utils import Tags

from advval_dagster.engine.columns.column import Column
from advval_dagster.engine.model.target_model import is_amount, labelled
from advval_dagster.engine.sample.splits import Splits
from advval_dagster.engine.scores.frames import model_frames, own_series
from advval_dagster.errors import InputError
from advval_dagster.result.wording import quoted
from advval_dagster.settings import MADE_SCORER, MIN_ROWS, Settings, scorer_name

MAX_CLASSES = 100  # a target with more labels is a name or a text
OF_AMOUNTS = re.compile(r"_error|r2|explained_variance|deviance|pinball")  # in a scorer's name
LARGEST_AMOUNT = 1e70  # the spread of a squared error takes its fourth power

Responses = Mapping[str, np.ndarray]  # by the estimator's method that gave them


@dataclass(frozen=True)
class Task:
    """Rows are given by their place in the sample, where train's come first.

    Attributes:
        labels: Each row's, as train writes them.
        classes: Train's, sorted. None for an amount.
        train, test: Train's rows that have a label, and all of test's.
        scored: Test's rows that have a label.
    """

    splits: Splits
    settings: Settings
    labels: np.ndarray
    classes: np.ndarray | None
    train: np.ndarray
    test: np.ndarray
    scored: np.ndarray
    scoring: str
    scorer: Any

    @cached_property
    def frames(self) -> tuple[pd.DataFrame, pd.DataFrame]:
        """Each side's sampled rows, in the user's own columns and types."""
        return model_frames(self.splits, self.settings)

    @property
    def is_scored_by_default(self) -> bool:
        return self.settings.scoring in (None, _default_scoring(self.classes))

    @property
    def needs_features(self) -> bool:
        """scikit-learn's own scorers only pass the features on, and copying them takes time."""
        return not MADE_SCORER.match(repr(self.scorer))

    def features(self, rows: np.ndarray) -> pd.DataFrame:
        """Of rows that are all on one side."""
        train, test = self.frames
        return train.take(rows) if rows[0] < len(train) else test.take(rows - len(train))

    def score(
        self, rows: np.ndarray, responses: Responses, labels: np.ndarray | None = None
    ) -> float:
        """NaN where it is not defined, as the AUC is not on one class."""
        try:
            return self.checked_score(rows, responses, labels)
        except InputError:
            return np.nan

    def checked_score(
        self, rows: np.ndarray, responses: Responses, labels: np.ndarray | None = None
    ) -> float:
        """Against the rows' own labels, unless others are given."""
        labels = self.labels[rows] if labels is None else labels
        replay = _Replay(responses, self.classes)
        features = self.features(rows) if self.needs_features else None
        try:
            with warnings.catch_warnings(action="ignore"):
                score = float(self.scorer(replay, features, labels))
            if not np.isfinite(score):
                raise ValueError("The score is not a finite number.")
        except (AttributeError, TypeError, ValueError) as error:
            kind = "an amount" if self.classes is None else f"{len(self.classes)} classes"
            raise InputError(
                f"The scorer {self.scoring!r} cannot score this model's predictions of {kind} "
                f"({type(error).__name__}). Choose one that suits both, such as "
                f"{_default_scoring(self.classes)!r}."
            ) from error
        return score


class _Replay(BaseEstimator):
    """Gives a scorer the answers that a model gave before, so that no score needs a refit."""

    def __init__(self, responses: Responses, classes: np.ndarray | None) -> None:
        self.responses, self.classes = responses, classes
        if classes is not None:
            self.classes_ = classes
        for method, answers in responses.items():

            def respond(_: object, answers: np.ndarray = answers) -> np.ndarray:
                return answers

            respond.__name__ = method  # scikit-learn goes by it
            setattr(self, method, respond)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.estimator_type = "regressor" if self.classes is None else "classifier"
        return tags


def taken(responses: Responses, places: np.ndarray) -> Responses:
    return {method: answers[places] for method, answers in responses.items()}


def joined(parts: Sequence[Responses]) -> Responses:
    return {method: np.concatenate([part[method] for part in parts]) for method in parts[0]}


def refuse_unknown_scorer(scoring: Any) -> None:
    if isinstance(scoring, str) and scoring not in get_scorer_names():
        similar = get_close_matches(scoring, get_scorer_names())
        fix = f"Did you mean {quoted(similar)}?" if similar else "See its get_scorer_names()."
        raise InputError(f"scikit-learn has no scorer {scoring!r}. {fix}")


def define_task(splits: Splits, settings: Settings, model: Any = None) -> Task:
    """`model` is the user's estimator, if one is to be fitted."""
    target, is_test, scoring = splits.target, splits.sample.is_test, settings.scoring
    assert target is not None
    refuse_unknown_scorer(scoring)
    name = "" if scoring is None else scorer_name(scoring)
    as_amount = _is_regression(target.take(np.flatnonzero(~is_test)), model, name, settings)
    is_labelled = labelled(target, as_amount)
    train = np.flatnonzero(is_labelled & ~is_test)
    if len(train) < MIN_ROWS:
        raise InputError(
            f"train's sample has {len(train)} rows with a {'number' if as_amount else 'label'} in "
            f"{target.name!r}, and a score needs {MIN_ROWS}. Check target=, and that the model "
            "and the scorer suit it."
        )
    distinct = len(np.unique(target.codes[train]))
    if distinct < 2 or (distinct > MAX_CLASSES and not as_amount):
        values = "only one value" if distinct == 1 else f"{distinct:,} distinct values"
        raise InputError(
            f"{target.name!r} has {values} in train's sample. Set target= to an amount that "
            f"varies, or to a column of 2 to {MAX_CLASSES} classes."
        )
    labels = target.values() if as_amount else _own_labels(splits, is_labelled, train)
    if as_amount and np.abs(labels[is_labelled]).max() > LARGEST_AMOUNT:
        raise InputError(
            f"{target.name!r} has values beyond {LARGEST_AMOUNT:g}, which are too large to score. "
            "Divide it by a constant, or remove those values if they are placeholders."
        )
    classes = None if as_amount else np.unique(labels[train])
    return Task(
        splits,
        settings,
        labels,
        classes,
        train,
        np.flatnonzero(is_test),
        np.flatnonzero(is_labelled & is_test),
        name or _default_scoring(classes),
        get_scorer(scoring or _default_scoring(classes)),
    )


def _default_scoring(classes: np.ndarray | None) -> str:
    if classes is None:
        return "neg_mean_absolute_error"
    return "roc_auc" if len(classes) == 2 else "accuracy"


def _is_regression(target: Column, model: Any, scoring: str, settings: Settings) -> bool:
    """The model says, or else the scorer, or else the prediction's form, or else the values."""
    if hasattr(model, "__sklearn_tags__") and (is_classifier(model) or is_regressor(model)):
        return is_regressor(model)
    if isinstance(settings.prediction, dict):
        return False
    if OF_AMOUNTS.search(scoring):
        return True
    if scoring in get_scorer_names():
        return False
    if settings.prediction is not None:  # one column cannot hold more than two classes' chances
        return int(np.count_nonzero(target.counts[1 : 1 + len(target.numbers)])) > 2
    return is_amount(target) or bool(np.any(np.modf(target.numbers)[0]))


def _own_labels(splits: Splits, is_labelled: np.ndarray, train: np.ndarray) -> np.ndarray:
    """A scorer or a model may name a class. Test's 1.0 or "1" is written as train's 1."""
    target = splits.target
    assert target is not None
    levels, first = np.unique(target.codes[train], return_index=True)
    written = own_series(splits.train, target.name).take(train[first]).tolist()
    known = dict(zip(levels, written, strict=True))
    usual = next(iter(known.values()))
    if len({type(label) for label in known.values()}) > 1 or not isinstance(usual, int | float):
        known = {level: str(label) for level, label in known.items()}
    elif any(label % 1 for label in known.values()):
        known = {level: str(label) for level, label in known.items()}  # else they are no classes
    values = np.array(list(known.values()))
    # A class that train lacks is never predicted, so it needs only to be none of the others.
    other = "".join(values) + "?" if values.dtype.kind == "U" else int(values.max()) + 1
    if not np.isin(target.codes[is_labelled], levels).all():
        values = np.append(values, other)
    places = np.full(target.levels, len(values) - 1)
    places[levels] = np.arange(len(levels))
    return values[places[target.codes]]

"""A second opinion: a random forest, or any scikit-learn classifier, in XGBoost's place."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np
from scipy.special import logit
from sklearn.base import clone

from advval_dagster.engine.classifier import Learner, Lesson, TreeLearner
from advval_dagster.engine.encoding import BINS
from advval_dagster.errors import InputError
from advval_dagster.settings import Settings


def chosen_learner(settings: Settings) -> Learner:
    if settings.classifier == "xgboost":
        return TreeLearner
    template = _forest() if settings.classifier == "random_forest" else settings.classifier
    return lambda lesson: partial(Estimator, template, settings.seed, lesson)


def _forest() -> Any:
    from sklearn.ensemble import RandomForestClassifier

    return RandomForestClassifier(
        60, min_samples_leaf=10, max_depth=10, max_features=0.3, max_samples=0.5
    )


class Estimator:
    """A fresh copy of the user's estimator, fitted on the bins scaled to about unit variance."""

    def __init__(self, template: Any, seed: int, lesson: Lesson, features: Sequence[int]) -> None:
        self._features, self._prior = list(features), lesson.prior
        try:
            self._model = clone(template)
            unseeded = [
                name
                for name, value in self._model.get_params().items()
                if name.endswith("random_state") and value is None
            ]
            self._model.set_params(**dict.fromkeys(unseeded, seed % 2**32))
            self._model.fit(_scaled(lesson.bins[:, self._features]), lesson.is_test.astype(int))
        except (TypeError, ValueError) as error:
            raise InputError(
                f"The classifier could not be fitted: {error} Pass an instance of a scikit-learn "
                "classifier that takes a numeric array."
            ) from error

    def used(self) -> list[int]:
        return self._features

    def log_odds(self, bins: np.ndarray) -> np.ndarray:
        if not hasattr(self._model, "predict_proba"):
            return self._model.decision_function(_scaled(bins[:, self._features]))
        probability = self._model.predict_proba(_scaled(bins[:, self._features]))[:, 1].astype(
            float
        )
        return logit(np.clip(probability, 1e-9, 1 - 1e-9)) - self._prior


def _scaled(bins: np.ndarray) -> np.ndarray:
    return (bins.astype(np.float32) - BINS / 2) / (BINS / 12**0.5)

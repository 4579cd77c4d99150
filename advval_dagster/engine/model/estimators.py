"""A second opinion: a random forest, or any scikit-learn classifier, in XGBoost's place."""

from functools import partial
from typing import Any

import numpy as np
from scipy.special import logit

from advval_dagster.engine.model.binning import BINS
from advval_dagster.engine.model.boosting import fit_trees
from advval_dagster.engine.model.learner import Learner, TrainingSet
from advval_dagster.errors import InputError
from advval_dagster.settings import Settings

# Small enough to answer within a second or two, with leaves large enough not to learn noise.
FOREST = {
    "n_estimators": 60,
    "min_samples_leaf": 10,
    "max_depth": 10,
    "max_features": 0.3,
    "max_samples": 0.5,
}


def chosen_learner(settings: Settings) -> Learner:
    if settings.classifier == "xgboost":
        return fit_trees
    template = _forest() if settings.classifier == "random_forest" else settings.classifier
    return partial(Estimator, template, settings.seed)


def _forest() -> Any:
    from sklearn.ensemble import RandomForestClassifier

    return RandomForestClassifier(**FOREST)


def seeded_clone(template: Any, seed: int) -> Any:
    """An unfitted copy, with every `random_state` that the user left open set."""
    from sklearn.base import clone  # the default classifier needs none of scikit-learn

    model = clone(template)
    unseeded = [
        name
        for name, value in model.get_params().items()
        if name.endswith("random_state") and value is None
    ]
    model.set_params(**dict.fromkeys(unseeded, seed % 2**32))
    return model


class Estimator:
    """A fresh copy of the user's estimator, fitted on the bins scaled to about unit variance."""

    def __init__(self, template: Any, seed: int, rows: TrainingSet) -> None:
        self._width, self._prior = rows.bins.shape[1], rows.prior
        try:
            self._model = seeded_clone(template, seed)
            self._model.fit(_scaled(rows.bins), rows.is_test.astype(int))
        except (TypeError, ValueError) as error:
            raise InputError(
                f"The classifier could not be fitted: {error} Pass an instance of a scikit-learn "
                "classifier that takes a numeric array."
            ) from error

    def used(self) -> list[int]:
        return list(range(self._width))

    def log_odds(self, bins: np.ndarray) -> np.ndarray:
        if not hasattr(self._model, "predict_proba"):
            return self._model.decision_function(_scaled(bins))
        probability = self._model.predict_proba(_scaled(bins))[:, 1].astype(float)
        return logit(np.clip(probability, 1e-9, 1 - 1e-9)) - self._prior


def _scaled(bins: np.ndarray) -> np.ndarray:
    return (bins.astype(np.float32) - BINS / 2) / (BINS / 12**0.5)

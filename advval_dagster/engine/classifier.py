"""Boosted trees that tell train rows from test rows."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Protocol

import numpy as np
import xgboost as xgb

from advval_dagster.engine.encoding import BINS

MAX_ROUNDS = 60
DEPTH, DEEP = 4, 6
NARROW = 8  # features
# Past this share of the log loss explained, more trees sharpen the scores but not their order.
SEPARATED = 0.7


@dataclass(frozen=True)
class Lesson:
    """The rows that a classifier is fitted on."""

    bins: np.ndarray  # by row and feature
    is_test: np.ndarray
    rows_per_unit: float
    threads: int

    @property
    def prior(self) -> float:
        """The log odds of test."""
        share = self.is_test.mean()
        return float(np.log(share / (1 - share)))


class Classifier(Protocol):
    def used(self) -> list[int]:
        """The features that can change a score."""

    def log_odds(self, bins: np.ndarray) -> np.ndarray:
        """That each row is from test, had the sides been equally large."""


# Prepares a lesson once, and then fits on any of its features.
Learner = Callable[[Lesson], Callable[[Sequence[int]], Classifier]]


@dataclass(frozen=True)
class Trees:
    booster: xgb.Booster
    prior: float

    def used(self) -> list[int]:
        return sorted(int(name[1:]) for name in self.booster.get_score())

    def log_odds(self, bins: np.ndarray, start: np.ndarray | None = None) -> np.ndarray:
        margins = None if start is None else start + self.prior
        return (
            self.booster.inplace_predict(bins, predict_type="margin", base_margin=margins)
            - self.prior
        )


class TreeLearner:
    """A split must gain about as much as the best that chance offers, and boosting stops when a
    tree does no better. So no rows are spent on early stopping, and clean data costs one tree.

    `start` holds another model's log odds, for the trees to correct.
    """

    def __init__(self, lesson: Lesson, start: np.ndarray | None = None) -> None:
        self._lesson = lesson
        margins = np.full(len(lesson.bins), lesson.prior) + (0 if start is None else start)
        self._first_deviance = _deviance(margins, lesson.is_test)
        self._data = xgb.QuantileDMatrix(
            lesson.bins,
            lesson.is_test,
            base_margin=None if start is None else margins,
            ref=_cuts(lesson.bins.shape[1]),
            max_bin=BINS,
            nthread=lesson.threads,
        )

    def __call__(self, features: Sequence[int]) -> Trees:
        lesson, width = self._lesson, self._lesson.bins.shape[1]
        chance_gain = lesson.rows_per_unit * (2 * np.log(len(features)) + 1)
        # Building the matrix costs more than boosting. So each tree "samples" exactly the wanted
        # features from it: the others have no weight.
        self._data.set_info(feature_weights=1e30 * np.bincount(features, minlength=width))
        settings = {
            "objective": "binary:logistic",
            "tree_method": "hist",
            "max_bin": BINS,
            "max_depth": DEPTH,
            "learning_rate": 0.6,
            "max_delta_step": 4,
            "min_split_loss": chance_gain,
            "min_child_weight": lesson.rows_per_unit,
            "reg_lambda": 2 * lesson.rows_per_unit,
            "colsample_bytree": min(1, (len(features) + 0.5) / width),
            "base_score": lesson.is_test.mean(),
            "nthread": lesson.threads,
        }
        booster = xgb.Booster(settings, [self._data])
        deviance, stalled = self._boost(booster, self._first_deviance, 3 * chance_gain)
        if not stalled or len(features) > NARROW:
            return Trees(booster, lesson.prior)
        # Three columns may differ only together, so that no first split gains anything. Among a
        # few features, a deep tree that splits regardless stands a good chance of seeing it.
        booster.set_param({"max_depth": DEEP, "min_split_loss": 0, "reg_lambda": 0})
        cuts = np.mean([np.count_nonzero(np.bincount(lesson.bins[:, at])) for at in features])
        by_chance = 2**DEEP * lesson.rows_per_unit * (2 * np.log(cuts) + 1)
        _, stalled = self._boost(booster, deviance, by_chance)
        return Trees(booster[: booster.num_boosted_rounds() - stalled], lesson.prior)

    def _boost(
        self, booster: xgb.Booster, deviance: float, least_gain: float
    ) -> tuple[float, bool]:
        """Add trees while they gain. Returns the deviance, and whether the last gained nothing."""
        for round_ in range(booster.num_boosted_rounds(), MAX_ROUNDS):
            booster.update(self._data, round_)
            margins = booster.predict(self._data, output_margin=True, validate_features=False)
            before, deviance = deviance, _deviance(margins, self._lesson.is_test)
            if deviance < (1 - SEPARATED) * self._first_deviance:
                break
            if before - deviance < least_gain + 0.003 * self._first_deviance:
                return deviance, True
        return deviance, False


def _deviance(margins: np.ndarray, is_test: np.ndarray) -> float:
    wrong = np.minimum(np.where(is_test, -margins, margins), 50)
    return 2 * float(np.log1p(np.exp(wrong)).sum(dtype=float))


@lru_cache(maxsize=64)
def _cuts(width: int) -> xgb.QuantileDMatrix:
    """A cut at every bin, which spares XGBoost sketching quantiles that are already known."""
    grid = np.tile(np.arange(BINS, dtype=np.uint8)[:, None], width)
    return xgb.QuantileDMatrix(grid, max_bin=BINS, nthread=1)

"""Boosted trees that tell train rows from test rows."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np
import xgboost as xgb

from advval_dagster.engine.model.binning import BINS
from advval_dagster.engine.model.learner import TrainingSet

MAX_ROUNDS = 60
DEPTH = 4
LEARNING_RATE = 0.6  # high, since the order of the scores settles long before their size
MAX_LEAF_STEP = 4  # in log odds: a leaf of one side alone would otherwise run away
# A tree has several splits, so it must gain a few times what chance offers one; and this share
# of the deviance, below which it no longer moves the AUC.
SPLITS_BY_CHANCE, LEAST_GAIN = 3, 0.003
# Past this share of the deviance explained, more trees sharpen the scores but not their order.
SEPARATED = 0.7
# A tree this deep tries most triples of this many features.
DEEP, FEW_FEATURES = 6, 8


@dataclass(frozen=True)
class Trees:
    booster: xgb.Booster
    prior: float

    def used(self) -> list[int]:
        return sorted(int(name[1:]) for name in self.booster.get_score())

    def log_odds(self, bins: np.ndarray, start: np.ndarray | None = None) -> np.ndarray:
        margins = None if start is None else start + self.prior
        scores = self.booster.inplace_predict(
            bins, predict_type="margin", base_margin=margins, validate_features=False
        )
        return scores - self.prior


def fit_trees(rows: TrainingSet, start: np.ndarray | None = None) -> Trees:
    """A split must gain about as much as the best that chance offers, and boosting stops when a
    tree does no better. So no rows are spent on early stopping, and clean data costs one tree.

    `start` holds another model's log odds, for the trees to correct.
    """
    width, discount = rows.bins.shape[1], rows.design_effect
    margins = np.full(len(rows.bins), rows.prior) + (0 if start is None else start)
    data = xgb.QuantileDMatrix(
        rows.bins,
        rows.is_test,
        base_margin=None if start is None else margins,
        ref=bin_cuts(width),
        max_bin=BINS,
        nthread=rows.threads,
    )
    split_by_chance = discount * _best_by_chance(width)
    settings = {
        "objective": "binary:logistic",
        "tree_method": "hist",
        "max_bin": BINS,
        "max_depth": DEPTH,
        "learning_rate": LEARNING_RATE,
        "max_delta_step": MAX_LEAF_STEP,
        "min_split_loss": split_by_chance,
        "min_child_weight": discount,
        "reg_lambda": 2 * discount,
        "base_score": rows.is_test.mean(),
        "nthread": rows.threads,
    }
    booster = xgb.Booster(settings, [data])
    first = _deviance(margins, rows.is_test)

    def boost(deviance: float, by_chance: float) -> tuple[float, bool]:
        """Add trees while they gain. Returns the deviance, and whether the last gained nothing."""
        for round_ in range(booster.num_boosted_rounds(), MAX_ROUNDS):
            booster.update(data, round_)
            scores = booster.predict(data, output_margin=True, validate_features=False)
            before, deviance = deviance, _deviance(scores, rows.is_test)
            if deviance < (1 - SEPARATED) * first:
                break
            if before - deviance < by_chance + LEAST_GAIN * first:
                return deviance, True
        return deviance, False

    deviance, stalled = boost(first, SPLITS_BY_CHANCE * split_by_chance)
    if not stalled or width > FEW_FEATURES:
        return Trees(booster, rows.prior)
    # Three columns may differ only together, so that no first split gains anything. Among a
    # few features, a deep tree that splits regardless stands a good chance of seeing it.
    booster.set_param({"max_depth": DEEP, "min_split_loss": 0, "reg_lambda": 0})
    cuts = np.mean([np.count_nonzero(np.bincount(bins)) for bins in rows.bins.T])
    _, stalled = boost(deviance, 2**DEEP * discount * _best_by_chance(float(cuts)))
    return Trees(booster[: booster.num_boosted_rounds() - stalled], rows.prior)


def _best_by_chance(candidates: float) -> float:
    """About the largest of this many chi-square statistics of one degree of freedom."""
    return 2 * np.log(candidates) + 1


def _deviance(margins: np.ndarray, is_test: np.ndarray) -> float:
    wrong = np.minimum(np.where(is_test, -margins, margins), 50)  # float32's exp ends at 88
    return 2 * float(np.log1p(np.exp(wrong)).sum(dtype=float))


@lru_cache(maxsize=64)
def bin_cuts(width: int) -> xgb.QuantileDMatrix:
    """A cut at every bin, which spares XGBoost sketching quantiles that are already known."""
    grid = np.tile(np.arange(BINS, dtype=np.uint8)[:, None], width)
    return xgb.QuantileDMatrix(grid, max_bin=BINS, nthread=1)

"""Boosted trees that tell train rows from test rows."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np
import xgboost as xgb

from advval_dagster.engine.model.binning import BINS
from advval_dagster.engine.model.learner import TrainingSet
from advval_dagster.engine.model.screening import differ_jointly, split_gains, worth_fitting

MAX_ROUNDS = 60
DEPTH = 4
LEARNING_RATE = 0.6  # high, since the order of the scores settles long before their size
MAX_LEAF_STEP = 4  # in log odds: a leaf of one side alone would otherwise run away
# A tree has several splits, so it must gain a few times what chance offers one; and this share
# of the deviance, below which it no longer moves the AUC.
SPLITS_BY_CHANCE, LEAST_GAIN = 3, 0.003
# Past this share of the deviance explained, more trees sharpen the scores but not their order.
SEPARATED = 0.7
DEEP = 6  # such a tree tries most triples of a few features


@dataclass(frozen=True)
class Trees:
    """`booster` knows only the features at `places`, and is None if there was nothing to learn."""

    booster: xgb.Booster | None
    places: np.ndarray
    prior: float

    def used(self) -> list[int]:
        splits = self.booster.get_score() if self.booster else ()
        return sorted(int(self.places[int(name[1:])]) for name in splits)

    def log_odds(self, bins: np.ndarray, start: np.ndarray | None = None) -> np.ndarray:
        if self.booster is None:
            return np.zeros(len(bins))
        scores = self.booster.inplace_predict(
            bins if bins.shape[1] == len(self.places) else bins[:, self.places],
            predict_type="margin",
            base_margin=None if start is None else start + self.prior,
            validate_features=False,
        )
        return scores - self.prior


def fit_trees(rows: TrainingSet, start: np.ndarray | None = None) -> Trees:
    """A split must gain about as much as the best that chance offers, and boosting stops when a
    tree does no better. So no rows are spent on early stopping.

    `start` holds another model's log odds, for the trees to correct.
    """
    discount, places = rows.design_effect, np.arange(rows.bins.shape[1])
    split_by_chance = discount * _best_by_chance(len(places))
    margins = np.full(len(rows.bins), rows.prior) + (0 if start is None else start)
    first, is_joint = _deviance(margins, rows.is_test), differ_jointly(rows)
    if start is None:
        gains = split_gains(rows)
        if gains.max() < split_by_chance + LEAST_GAIN / 2 * first and not is_joint:
            return Trees(None, places, rows.prior)
        places = worth_fitting(gains, split_by_chance)
    data = xgb.QuantileDMatrix(
        rows.bins[:, places], ref=bin_cuts(len(places)), max_bin=BINS, nthread=rows.threads
    )
    # The constructor would copy these on each of its passes.
    data.set_info(label=rows.is_test, base_margin=None if start is None else margins)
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
    if not (stalled and is_joint):
        return Trees(booster, places, rows.prior)
    # A deep tree that splits regardless stands a good chance of seeing what no first split does.
    booster.set_param({"max_depth": DEEP, "min_split_loss": 0, "reg_lambda": 0})
    cuts = np.mean([np.count_nonzero(np.bincount(bins)) for bins in rows.bins.T])
    _, stalled = boost(deviance, 2**DEEP * discount * _best_by_chance(float(cuts)))
    return Trees(booster[: booster.num_boosted_rounds() - stalled], places, rows.prior)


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

"""Boosted trees that tell train rows from test rows."""

from collections.abc import Callable
from functools import lru_cache
from typing import Protocol

import numpy as np
import xgboost as xgb

from advval_dagster.engine.encoding import BINS

MAX_ROUNDS = 60
DEPTH = 4
# Past this share of the log loss explained, more trees sharpen the scores but not their order.
SEPARATED = 0.7


class Classifier(Protocol):
    def used(self) -> list[int]:
        """The features that can change a score."""

    def log_odds(self, bins: np.ndarray) -> np.ndarray:
        """That each row is from test, had the sides been equally large."""


# From the bins, each row's side, the rows per independent unit and a thread count.
FitClassifier = Callable[[np.ndarray, np.ndarray, float, int], Classifier]


class Trees:
    """Fitted on a matrix of bins, a row for each row.

    A split must gain about as much as the best that chance offers, and boosting stops when a
    tree does no better. So no rows are spent on early stopping, and clean data costs one tree.
    """

    def __init__(
        self,
        bins: np.ndarray,
        is_test: np.ndarray,
        rows_per_unit: float,
        threads: int,
        start: np.ndarray | None = None,
    ) -> None:
        width = bins.shape[1]
        share = float(is_test.mean())
        self._prior = np.log(share / (1 - share))
        chance_gain = rows_per_unit * (2 * np.log(width) + 1)
        margins = np.full(len(bins), self._prior) + (0 if start is None else start)
        data = xgb.QuantileDMatrix(
            bins,
            is_test,
            base_margin=None if start is None else margins,
            ref=_cuts(width),
            max_bin=BINS,
            nthread=threads,
        )
        self._booster = xgb.Booster(
            {
                "objective": "binary:logistic",
                "tree_method": "hist",
                "max_bin": BINS,
                "max_depth": DEPTH,
                "learning_rate": 0.6,
                "max_delta_step": 4,
                "min_split_loss": chance_gain,
                "min_child_weight": rows_per_unit,
                "reg_lambda": 2 * rows_per_unit,
                "base_score": share,
                "nthread": threads,
            },
            [data],
        )
        deviance = first = _deviance(margins, is_test)
        for round_ in range(MAX_ROUNDS):
            self._booster.update(data, round_)
            margins = self._booster.predict(data, output_margin=True)
            before, deviance = deviance, _deviance(margins, is_test)
            if before - deviance < 3 * chance_gain + 0.003 * first:
                break
            if deviance < (1 - SEPARATED) * first:
                break

    def used(self) -> list[int]:
        return sorted(int(name[1:]) for name in self._booster.get_score())

    def log_odds(self, bins: np.ndarray) -> np.ndarray:
        return self.corrected(bins, None)

    def corrected(self, bins: np.ndarray, start: np.ndarray | None) -> np.ndarray:
        """The log odds, where the trees were fitted to correct another model's."""
        margins = None if start is None else start + self._prior
        return (
            self._booster.inplace_predict(bins, predict_type="margin", base_margin=margins)
            - self._prior
        )


def _deviance(margins: np.ndarray, is_test: np.ndarray) -> float:
    wrong = np.minimum(np.where(is_test, -margins, margins), 50)
    return 2 * float(np.log1p(np.exp(wrong)).sum(dtype=float))


@lru_cache(maxsize=16)
def _cuts(width: int) -> xgb.QuantileDMatrix:
    """A cut at every bin, which spares XGBoost sketching quantiles that are already known."""
    grid = np.tile(np.arange(BINS, dtype=np.uint8)[:, None], width)
    return xgb.QuantileDMatrix(grid, max_bin=BINS, nthread=1)

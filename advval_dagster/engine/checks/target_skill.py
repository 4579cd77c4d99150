"""How much of the target the features explain, with and without some of them."""

from collections.abc import Collection
from dataclasses import dataclass

import numpy as np

from advval_dagster.engine.columns.column import Column
from advval_dagster.engine.model.target_model import binned, quick_predictions
from advval_dagster.engine.sample.past_periods import MIN_PAST_PERIODS
from advval_dagster.engine.sample.splits import Splits
from advval_dagster.engine.stats.significance import z_limit

MAX_FITTING_ROWS, MAX_SCORED_ROWS = 2500, 4000  # more would double the comparison's time
MAX_CLASSES = 4  # the commonest; each costs trees of its own
TRIMMED = 0.01  # of an amount's values at each end, which do not count toward its usual range
NO_VARIANCE = 1e-12  # what rounding leaves of a constant
SKILL_Z = z_limit(0.01)  # by which a model must beat the mean to have any skill


@dataclass(frozen=True)
class Estimate:
    """A figure and its standard error. A skill or a correlation is 0 if a model knows nothing."""

    value: float
    error: float

    @property
    def is_real(self) -> bool:
        return self.value > SKILL_Z * self.error


class TargetModel:
    """Fitted on some labelled training rows, to predict the others and test's.

    Attributes:
        held, test: The labelled rows of each side that it predicts, by place in the sample.
        outcomes: For every sampled row: the amount, or whether it is each of the classes.
        bins: For every sampled row and each of `columns`.
    """

    def __init__(
        self,
        splits: Splits,
        target: Column,
        is_labelled: np.ndarray,
        as_amount: bool,
        periods: np.ndarray | None,
        seed: int,
    ) -> None:
        sample, rng = splits.sample, np.random.default_rng(seed)
        train = np.flatnonzero(is_labelled & ~sample.is_test)
        turn = rng.permutation(sample.clusters.max() + 1)[sample.clusters[train]]
        if periods is not None and np.ptp(periods[train]):
            turn = periods[train]  # the later rows are held out, as test is
        latest_fitted = min(np.quantile(turn, 0.5, method="lower"), turn.max() - MIN_PAST_PERIODS)
        fits = turn <= min(max(latest_fitted, turn.min()), turn.max() - 1)
        self._fitting = _at_most(train[fits], MAX_FITTING_ROWS, rng)
        self.held = _at_most(train[~fits], MAX_SCORED_ROWS, rng)
        self.test = _at_most(np.flatnonzero(is_labelled & sample.is_test), MAX_SCORED_ROWS, rng)
        self.outcomes = (_amounts if as_amount else _classes)(target, train)
        self.columns = [*sample.columns, *splits.waived]
        self._clusters = sample.clusters
        self._predictions: dict[frozenset[str], np.ndarray] = {}
        self.can_fit = bool(len(self._fitting))
        if self.can_fit:
            self.bins = binned(self.columns, self._fitting, self.outcomes[self._fitting, 0])

    def predictions(self, without: Collection[str] = ()) -> np.ndarray:
        """For every sampled row; zero outside `held` and `test`."""
        if (key := frozenset(without)) not in self._predictions:
            bins = self.bins[:, [column.name not in key for column in self.columns]]
            rows = np.concatenate([self.held, self.test])
            self._predictions[key] = np.zeros_like(self.outcomes)
            self._predictions[key][rows] = quick_predictions(
                bins[self._fitting], self.outcomes[self._fitting], bins[rows]
            )
        return self._predictions[key]

    def skill(
        self,
        predictions: np.ndarray,
        guess: np.ndarray,
        rows: np.ndarray,
        weights: np.ndarray | None = None,
    ) -> Estimate:
        """One less the squared error's share of that of always predicting `guess`.

        For an amount that is R squared, and for classes the Brier skill score.
        """
        errors, plain = (
            np.square(self.outcomes[rows] - said).sum(axis=1) * (1 if weights is None else weights)
            for said in (predictions[rows], guess)
        )
        if not plain.any():
            return Estimate(0.0, 1.0)
        share = errors.sum() / plain.sum()
        return self._estimate(1 - share, (errors - share * plain) / plain.sum(), rows)

    def correlation(
        self, predictions: np.ndarray, rows: np.ndarray, weights: np.ndarray | None = None
    ) -> Estimate:
        """Of the predictions with the outcomes. `weights` sum to 1."""
        weights = np.full(len(rows), 1 / len(rows)) if weights is None else weights
        said, seen = (own[rows] - weights @ own[rows] for own in (predictions, self.outcomes))
        squares = np.array([np.square(own).sum(axis=1) for own in (said, seen)])
        if (variances := squares @ weights).min() < NO_VARIANCE:
            return Estimate(0.0, 1.0)
        products = (said * seen).sum(axis=1) / np.sqrt(variances.prod())
        value = weights @ products
        influence = products - value * (squares / variances[:, None]).mean(axis=0)
        return self._estimate(value, weights * influence, rows)

    def excess(
        self, predictions: np.ndarray, rows: np.ndarray, weights: np.ndarray | None = None
    ) -> Estimate:
        """By how much an amount lies above its prediction, on average. `weights` sum to 1."""
        weights = np.full(len(rows), 1 / len(rows)) if weights is None else weights
        errors = (self.outcomes - predictions)[rows, 0]
        return self._estimate(weights @ errors, weights * (errors - weights @ errors), rows)

    def _estimate(self, value: float, influence: np.ndarray, rows: np.ndarray) -> Estimate:
        error = np.linalg.norm(np.bincount(self._clusters[rows], influence))
        return Estimate(float(value), float(error))

    def reliance(self, names: Collection[str]) -> float:
        """The share of its skill on train that is lost when it is fitted without these columns."""
        guess = self.outcomes[self.held].mean(axis=0)
        whole = self.skill(self.predictions(), guess, self.held)
        if not whole.is_real:
            return 0.0
        left = self.skill(self.predictions(names), guess, self.held)
        return float(np.clip(1 - left.value / whole.value, 0, 1))


def _at_most(rows: np.ndarray, count: int, rng: np.random.Generator) -> np.ndarray:
    return rows if len(rows) <= count else np.sort(rng.choice(rows, count, replace=False))


def _amounts(target: Column, train: np.ndarray) -> np.ndarray:
    """In units of train's usual range, and at most one such range outside it, so that no few rows
    decide a score."""
    values = target.values() / 2  # a difference of the largest floats would overflow
    low, high = np.quantile(values[train], [TRIMMED, 1 - TRIMMED], method="nearest")
    width = (high - low) or np.ptp(values[train]) or 1
    with np.errstate(over="ignore"):
        return np.clip(np.nan_to_num((values - low) / width), -1, 2)[:, None]


def _classes(target: Column, train: np.ndarray) -> np.ndarray:
    counts = np.bincount(target.codes[train])
    levels = np.argsort(-counts, kind="stable")[: min(MAX_CLASSES, int(np.count_nonzero(counts)))]
    # Of two classes, one says all.
    return (target.codes[:, None] == levels[: 1 if len(levels) == 2 else None]).astype(float)

"""The counts behind the pictures."""

import numpy as np
from scipy.optimize import isotonic_regression

from advval_dagster.engine.columns.column import MISSING
from advval_dagster.engine.columns.display import level_name
from advval_dagster.engine.columns.kinds import DATE, LABEL, NUMBER, PRECISION, Quantity
from advval_dagster.engine.columns.vectors import Vectors
from advval_dagster.engine.explain.contents import terms_histogram
from advval_dagster.engine.explain.vectors import (
    ALONG_THE_CHANGE,
    changed_dimension,
    positions_along_change,
)
from advval_dagster.engine.model.adversary import Fit
from advval_dagster.engine.sample.marginals import Marginals
from advval_dagster.engine.stats.edges import round_date_edges, round_edges, round_log_edges
from advval_dagster.result import Histogram
from advval_dagster.result.wording import COMMON
from advval_dagster.settings import Cause

PROBABILITY = 'predicted probability of "test"'
BARS = 24
OUTERMOST = 0.002  # of a side, at either end: a fault in 1% of the rows must still show
LOG_FROM = 20  # where the highest value is this many times a median, the scale is logarithmic
MAX_LABELS = 10
TIME_PRECISIONS = ("days", "hours", "minutes", "seconds", "finer")
SHIFTS = ("distribution", "direction", "labels")  # kinds that a change within the values shows


def probability_histogram(fit: Fit) -> Histogram:
    # An odd number of bins keeps 0.5, where clean splits pile up, off an edge.
    edges = np.linspace(0, 1, 26)
    if not fit.folds:
        return Histogram(axis=PROBABILITY, edges=(), labels=(), train=(), test=())
    is_test = np.concatenate([fold.held.is_test for fold in fit.folds])
    scores = _calibrated(np.concatenate([fold.scores for fold in fit.folds]), is_test)
    counts = np.array([np.histogram(scores[is_test == side], edges)[0] for side in (False, True)])
    return _histogram(PROBABILITY, [f"{e:.2g}" for e in edges], [], counts)


def _calibrated(log_odds: np.ndarray, is_test: np.ndarray) -> np.ndarray:
    """Boosting stops once the rows are ranked, long before its scores are probabilities."""
    places = np.unique(log_odds, return_inverse=True)[1]
    weights = 1 / np.bincount(is_test)[is_test.astype(int)]
    totals = np.bincount(places, weights)
    return isotonic_regression(np.bincount(places, weights * is_test) / totals, weights=totals).x[
        places
    ]


def column_histogram(sides: Marginals, kind: Cause, is_defect: bool) -> Histogram:
    """The column's values, or something derived from them if that shows the difference better."""
    column = sides.column
    if (within := _by_contents(sides, kind, is_defect)) is not None:
        return within
    common = int(np.sum(column.counts >= COMMON))
    shown = sides.order_distance
    if column.kind is LABEL:
        shown = np.abs(np.diff(sides.shares, axis=0))[0, column.counts >= COMMON].sum() / 2
    derived, in_derived = sides.most_changed_derived()
    if derived and (
        in_derived > max(2 * shown, sides.tolerance) or (column.kind is LABEL and not common)
    ):
        if derived == PRECISION:
            return _by_precision(sides)
        return _by_range(sides, sides.column.derived[derived], derived, NUMBER)
    if not isinstance(column.kind, Quantity) or len(column.numbers) <= min(common, MAX_LABELS):
        return _by_level(sides)
    values = column.level_values()
    return _by_range(sides, values, "value", column.kind)


def _by_contents(sides: Marginals, kind: Cause, is_defect: bool) -> Histogram | None:
    """What was found within vectors, lists or free text."""
    column = sides.column
    if column.contents and kind in column.derived:
        return _by_range(sides, column.derived[kind], kind, NUMBER)
    # Text that was altered is described as a whole, and gives no reason to show its words.
    if kind not in SHIFTS or (is_defect and not column.contents):
        return None
    if not isinstance(column.contents, Vectors):
        return terms_histogram(sides)
    along = positions_along_change(sides)
    shown = changed_dimension(sides) if along is None else (ALONG_THE_CHANGE, along)
    return None if shown is None else _by_range(sides, shown[1], shown[0], NUMBER)


def _by_level(sides: Marginals) -> Histogram:
    showable = np.flatnonzero(sides.column.counts >= COMMON)
    tallest = np.argsort(-sides.shares[:, showable].max(axis=0), kind="stable")
    levels = np.sort(showable[tallest[:MAX_LABELS]])
    bars = [
        (str(level_name(sides.column, level)), sides.counts[:, level]) for level in levels if level
    ]
    return _with_rest(sides, "value", [], np.empty((2, 0)), bars)


def _by_precision(sides: Marginals) -> Histogram:
    places = sides.column.derived[PRECISION]
    distinct = np.unique(places[~np.isnan(places)]).astype(int)
    axis, names = "exact to", [TIME_PRECISIONS[min(abs(place), 4)] for place in distinct]
    if sides.column.kind is NUMBER:
        names = [f"{10.0**-place:g}" for place in distinct[:-1]] + ["finer"]
    bars = [
        (name, sides.counts[:, places == place].sum(axis=1))
        for name, place in zip(names, distinct, strict=True)
    ]
    return _with_rest(sides, axis, [], np.empty((2, 0)), bars)


def _by_range(sides: Marginals, values: np.ndarray, axis: str, kind: Quantity) -> Histogram:
    both = [side for side in sides.values(values) if len(side)]
    if not both:
        return _by_level(sides)
    # The ends leave out at least each side's extreme row, which the outer bins take in.
    ends = np.array(
        [np.quantile(side, OUTERMOST, method="higher") for side in both]
        + [np.quantile(side, 1 - OUTERMOST, method="lower") for side in both]
    )
    low, high = ends.min(), ends.max()
    finite = np.isfinite(values)
    middle = min(side[len(side) // 2] for side in both)
    positive = np.concatenate([side[side > 0] for side in both])
    if kind is not DATE and low >= 0 and 0 < middle < high / LOG_FROM:
        low = low or np.quantile(positive, OUTERMOST, method="higher")
        edges, axis = round_log_edges(low, high, BARS), f"{axis} (log scale)"
    elif kind is DATE:
        edges = round_date_edges(low, high, BARS)
    else:
        edges = round_edges(low, high, BARS, whole=not (values[finite] % 1).any())
    bins = np.searchsorted(edges[1:-1], values[finite], "right")
    counts = np.array([np.bincount(bins, side[finite], len(edges) - 1) for side in sides.counts])
    names = [
        kind.format(edge, edges[1] - edges[0] if edge == edges[0] or "log" not in axis else 0)
        for edge in edges
    ]
    return _with_rest(sides, axis, names, counts, [])


def _with_rest(
    sides: Marginals,
    axis: str,
    edges: list[str],
    ranged: np.ndarray,
    bars: list[tuple[str, np.ndarray]],
) -> Histogram:
    """Adds bars for missing values and for whatever else is not shown yet."""
    bars = [*bars, ("missing", sides.counts[:, MISSING])]
    bars.append(("other", sides.sizes - ranged.sum(axis=1) - sum(counts for _, counts in bars)))
    bars = [(name, counts) for name, counts in bars if counts.any()]
    counts = np.column_stack([ranged, *(counts for _, counts in bars)])
    return _histogram(axis, edges, [name for name, _ in bars], counts)


def _histogram(axis: str, edges: list[str], labels: list[str], counts: np.ndarray) -> Histogram:
    train, test = np.round(counts / counts.sum(axis=1, keepdims=True), 4).tolist()
    return Histogram(axis=axis, edges=tuple(edges), labels=tuple(labels), train=train, test=test)

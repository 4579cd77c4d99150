"""Past/future splits differ by design. Learn by how much, so that only the rest counts."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from statistics import median_low

import numpy as np

from advval_dagster.engine.causes.catalogue import Finding, lost_precision
from advval_dagster.engine.checks.history.cuts import (
    History,
    cut_samples,
    is_past_and_future,
    recall,
)
from advval_dagster.engine.checks.history.trends import SLICES, Course, Departure, departure
from advval_dagster.engine.columns.column import MISSING, Column
from advval_dagster.engine.columns.kinds import LABEL, NUMBER, Quantity
from advval_dagster.engine.model.univariate import balanced_accuracy, deal
from advval_dagster.engine.sample.marginals import Marginals
from advval_dagster.engine.sample.sample import Sample
from advval_dagster.engine.sample.splits import Splits
from advval_dagster.engine.stats.distances import value_distance
from advval_dagster.result import Periods
from advval_dagster.settings import Settings

# A column moves a lot if, alone, it puts this share of rows on the right side of most cuts.
MOVING = 0.56
TRENDING = 0.12  # Kolmogorov-Smirnov distance
MIN_CUTS = 2


@dataclass(frozen=True)
class Allowance:
    """The sample with the ordinary passing of time taken out."""

    sample: Sample
    periods: Periods | None = None
    findings: dict[str, Finding] = field(default_factory=dict)


def allow_for_time(
    draw: Splits, settings: Settings, auc_of: Callable[[Sample], float]
) -> Allowance:
    sample = draw.sample
    if draw.time is None:
        return Allowance(sample)
    times = np.where(np.isfinite(draw.time.values()), draw.time.values(), np.nan)
    overlap = np.mean(times[sample.is_test] < np.nanmax(times[~sample.is_test]))
    periods = Periods(
        column=str(settings.time_column), overlap=overlap, past_aucs=(), moving_columns=()
    )
    if not is_past_and_future(times, sample.is_test):
        return Allowance(sample, periods)
    history = recall(draw, times, settings)
    cuts = cut_samples(history, draw, times, settings.group)
    if len(cuts) < MIN_CUTS:
        return Allowance(sample, periods)

    rng = np.random.default_rng(settings.seed)
    movements = np.array([_movements(cut, settings.seed) for cut in cuts])
    usual = {c.name: median_low(own) for c, own in zip(sample.columns, movements.T, strict=True)}
    moving = [name for name, movement in usual.items() if movement > MOVING]
    past_aucs = [
        auc_of(
            replace(
                cut,
                columns=[
                    _stilled(c, cut.is_test, rng) if c.name in moving else c for c in cut.columns
                ],
            )
        )
        for cut in cuts
    ]
    columns = []
    findings: dict[str, Finding] = {}
    for column in sample.columns:
        if column.name in moving and column.kind is not LABEL:
            left = _departure(column, history, times, sample.is_test)
            rounded = _newly_rounded(Marginals.of(column, sample))
            if finding := (left and left.finding) or rounded:
                findings[column.name] = finding
            if not rounded:
                astray = None if left is None else sample.is_test & (times >= left.since)
                column = _stilled(column, sample.is_test, rng, astray)
        elif column.name in moving:
            (now,) = _movements(replace(sample, columns=[column]), settings.seed)
            if now <= usual[column.name] + 0.1 + (usual[column.name] - 0.5) / 2:
                column = _stilled(column, sample.is_test, rng)
        columns.append(column)
    periods = periods.model_copy(
        update={"past_aucs": tuple(past_aucs), "moving_columns": tuple(moving)}
    )
    return Allowance(replace(sample, columns=columns), periods, findings)


def _movements(sample: Sample, seed: int) -> list[float]:
    """How well each column's values, leaving its gaps out of it, tell the sides apart."""
    folds, found = deal(sample.clusters, seed), []
    for column in sample.columns:
        rows = np.flatnonzero(column.codes != MISSING)
        sides = sample.is_test[rows].astype(int)
        if np.bincount(sides, minlength=2).min() < 20:
            found.append(0.5)
            continue
        noise = np.sqrt(sample.design_effect * np.sum(1 / np.bincount(sides))) / 4
        found.append(balanced_accuracy(column.take(rows), sides, folds[rows]) - noise)
    return found


def _newly_rounded(sides: Marginals) -> Finding | None:
    """Ranks would hide this, and no trend excuses it."""
    return lost_precision(sides, least_finer=0.5, may_have_moved=True)


def _departure(
    column: Column, history: History, times: np.ndarray, is_test: np.ndarray
) -> Departure | None:
    values = history.columns[column.name].values()
    past = Course.of(values[history.recent], history.times[history.recent], SLICES)
    if len(past.times) < 3 or not isinstance(column.kind, Quantity):
        return None
    future = times[is_test]
    slices = round((np.nanmax(future) - np.nanmin(future)) / np.median(np.diff(past.times)))
    return departure(
        past, Course.of(column.values()[is_test], future, min(slices, SLICES)), column.kind
    )


def _stilled(
    column: Column, is_test: np.ndarray, rng: np.random.Generator, astray: np.ndarray | None = None
) -> Column:
    """The column with its movement taken out, and its gaps left in.

    Numbers become ranks within their side. Rows that have left the column's course are ranked
    above all others.
    """
    if column.kind is LABEL:
        codes, filled = column.codes.copy(), column.codes != MISSING
        codes[filled] = rng.permutation(codes[filled])
        return replace(column, codes=codes)
    values = column.values()
    sides = [
        rng.permutation(np.flatnonzero(np.isfinite(values) & side)) for side in (~is_test, is_test)
    ]
    in_order = [rows[np.argsort(values[rows], kind="stable")] for rows in sides]
    # A trend changes a column's relations too. Without one, the order keeps them in the comparison.
    trending = value_distance(*(values[rows] for rows in in_order)) > TRENDING
    ranks = np.where(column.codes == MISSING, np.nan, -1.0)
    for rows in sides if trending else in_order:
        ranks[rows] = np.sort(rng.random(len(rows)))
    return Column.of_values(column.name, NUMBER, ranks if astray is None else ranks + astray)

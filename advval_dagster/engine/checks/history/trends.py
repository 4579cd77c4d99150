"""Judge a column that always moves, such as tenure or a seasonal price, by its past movement."""

from dataclasses import dataclass

import numpy as np

from advval_dagster.engine.causes.catalogue import UNIT_FACTOR, Finding, unit_finding
from advval_dagster.engine.columns.kinds import DATE, DURATION, Quantity

QUANTILES = np.array([0.1, 0.5, 0.9])
SLICES = 24
MIN_SLICE_ROWS = 50


@dataclass(frozen=True)
class Course:
    """A column's quantiles in consecutive slices of time."""

    starts: np.ndarray
    times: np.ndarray
    quantiles: np.ndarray
    errors: np.ndarray

    @classmethod
    def of(cls, values: np.ndarray, times: np.ndarray, slices: int) -> "Course":
        known = np.isfinite(values) & np.isfinite(times)
        values, times = values[known], times[known]
        count = max(1, min(slices, len(values) // MIN_SLICE_ROWS))
        starts = (
            np.unique(np.sort(times)[np.arange(count) * len(times) // count])
            if len(times)
            else times
        )
        slice_of = np.searchsorted(starts, times, "right") - 1
        parts = [slice_of == place for place in range(len(starts))]
        quantiles, errors = np.empty((2, len(parts), len(QUANTILES)))
        for place, part in enumerate(parts):
            reach = 2 * np.sqrt(QUANTILES * (1 - QUANTILES) / part.sum())
            wanted = np.clip([QUANTILES - reach, QUANTILES, QUANTILES + reach], 0, 1)
            low, quantiles[place], high = np.quantile(values[part], wanted)
            errors[place] = (high - low) / 4
        return cls(starts, np.array([times[part].mean() for part in parts]), quantiles, errors)


@dataclass(frozen=True)
class Departure:
    """From when test leaves the course that train set, and how."""

    since: float
    finding: Finding


def departure(past: Course, now: Course, kind: Quantity) -> Departure | None:
    """Medians throughout, so that an incident in train sets neither the course nor the leeway."""
    lag, recent = (3, 5) if len(past.times) >= 12 else (1, 3)
    spans = (past.times[lag:] - past.times[:-lag])[:, None]
    rates = (past.quantiles[lag:] - past.quantiles[:-lag]) / spans
    rate = np.median(rates, axis=0)
    leeway_rate = 4 * np.median(np.abs(rates - rate), axis=0) + np.abs(rate) / 2
    for start, time, seen, error in zip(
        now.starts, now.times, now.quantiles, now.errors, strict=True
    ):
        ahead = time - past.times[-recent:]
        expected = np.median(past.quantiles[-recent:] + rate * ahead[:, None], axis=0)
        leeway = leeway_rate * np.median(ahead) + 4 * np.hypot(
            error, np.median(past.errors[-recent:], axis=0)
        )
        leeway += 0.1 * (expected[-1] - expected[0])
        if (np.abs(seen - expected) > leeway).any():
            return Departure(start, _finding(seen, expected, kind))
    return None


def _finding(seen: np.ndarray, expected: np.ndarray, kind: Quantity) -> Finding:
    course = "where its course in train leads"
    shift = np.median(seen - expected)
    misfits = {"offset": np.abs(seen - shift - expected).max()}
    factor = seen[-1] / expected[-1] if expected[-1] else 0
    if kind is not DATE and factor > 0 and abs(np.log(factor)) > np.log(UNIT_FACTOR):
        misfits["unit"] = np.abs(seen - factor * expected).max()
    cause = min(misfits, key=misfits.__getitem__)
    if misfits[cause] > 0.25 * np.abs(seen - expected).max():
        before, after = (
            ", ".join(kind.format(value) for value in side) for side in (expected, seen)
        )
        text = (
            f"its 10th, 50th and 90th percentiles are {after} in test; its course in train "
            f"leads to {before}."
        )
        return Finding("distribution", text)
    if cause == "unit":
        return unit_finding(factor, "the level that its course in train leads to")
    size = (DURATION if kind is DATE else kind).format(abs(shift))
    text = f"test lies about {size} {'above' if shift > 0 else 'below'} {course}."
    return Finding("time" if kind is DATE else "offset", text)

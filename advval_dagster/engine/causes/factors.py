"""The factors that turn one unit into another, and the traces that multiplying leaves."""

import numpy as np

from advval_dagster.engine.causes.rounding import precision_change
from advval_dagster.engine.columns.kinds import NUMBER
from advval_dagster.engine.columns.precision import FLOAT32_ERROR
from advval_dagster.engine.sample.marginals import MIN_HIT_ROWS, Marginals
from advval_dagster.engine.stats.distances import SKETCH_SIZE

# A smaller factor is as likely real growth, which weights can mend, as a change of unit.
LEAST_FACTOR = 1.5
UNIT_SIZED = 8  # real populations of one shape seldom differ by more
# Prefixes, percent, bytes and time, the commonest first.
WHOLE_FACTORS = np.array(
    [100, 1000, 60, 10, 3600, 10**6, 24, 12, 1024, 86_400, 1440, 10**4, 10**9, 365, 7]
)
MEASURES = {
    1.609344: "kilometres are to miles",
    2.204623: "pounds are to kilograms",
    2.54: "centimetres are to inches",
    3.28084: "feet are to metres",
}
MEASURE_SLACK, CONFIRMED_SLACK = 0.02, 0.3
FACTOR_ERRORS, LEAST_ERROR = 4.5, 0.005  # three standard errors of a quantile; and rounding
SHIFT_OF_DISTANCE = 2.5  # standard deviations, for each unit of Kolmogorov-Smirnov distance
FINEST_GRID = 4  # decimal places
NEARLY_ALL = 0.95
# Richer customers give rounder figures, but not this much rounder; nor this many unseen ones.
RECOMPUTED_DISTANCE, UNSEEN_SURPLUS = 0.4, 0.3


def factor_text(factor: float, error: float, train: np.ndarray, test: np.ndarray) -> str:
    """Such as "60 times train". `error` is how far the logarithm of `factor` may be off, and
    `test` holds the values that it applies to."""
    if factor < 0 and abs(np.log(-factor)) <= error:
        return "train with the opposite sign"
    grows = abs(factor) >= 1
    size = abs(factor) if grows else 1 / abs(factor)
    sign = "-" if factor < 0 else ""
    # Landing on train's grid confirms a factor, so then the estimate may be further off.
    grid = _grid(train) if grows else None
    slack = error if grid is None else max(error, CONFIRMED_SLACK)
    near = WHOLE_FACTORS[np.abs(np.log(WHOLE_FACTORS / size)) <= slack]
    fitting = [
        known for known in near if grid is None or _share_on_grid(test / known, grid) > NEARLY_ALL
    ]
    if fitting:
        exact = min(fitting, key=lambda known: round(abs(np.log(known / size)) / (2 * error)))
        return f"{sign}{exact:,} times train" if grows else f"{sign}1/{exact:,} of train"
    rough = NUMBER.format(float(f"{size:.2g}"))
    text = f"about {sign}{rough} times train" if grows else f"about {sign}1/{rough} of train"
    for known, likeness in MEASURES.items():
        if abs(np.log(known / size)) <= min(error, MEASURE_SLACK):
            units = likeness.split(" are to ")
            text += f", as {' are to '.join(units if grows else units[::-1])}"
    return text


def is_unit_sized(factor: float) -> bool:
    return not 1 / UNIT_SIZED < abs(factor) < UNIT_SIZED


def factor_error(train: np.ndarray, noise: float, usual: float | None) -> float:
    """How far the logarithm of a factor that was estimated from quantiles may be off."""
    spread = np.log(np.abs(train[train != 0])).std()
    return float(spread * (FACTOR_ERRORS * noise + SHIFT_OF_DISTANCE * (usual or 0)) + LEAST_ERROR)


def was_recomputed(sides: Marginals) -> bool:
    """Whether test's values have other decimal places than train's, as products do."""
    return precision_change(sides) > max(RECOMPUTED_DISTANCE, sides.sampling_tolerance)


def unseen_surplus(sides: Marginals) -> float:
    """Within train's range, the share of test whose value train lacks, beyond the usual share."""
    train, test = sides.counts[:, 1:]
    seen = np.flatnonzero(train)
    inside = slice(seen[0], seen[-1] + 1)
    if test[inside].sum() < MIN_HIT_ROWS:
        return np.nan
    return test[inside][train[inside] == 0].sum() / test[inside].sum() - sides.singleton_share


def _grid(values: np.ndarray) -> float | None:
    steps = (10.0**-places for places in range(FINEST_GRID + 1))
    return next((step for step in steps if _share_on_grid(values, step) > NEARLY_ALL), None)


def _share_on_grid(values: np.ndarray, step: float) -> float:
    multiples = values[:: 1 + len(values) // SKETCH_SIZE] / step
    slack = 1e-3 + FLOAT32_ERROR * np.abs(multiples)
    return float(np.mean(np.abs(multiples - np.rint(multiples)) <= slack))

"""Say a factor as the change of unit that it is."""

import numpy as np

from advval_dagster.engine.columns.kinds import NUMBER
from advval_dagster.engine.columns.precision import FLOAT32_ERROR
from advval_dagster.engine.stats.distances import SKETCH_SIZE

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
FINEST_GRID = 4  # decimal places
NEARLY_ALL = 0.95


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


def _grid(values: np.ndarray) -> float | None:
    steps = (10.0**-places for places in range(FINEST_GRID + 1))
    return next((step for step in steps if _share_on_grid(values, step) > NEARLY_ALL), None)


def _share_on_grid(values: np.ndarray, step: float) -> float:
    multiples = values[:: 1 + len(values) // SKETCH_SIZE] / step
    slack = 1e-3 + FLOAT32_ERROR * np.abs(multiples)
    return float(np.mean(np.abs(multiples - np.rint(multiples)) <= slack))

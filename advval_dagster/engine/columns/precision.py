"""How finely values are recorded. A side that was rounded differs in nothing else."""

import math

import numpy as np

DAY = 86_400
TIME_STEPS = (DAY, 3600, 60, 1)
COARSEST_PLACE, FINEST_PLACE = -3, 9  # from whole thousands
# Places finer than this share of the interquartile range count as one: no model minds losing them.
NEGLIGIBLE_DETAIL = 1e-3
# Past this size float32 cannot hold one decimal, so such values were never stored in it.
FLOAT32_RANGE = 2**20
FLOAT32_ERROR, FLOAT64_ERROR = 1.2e-7, 1e-15


def decimals(numbers: np.ndarray) -> np.ndarray:
    """The decimal places of each of these ascending numbers."""
    count = len(numbers)
    spread = float(numbers[count * 3 // 4]) - float(numbers[count // 4]) if count else 0
    finest = 0
    if 0 < spread < math.inf:
        finest = int(min(max(-math.log10(NEGLIGIBLE_DETAIL) - math.log10(spread), 0), FINEST_PLACE))
    places = np.full(count, finest + 1, np.int8)
    round_so_far = np.flatnonzero(np.abs(numbers) < 2**52)
    values = numbers[round_so_far]
    sizes = np.abs(values)
    tolerance = np.where(sizes < FLOAT32_RANGE, FLOAT32_ERROR, FLOAT64_ERROR) * sizes
    for place in range(finest, COARSEST_PLACE - 1, -1):
        step = 10.0**-place
        still = np.flatnonzero(np.abs(np.rint(values / step) * step - values) <= tolerance)
        if not len(still):
            break
        round_so_far, values, tolerance = round_so_far[still], values[still], tolerance[still]
        places[round_so_far] = place
    return places


def time_precision(seconds: np.ndarray) -> np.ndarray:
    """The place in `TIME_STEPS` of the coarsest step that divides each value."""
    return np.sum([remainder(seconds, step) != 0 for step in TIME_STEPS], axis=0)


def remainder(values: np.ndarray, step: int) -> np.ndarray:
    return values - np.floor(values / step) * step  # several times quicker than %

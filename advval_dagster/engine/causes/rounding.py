"""One side was rounded. Its histogram hardly moves."""

import numpy as np

from advval_dagster.engine.causes.finding import SIDES, Finding, Proof
from advval_dagster.engine.columns.column import MISSING
from advval_dagster.engine.columns.kinds import NUMBER, PRECISION
from advval_dagster.engine.columns.precision import COARSEST_PLACE, TIME_STEPS
from advval_dagster.engine.sample.marginals import MIN_HIT_ROWS, Marginals
from advval_dagster.engine.stats.distances import ks_distance, value_distance
from advval_dagster.result.wording import percent

NEARLY_ALL = 0.99
LEAST_FINER = 0.1  # of the other side; with less, it may just have a few odd values
TIME_UNITS = ("days", "hours", "minutes", "seconds")


def rounded(sides: Marginals) -> Finding | None:
    if precision_change(sides) <= max(sides.sampling_tolerance, LEAST_FINER):
        return None
    # Zero is round at any precision.
    by_level = sides.column.derived[PRECISION]
    telling = sides.without(MISSING, sides.column.level_values() == 0)
    places = telling.values(by_level)
    if min(map(len, places)) < MIN_HIT_ROWS:
        return None
    coarse = int(places[1].mean() < places[0].mean())
    kept = int(np.quantile(places[coarse], NEARLY_ALL, method="lower"))
    finer = float(np.mean(places[1 - coarse] > kept))
    is_number = sides.column.kind is NUMBER
    step = 10.0**-kept if is_number else (*TIME_STEPS, 0)[kept]
    if finer < LEAST_FINER or not sides.is_varied(1 - coarse):
        return None
    if not telling.has_surplus(by_level > kept, 1 - coarse):
        return None  # so few values may all be round by chance
    if value_distance(*sides.values(), slack=step) > sides.tolerance:
        return None
    if is_number:
        lost = "has lost its decimals" if kept == 0 else f"is rounded to steps of {step:g}"
    else:
        lost = f"is rounded to whole {TIME_UNITS[kept]}"
    text = f"{SIDES[coarse]} {lost}, where {percent(finer)} of {SIDES[1 - coarse]} is finer."
    return Finding("precision", text, Proof.LIKELY, finer, by_level > kept, 1 - coarse)


def precision_change(sides: Marginals) -> float:
    """The Kolmogorov-Smirnov distance between the sides' decimal places."""
    places = sides.column.derived.get(PRECISION)
    if places is None:
        return 0.0
    own = slice(1, 1 + len(sides.column.numbers))
    slots = (places[own] - COARSEST_PLACE).astype(np.intp)
    return ks_distance(np.array([np.bincount(slots, side[own]) for side in sides.counts]))

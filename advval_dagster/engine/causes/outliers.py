"""Some rows lie where train has next to none: in another unit, or far out of range."""

import math
from dataclasses import replace

import numpy as np

from advval_dagster.engine.causes.factors import (
    LEAST_FACTOR,
    factor_error,
    factor_text,
    is_unit_sized,
    was_recomputed,
)
from advval_dagster.engine.causes.finding import Finding, Proof
from advval_dagster.engine.columns.column import MISSING
from advval_dagster.engine.columns.kinds import DATE, Quantity
from advval_dagster.engine.sample.marginals import DISTANCE_LIMIT, MIN_HIT_ROWS, Marginals
from advval_dagster.engine.stats.distances import value_distance
from advval_dagster.result.wording import percent

TAILS = (0.0, 0.002, 0.01)  # the shares of train, at either end, in which test's rows are counted
TAIL_RATIO = 3  # test has at least this many times its share of them
STRAYS = 0.001  # of train, at either end, that do not stretch its range
MOST_ROWS = 0.9  # with more of test out there, the whole column has moved
# Factors up to 1e10 in steps of 5%. Their inverses are tried too, and a lost sign.
FACTOR_STEP = 0.05
FACTORS = np.exp(np.arange(np.log(LEAST_FACTOR), np.log(1e10), FACTOR_STEP))
CELLS_A_TAIL, EM_ROUNDS = 24, 8
MIN_DISTINCT = 3  # any one or two values are some multiple of train's


def out_of_range(sides: Marginals) -> Finding | None:
    tail = _crowded_tail(sides)
    if tail is None:
        return None
    kind, values = sides.column.kind, sides.column.level_values()
    assert isinstance(kind, Quantity)
    train, test = sides.values()
    far = tail & _far_from(train, values)
    is_far = sides.is_varied(0) and 2 * sides.counts[1, far].sum() > sides.counts[1, tail].sum()
    is_far = is_far and sides.is_new(far) and sides.has_surplus(far)
    rest_matches = sides.without(MISSING, tail).roughly_match()
    if (
        kind is not DATE
        and rest_matches
        and (found := _in_another_unit(sides, tail, train, test, is_far))
    ):
        return found
    hit = far if is_far else tail
    share, usual = sides.shares[::-1, hit].sum(axis=1)
    typical = kind.format(float(np.median(sides.without(~hit).values()[1])))
    start, end = (kind.format(end) for end in np.quantile(train, [0.05, 0.95]))
    text = (
        f"{percent(share)} of test lies around {typical}, against {percent(usual)} of train; "
        f"nine tenths of train lie between {start} and {end}."
    )
    if is_far and rest_matches and kind is not DATE:
        return Finding("distribution", text, Proof.LIKELY, share, hit, novel=True)
    return Finding("distribution", text, share=share, hit=hit) if rest_matches else None


def is_far_out(sides: Marginals, levels: np.ndarray) -> bool:
    """Whether most of test's rows at these levels lie far beyond train's range."""
    far = levels & _far_from(sides.values()[0], sides.column.level_values())
    return bool(2 * sides.counts[1] @ far > sides.counts[1] @ levels)


def _far_from(train: np.ndarray, values: np.ndarray) -> np.ndarray:
    """Further from train's range than that is wide."""
    low, high = train[int(STRAYS * len(train))], train[-1 - int(STRAYS * len(train))]
    with np.errstate(over="ignore"):
        far = (values > high + (high - low)) | (values < low - (high - low))
    # Another sign is far too, unless the values have only crossed zero by a little.
    if train[0] >= 0:
        far |= values < -train[len(train) // 10]
    elif train[-1] <= 0:
        far |= values > -train[-len(train) // 10]
    return far


def _crowded_tail(sides: Marginals) -> np.ndarray | None:
    """The levels at one end of train's range in which test has far too many rows, if any."""
    numbers = sides.column.numbers
    # Zero stays zero in any unit, and would hide the small values behind it.
    counts = sides.counts[:, 1 : 1 + len(numbers)] * ((numbers != 0) & np.isfinite(numbers))
    below = counts.cumsum(axis=1)
    if not below.size or below[:, -1].min() < MIN_HIT_ROWS:
        return None
    train_rows, test_rows = below[:, -1].tolist()
    best, most = None, 0.0
    for tail in TAILS:
        # Whole numbers, since a search for a float would convert all the counts.
        first = below[0].searchsorted(math.floor(tail * train_rows), "right")
        last = below[0].searchsorted(math.ceil((1 - tail) * train_rows))
        ends = {
            (0, first): below[:, first] - counts[:, first],
            (last + 1, None): below[:, -1] - below[:, last],
        }
        for (start, stop), rows in ends.items():
            train, test = rows.tolist()
            surplus = test - TAIL_RATIO * train * test_rows / train_rows
            if MIN_HIT_ROWS <= test < MOST_ROWS * test_rows and surplus > most:
                levels = np.zeros(sides.column.levels, bool)
                levels[1 : 1 + len(numbers)][start:stop] = counts[:, start:stop].any(axis=0)
                if sides.has_surplus(levels, tries=2 * len(TAILS)):
                    best, most = levels, surplus
    return best


def _in_another_unit(
    sides: Marginals, tail: np.ndarray, train: np.ndarray, test: np.ndarray, is_far: bool
) -> Finding | None:
    """Test as a mixture of train, and of train times a factor."""
    train, test = train[train != 0], test[test != 0]
    in_tail = sides.without(~tail).values()[1]
    is_larger = abs(in_tail[len(in_tail) // 2]) > abs(train[len(train) // 2])
    with np.errstate(over="ignore"):
        factor, share = _fit_mixture(
            train, test, np.append(FACTORS if is_larger else 1 / FACTORS, -1)
        )
        scaled = np.sort(train * factor)
    edge = in_tail[0] if in_tail[0] > train[len(train) // 2] else in_tail[-1]
    beyond = scaled[scaled >= edge] if edge == in_tail[0] else scaled[scaled <= edge]
    # Most of the scaled rows must be the ones in the tail, and be spread as they are.
    if 2 * len(beyond) < len(scaled) or not (is_far or is_unit_sized(factor)):
        return None
    noise = np.sqrt(sides.design_effect * (1 / len(in_tail) + 1 / len(beyond)))
    natural = sides.shares[0, tail].sum() / sides.shares[1, tail].sum()
    slack = FACTOR_STEP * np.median(np.abs(in_tail))
    if value_distance(beyond, in_tail, slack) > DISTANCE_LIMIT * noise + natural + (
        sides.usual or 0
    ):
        return None
    if np.count_nonzero(sides.counts[1, tail]) < MIN_DISTINCT:
        return None
    error = factor_error(train, noise, sides.usual) + FACTOR_STEP
    share *= len(test) / sides.sizes[1]
    surest = in_tail[len(in_tail) // 2 :] if edge == in_tail[0] else in_tail[: len(in_tail) // 2]
    text = f"about {percent(share)} of test is {factor_text(factor, error, train, surest)}."
    hit_only = replace(sides, counts=np.array([sides.counts[0], sides.counts[1] * tail]))
    proof = Proof.CERTAIN if was_recomputed(hit_only) else Proof.LIKELY
    return Finding("unit", text, proof, share, tail, novel=True)


def _fit_mixture(train: np.ndarray, test: np.ndarray, factors: np.ndarray) -> tuple[float, float]:
    """The likeliest factor, and the share of test that has it, by expectation-maximization on
    cells that grow finer toward both ends."""
    depths = np.geomspace(2, len(test) / 2, CELLS_A_TAIL).astype(int)
    edges = np.unique(np.concatenate([test[depths], test[-depths], train[[0, -1]]]))
    edges = edges + 1e-6 * np.abs(edges)  # so that equal values stay together after dividing
    seen = np.diff(np.searchsorted(test, edges), prepend=0, append=len(test))

    def shares_if(factors: np.ndarray) -> np.ndarray:
        below = np.searchsorted(train, edges / factors[:, None]) / len(train)
        below = np.where(factors[:, None] < 0, 1 - below, below)
        return np.diff(below, prepend=0, append=1) + 0.1 / len(train)

    plain, scaled = shares_if(np.ones(1)), shares_if(factors)
    share = np.full((len(factors), 1), 0.1)
    for _ in range(EM_ROUNDS):
        mixed = (1 - share) * plain + share * scaled
        share = (share * scaled / mixed) @ seen[:, None] / len(test)
    best = int(np.argmax(np.log((1 - share) * plain + share * scaled) @ seen))
    return float(factors[best]), float(share[best, 0])

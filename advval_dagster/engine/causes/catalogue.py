"""Name the cause of a column's difference, but only if undoing it makes the sides match."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from advval_dagster.engine.causes.placeholders import placeholder
from advval_dagster.engine.columns.column import MISSING
from advval_dagster.engine.columns.display import level_name
from advval_dagster.engine.columns.kinds import DATE, DURATION, LABEL, NUMBER, PRECISION, Quantity
from advval_dagster.engine.columns.precision import TIME_STEPS
from advval_dagster.engine.sample.marginals import NEGLIGIBLE, Marginals
from advval_dagster.engine.stats.distances import value_distance
from advval_dagster.result import Cause
from advval_dagster.result.wording import percent

SIDES = ("train", "test")
QUANTILES = np.linspace(0.05, 0.95, 37)
# A smaller factor is as likely real growth, which weights can mend, as a change of unit.
UNIT_FACTOR = 1.5


@dataclass(frozen=True)
class Finding:
    kind: Cause
    explanation: str
    defect: bool = False


def find_cause(sides: Marginals) -> Finding | None:
    tests: list[Callable[[Marginals], Finding | None]] = [_missing, _placeholder]
    if not sides.share_moved(MISSING):
        is_text = sides.column.kind is LABEL
        tests += [_respelled, _truncated, _new_labels] if is_text else [lost_precision, _moved]
    return next(filter(None, (test(sides) for test in tests)), None)


def _missing(sides: Marginals) -> Finding | None:
    if not (sides.share_moved(MISSING) and sides.without(MISSING).match()):
        return None
    train, test = map(percent, sides.shares[:, MISSING])
    return Finding("missing", f"{train} missing in train, {test} in test.")


def _placeholder(sides: Marginals) -> Finding | None:
    for side in (1, 0):
        level = placeholder(sides, side)
        if level is not None and sides.without(MISSING, level).match():
            own, other = sides.shares[[side, 1 - side], level]
            there = f"against {percent(other)} of" if other else "which is never in"
            value = level_name(sides.column, level) or "one value"
            text = f"{percent(own)} of {SIDES[side]} is {value}, {there} {SIDES[1 - side]}."
            return Finding("placeholder", text, defect=True)
    return None


def lost_precision(
    sides: Marginals, least_finer: float = 0.1, may_have_moved: bool = False
) -> Finding | None:
    if PRECISION not in sides.derived:
        return None
    places = sides.values(sides.derived[PRECISION])
    if value_distance(*places) <= sides.tolerance:
        return None
    coarse = int(places[1].mean() < places[0].mean())
    kept = int(np.quantile(places[coarse], 0.99, method="lower"))
    finer = float(np.mean(places[1 - coarse] > kept))
    kind = sides.column.kind
    step = 10.0**-kept if kind is NUMBER else (*TIME_STEPS, 0)[kept]
    if finer < least_finer or not (
        may_have_moved or value_distance(*sides.values(), slack=step) <= sides.tolerance
    ):
        return None
    if kind is not NUMBER:
        lost = f"is rounded to whole {('days', 'hours', 'minutes', 'seconds')[kept]}"
    else:
        lost = "has lost its decimals" if kept == 0 else f"is rounded to steps of {step:g}"
    text = f"{SIDES[coarse]} {lost}, where {percent(finer)} of {SIDES[1 - coarse]} is finer."
    return Finding("precision", text, defect=True)


def _moved(sides: Marginals) -> Finding | None:
    train, test = sides.values()
    finite = np.array([len(train), len(test)]) / sides.counts.sum(axis=1)
    if min(len(train), len(test)) < 10 or np.ptp(finite) > sides.tolerance:
        return None
    before = value_distance(train, test)
    # Codes that were swapped for others move the order a little too, and it means nothing.
    if before <= sides.tolerance - NEGLIGIBLE or before < min(0.1, sides.total_variation() / 2):
        return None
    slack = 0.02 * np.ptp(np.quantile(train, [0.25, 0.75])) + 1e-6 * np.ptp(train)
    with np.errstate(all="ignore"):  # a guess that overflows simply fails to match
        guesses = [
            (value_distance(train, undone, slack), found)
            for undone, found in _undoings(sides, train, test)
        ]
    left = min(left for left, _ in guesses)
    if left <= min(max(sides.tolerance, 0.1 * before), 0.6 * before):
        # The first of those that fit about equally well is the plainest.
        return next(found for own, found in guesses if own <= left + 0.1 * sides.noise + 0.002)
    if sides.column.kind is DATE and before > 0.8:  # past and future, of unequal lengths
        return _later(float(np.median(test) - np.median(train)))
    return None


def _undoings(
    sides: Marginals, train: np.ndarray, test: np.ndarray
) -> Iterator[tuple[np.ndarray, Finding]]:
    """Each guess at what happened to test, after test's values with it undone."""
    kind = sides.column.kind
    assert isinstance(kind, Quantity)
    old, new = (np.quantile(side, QUANTILES, method="nearest") for side in (train, test))
    shift = float(np.median(new - old))
    if kind is DATE:
        yield test - shift, _later(shift)
        return
    old_centre, new_centre = old[len(old) // 2], new[len(new) // 2]
    widening = _median_ratio(new - new_centre, old - old_centre)
    factor = _median_ratio(new[::-1] if np.sign(new.mean()) != np.sign(old.mean()) else new, old)
    centred = old[0] < 0 < old[-1] and abs(old_centre) < 0.1 * np.ptp(old)
    if (
        old[0] < old_centre < old[-1]
        and widening > 0
        and np.log(1.15) < abs(np.log(widening)) < (np.log(5) if centred else np.inf)
    ):
        text = f"test has the same centre, and is {_roughly(widening)} times as wide."
        yield (test - old_centre) / widening + old_centre, Finding("spread", text)
    text = f"test is train {'plus' if shift > 0 else 'minus'} about {kind.format(abs(shift))}."
    yield test - shift, Finding("offset", text)
    least = 5 if centred else UNIT_FACTOR  # around zero, a smaller factor is a change of spread
    if (
        factor
        and np.isfinite(factor)
        and not (centred and factor < 0)
        and not 1 / least <= factor <= least
    ):
        yield np.sort(test / factor), unit_finding(factor)
    if kind is NUMBER:
        for undone, one, other in (
            ((test - 32) / 1.8, "test", "train"),
            (test * 1.8 + 32, "train", "test"),
        ):
            text = f"{one} is about 1.8 times {other} plus 32, as Fahrenheit is to Celsius."
            if value_distance(train, undone, 0.02 * np.ptp(old)) < sides.tolerance / 2:
                yield undone, Finding("unit", text, defect=True)


def unit_finding(factor: float, reference: str = "train") -> Finding:
    larger = factor >= 1 or factor < 0
    rounded = _roughly(factor if larger else 1 / factor)
    size = f"{rounded} times" if larger else f"1/{rounded} of"
    return Finding("unit", f"test is about {size} {reference}.", defect=True)


def _roughly(factor: float) -> str:
    return NUMBER.format(float(f"{factor:.2g}"))


def _median_ratio(new: np.ndarray, old: np.ndarray) -> float:
    """Among the larger values, where noise matters least."""
    usable = (np.abs(old) >= np.median(np.abs(old))) & (old != 0)
    return float(np.median(new[usable] / old[usable])) if usable.any() else 0.0


def _later(shift: float) -> Finding:
    direction = "later" if shift > 0 else "earlier"
    return Finding("time", f"test's dates lie about {DURATION.format(abs(shift))} {direction}.")


def _merged(labels: pa.Array) -> np.ndarray:
    """A number for each level, equal where the rewritten labels are."""
    return np.append(0, 1 + labels.dictionary_encode().indices.to_numpy())


def _respelled(sides: Marginals) -> Finding | None:
    plain = pc.utf8_lower(pc.utf8_normalize(sides.column.labels, "NFKD"))
    merged = _merged(pc.replace_substring_regex(plain, r"^\s*0+|[\s\p{Z}_.-]+", ""))
    unseen = _unseen_share(sides.counts)
    left = _unseen_share(np.array([np.bincount(merged, side) for side in sides.counts]))
    if unseen - left < 0.05 or not sides.shares_match(merged):
        return None
    new = int(np.where(sides.counts[0] == 0, sides.counts[1], 0).argmax())
    old = int(np.where(merged == merged[new], sides.counts[0], 0).argmax())
    names = [level_name(sides.column, level) for level in (new, old)]
    example = f", such as {names[0]} for {names[1]}" if all(names) and old != MISSING else ""
    text = (
        f"{percent(unseen - left)} of test has train's labels in another case or spacing{example}."
    )
    return Finding("labels", text, defect=True)


def _truncated(sides: Marginals) -> Finding | None:
    labels = sides.column.labels
    lengths = sides.values(sides.column.by_level(np.nan, pc.utf8_length(labels).to_numpy(), np.nan))
    if not all(map(len, lengths)):
        return None
    short = int(lengths[1][-1] < lengths[0][-1])
    limit = int(lengths[short][-1])
    longer = float(np.mean(lengths[1 - short] > limit))
    cut = pc.utf8_rtrim_whitespace(pc.utf8_slice_codeunits(labels, 0, limit))
    after = sides.values(sides.column.by_level(np.nan, pc.utf8_length(cut).to_numpy(), np.nan))
    if (
        longer < 0.05
        or value_distance(*after) > sides.tolerance
        or not sides.shares_match(_merged(cut))
    ):
        return None
    text = (
        f"{SIDES[short]}'s text stops at {limit} characters; {percent(longer)} of "
        f"{SIDES[1 - short]}'s is longer."
    )
    return Finding("truncated", text, defect=True)


def _new_labels(sides: Marginals) -> Finding | None:
    train, test = sides.counts
    new, gone = (train == 0) & (test > 0), (test == 0) & (train > 0)
    by_chance = np.count_nonzero(train == 1) / train.sum()  # Good and Turing's estimate
    share = _unseen_share(sides.counts)
    if share - by_chance < max(0.05, sides.noise) or not sides.without(new, gone).shares_match():
        return None
    names = [
        level_name(sides.column, level)
        for level in np.argsort(-test * new, kind="stable")[:3]
        if new[level]
    ]
    examples = f", such as {' and '.join(filter(None, names))}" if any(names) else ""
    return Finding(
        "labels", f"{percent(share)} of test has labels that train's sample lacks{examples}."
    )


def _unseen_share(counts: np.ndarray) -> float:
    return float(counts[1, counts[0] == 0].sum() / counts[1].sum())

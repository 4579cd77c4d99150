"""What is measured of a column in every period."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from scipy.special import expit, logit

from advval_dagster.engine.columns.column import MISSING, Column
from advval_dagster.engine.columns.display import level_name
from advval_dagster.engine.columns.kinds import DATE, DURATION, LABEL, NUMBER, PRECISION, Quantity
from advval_dagster.engine.sample.marginals import MANY_VALUES
from advval_dagster.engine.sample.periods import MIN_PERIODS
from advval_dagster.engine.sample.timeline import MIN_PERIOD_ROWS, Timeline
from advval_dagster.engine.stats.robust import median
from advval_dagster.result import Cause, Unit
from advval_dagster.result.wording import percent

# The least changes that may fail a run. Each would lift a plain comparison's AUC to 0.6 or 0.7.
MATERIAL_SHARE, MATERIAL_SHIFT, MATERIAL_WIDENING = 0.18, 0.8, 1.8
MATERIAL_MIX = 0.3  # in the share of a label, or of new values: these swing for honest reasons
TRIMMED = 0.1  # of a period's values, at either end
TRIMMED_SPREAD = 0.66  # what that leaves of a normal distribution's standard deviation
LEAST_WIDTH = 0.05  # of the usual one: keeps the logarithm of no width finite
TRACKED_LABELS, TRACKED_SHARE = 8, 0.05
DOMINANT = 0.5  # a value in more rows is tracked as a label, and hides the level of the rest
FEW_NUMBERS = 8  # no more are codes, whose shares say it all
MOSTLY_SEEN, MOSTLY_NEW = 0.3, 0.9  # in between, the share of new values follows chance ties
LEAST_SPREADS = {PRECISION: 0.8, "length": 1}  # most of a decimal place; a character
MAX_COMPANIONS, COMPANION_LIKENESS = 256, 0.4  # Jaccard's index of two columns' missing rows
TOP_SHARE, NEW_VALUES = "share of the top value", "share of new values"
COMMON_TOP = 0.25
BURN_IN = 0.25  # of the history, in which every value is new


@dataclass(frozen=True)
class Scale:
    """On which a statistic's noise is about the same at any level."""

    to: Callable[[np.ndarray], np.ndarray]
    back: Callable[[np.ndarray], np.ndarray]


PLAIN = Scale(np.asarray, np.asarray)
LOG = Scale(np.log, np.exp)
LOGIT = Scale(
    lambda shares: logit(0.001 + 0.998 * shares), lambda odds: (expit(odds) - 0.001) / 0.998
)
ARCSINE = Scale(
    lambda shares: np.arcsin(np.sqrt(np.clip(shares, 0, 1))),
    lambda angles: np.sin(np.clip(angles, 0, np.pi / 2)) ** 2,
)


@dataclass(frozen=True, eq=False)
class Series:
    """One statistic, by period.

    Attributes:
        name: For a chart's axis.
        phrase: States a value, which goes in place of {}.
        values: NaN where a period has too few rows for it.
        errors: Their sampling errors, on `scale`.
        material: The least change that matters; on a log scale, its logarithm.
        direction: 1 or -1 if only a rise, or only a fall, is a fault.
        kind: What a departure is called, where no cause explains it.
        is_marginal: Whether it describes a period's values by themselves.
        is_telltale: A material rise, or change in `direction`, is so seldom honest that it fails
            once it is outside the band.
    """

    name: str
    phrase: str
    values: np.ndarray
    errors: np.ndarray
    material: float
    scale: Scale = PLAIN
    show: Callable[[float], str] = NUMBER.format
    direction: int = 0
    kind: Cause = "distribution"
    unit: Unit = "number"
    is_marginal: bool = True
    is_telltale: bool = False

    def has_history(self, past: int) -> bool:
        """One period may be lost, as the first is to a statistic that looks back."""
        return bool(np.count_nonzero(~np.isnan(self.values[:past])) >= MIN_PERIODS - 1)


def share_series(name: str, phrase: str, hits: np.ndarray, rows: np.ndarray) -> Series:
    enough = np.where(rows >= MIN_PERIOD_ROWS, rows, np.nan)
    return Series(
        name,
        phrase,
        hits / enough,
        0.5 / np.sqrt(enough),
        MATERIAL_SHARE,
        ARCSINE,
        percent,
        unit="share",
    )


class LevelCounts:
    """A column's rows, counted by period and then by level. Empty cells are left out."""

    def __init__(self, column: Column, timeline: Timeline) -> None:
        self.column, self.timeline = column, timeline
        keys = timeline.period * column.levels + column.codes
        cells = len(timeline.sizes) * column.levels
        if cells <= 2 * len(keys):
            counts = np.bincount(keys)
            keys = np.flatnonzero(counts)
            counts = counts[keys]
        else:
            keys, counts = np.unique(keys.astype(np.min_scalar_type(cells)), return_counts=True)
        self.period = (keys // column.levels).astype(np.intp)
        self.level = keys.astype(np.intp) - self.period * column.levels
        self.count = counts * (self.level != MISSING)
        self._starts = np.searchsorted(self.period, np.arange(len(timeline.sizes)))
        self.filled = self.total(self.count)
        in_past = self._starts[timeline.past]
        self.in_past = np.bincount(self.level[:in_past], self.count[:in_past], column.levels)

    def total(self, by_cell: np.ndarray) -> np.ndarray:
        return np.add.reduceat(by_cell, self._starts)

    def greatest(self, by_cell: np.ndarray) -> np.ndarray:
        return np.maximum.reduceat(by_cell, self._starts)


def column_series(counts: LevelCounts) -> Iterator[Series]:
    """The most telling first."""
    column, sizes, filled = counts.column, counts.timeline.sizes, counts.filled
    if (filled < sizes).any():
        missing = share_series("share missing", "missing in {} of rows", sizes - filled, sizes)
        yield replace(missing, kind="missing", is_telltale=True)
    if not filled.any():
        return
    yield from _top_value(counts)
    tracked = _tracked_levels(counts)
    if isinstance(column.kind, Quantity) and np.count_nonzero(counts.in_past) > FEW_NUMBERS:
        dominant = [
            level for level in tracked if counts.in_past[level] > DOMINANT * counts.in_past.sum()
        ]
        yield from _level_and_width(counts, column.kind, dominant)
    yield from _new_values(counts)
    for level in tracked:
        name = level_name(column, level) or "one value"
        hits = counts.total(counts.count * (counts.level == level))
        series = share_series(f"share of {name}", f"{_escaped(name)} in {{}} of rows", hits, filled)
        yield replace(series, material=MATERIAL_MIX)
    if np.count_nonzero(counts.in_past) > MANY_VALUES:
        timely = ("hour of the day", "day of the week")
        yield from (_mean(counts, name) for name in column.derived if name not in timely)


def _top_value(counts: LevelCounts) -> Iterator[Series]:
    top, filled = counts.greatest(counts.count), counts.filled
    series = share_series(TOP_SHARE, "one value fills {} of rows", top, filled)
    yield replace(series, direction=1)
    usual = median(series.values[: counts.timeline.past])
    if COMMON_TOP < usual < 1 - MATERIAL_SHARE:
        # On this scale, no other value at all is far from few, however much their share swings.
        errors = 2 * series.errors / np.sqrt(usual * (1 - usual))
        yield replace(series, errors=errors, scale=LOGIT, direction=1, is_marginal=False)


def _tracked_levels(counts: LevelCounts) -> list[int]:
    """The common values of a column that has few, and a dominant one of any."""
    column, shares = counts.column, counts.in_past / max(counts.in_past.sum(), 1)
    coarse = column.kind is LABEL or np.count_nonzero(shares) <= FEW_NUMBERS
    common = np.flatnonzero(shares > (TRACKED_SHARE if coarse else DOMINANT))
    common = common[np.argsort(-shares[common], kind="stable")][:TRACKED_LABELS]
    # A value that comes and goes, such as a campaign, has no share to keep.
    present = [np.count_nonzero(counts.level == level) for level in common]
    return [
        int(level)
        for level, periods in zip(common, present, strict=True)
        if periods > 0.75 * counts.timeline.past
    ]


def _level_and_width(counts: LevelCounts, kind: Quantity, left_out: list[int]) -> Iterator[Series]:
    """The mean and standard deviation of each period's middle values."""
    by_level = counts.column.level_values()
    by_level[left_out] = np.nan
    values = by_level[counts.level]
    known = np.abs(values) < 1e150  # so that squares stay finite
    weights, values = counts.count * known, np.where(known, values, 0)
    rows = counts.total(weights)
    enough = np.where(rows >= MIN_PERIOD_ROWS, rows, np.nan)
    past = slice(counts.timeline.past)
    if np.isnan(enough[past]).all():
        return
    above = np.cumsum(weights) - (np.cumsum(rows) - rows)[counts.period]
    low, high = (TRIMMED * rows)[counts.period], ((1 - TRIMMED) * rows)[counts.period]
    weights = np.maximum(np.minimum(above, high) - np.maximum(above - weights, low), 0)
    middle = (1 - 2 * TRIMMED) * enough
    levels = counts.total(weights * values) / middle
    deviations = values - np.nan_to_num(levels)[counts.period]
    widths = np.sqrt(counts.total(weights * deviations**2) / middle) / TRIMMED_SPREAD
    rounding = 1e-9 * median(np.abs(levels[past]))
    usual = median(widths[past])
    usual = usual if usual > rounding else 0.0
    # Where a period has one value, as a daily rate has, the past's own spread says what matters.
    size = usual or median(np.abs(levels[past] - median(levels[past])))
    errors = (1.1 * usual + rounding) / np.sqrt(enough)
    show = partial(kind.format, step=size / 10)
    yield Series(
        "typical value",
        "its typical value is {}",
        levels,
        errors,
        MATERIAL_SHIFT * size,
        show=show,
        unit="date" if kind is DATE else "number",
    )
    if usual:
        yield Series(
            "spread",
            "its values spread by {}",
            np.maximum(widths, LEAST_WIDTH * usual),
            1 / np.sqrt(enough),
            np.log(MATERIAL_WIDENING),
            LOG,
            (DURATION if kind is DATE else kind).format,
        )


def _new_values(counts: LevelCounts) -> Iterator[Series]:
    """New as test's are: unseen as long ago as train ends before test."""
    timeline = counts.timeline
    first = np.full(counts.column.levels, len(timeline.sizes))
    first[counts.level[::-1]] = counts.period[::-1]
    periods = np.arange(len(timeline.sizes))
    known_until = np.where(
        periods < timeline.past, periods - min(timeline.horizon, timeline.past // 2), periods - 1
    )
    hits = counts.total(counts.count * (first[counts.level] > known_until[counts.period]))
    rows = counts.filled * (known_until >= BURN_IN * timeline.past - 1) * (known_until >= 0)
    series = share_series(NEW_VALUES, "{} of rows have a value not seen before", hits, rows)
    kind: Cause = "labels" if counts.column.kind is LABEL else "distribution"
    series = replace(series, kind=kind, is_marginal=False)
    usual = median(series.values[: timeline.past])
    if usual < MOSTLY_SEEN:
        yield replace(series, material=MATERIAL_MIX, direction=1)
    elif usual > MOSTLY_NEW:
        yield _repeated_values(counts)


def _repeated_values(counts: LevelCounts) -> Series:
    """Values that are always new, and now are the last period's, have stopped updating."""
    keys = counts.period * counts.column.levels + counts.level
    before = keys - counts.column.levels
    hits = counts.total(counts.count * (keys[np.searchsorted(keys, before)] == before))
    rows = counts.filled * (np.arange(len(hits)) > 0)
    series = share_series("share repeated", "{} of rows repeat the period before", hits, rows)
    # A single value, such as a daily rate, may repeat by chance: no share is enough to fail.
    is_single = counts.total(np.sign(counts.count))[-1] == 1
    material = 1.0 if is_single else MOSTLY_NEW - MOSTLY_SEEN
    return replace(series, material=material, direction=1, kind="frozen", is_marginal=False)


def _mean(counts: LevelCounts, name: str) -> Series:
    # Whole numbers end in zeros by chance.
    values = counts.column.derived[name][counts.level]
    values = np.maximum(values, 0) if name == PRECISION else values
    weights, values = counts.count * ~np.isnan(values), np.nan_to_num(values)
    rows = counts.total(weights)
    rows = np.where(rows >= MIN_PERIOD_ROWS, rows, np.nan)
    means = counts.total(weights * values) / rows
    spreads = np.sqrt(np.maximum(counts.total(weights * values**2) / rows - means**2, 0))
    usual = max(median(spreads[: counts.timeline.past]), LEAST_SPREADS.get(name, MATERIAL_SHARE))
    kind: Cause = "precision" if name == PRECISION else "distribution"
    phrase = f"its {'number of decimals' if name == PRECISION else name} averages {{}}"
    return Series(name, phrase, means, usual / np.sqrt(rows), usual, kind=kind)


def unchanged_series(
    columns: Sequence[Column], group: Column, timeline: Timeline
) -> Iterator[tuple[Column, Series]]:
    """The share of entities whose value is the one that they had in the period before."""
    periods = len(timeline.sizes)
    cells = group.codes * np.int64(periods + 1) + timeline.period
    keys, rows = np.unique(cells, return_index=True)
    follows = (np.diff(keys) == 1) & (group.codes[rows[1:]] != MISSING)
    before, after = rows[:-1][follows], rows[1:][follows]
    period = timeline.period[after]
    for column in columns:
        old, new = column.codes[before], column.codes[after]
        known = (old != MISSING) & (new != MISSING)
        series = share_series(
            "share of entities unchanged",
            "unchanged since the period before for {} of entities",
            np.bincount(period, known & (old == new), periods),
            np.bincount(period, known, periods),
        )
        yield column, replace(series, direction=1, kind="frozen", is_marginal=False)


def missing_alone_series(
    columns: Sequence[Column], timeline: Timeline
) -> Iterator[tuple[Column, Series]]:
    """Some columns go missing together, in bursts, as those of a cancelled flight do. One of them
    that goes missing by itself has no such excuse."""
    columns = [column for column in columns if column.counts[MISSING] >= MIN_PERIOD_ROWS][
        :MAX_COMPANIONS
    ]
    if len(columns) < 2:
        return
    missing = np.array([column.codes == MISSING for column in columns])
    past = missing[:, ~timeline.sample.is_test].astype(np.float32)
    both = past @ past.T
    alone = both.diagonal().copy()
    likeness = (both - np.diag(alone)) / np.maximum(alone[:, None] + alone - both, 1)
    for at, companion in enumerate(likeness.argmax(axis=1)):
        if likeness[at, companion] > COMPANION_LIKENESS:
            name = repr(columns[companion].name)
            hits = np.bincount(timeline.period, missing[at] & ~missing[companion])
            phrase = f"missing, though {_escaped(name)} is not, in {{}} of rows"
            series = share_series("share missing by itself", phrase, hits, timeline.sizes)
            yield columns[at], replace(series, kind="missing", is_marginal=False, is_telltale=True)


def _escaped(text: str) -> str:
    return text.replace("{", "{{").replace("}", "}}")

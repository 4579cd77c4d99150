"""What is measured of a column in every period."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np
from scipy.special import expit, logit

from advval_dagster.engine.columns.column import MISSING, Column
from advval_dagster.engine.columns.display import level_name
from advval_dagster.engine.columns.kinds import DATE, LABEL, NUMBER, PRECISION, Quantity
from advval_dagster.engine.history.counts import LevelCounts
from advval_dagster.engine.sample.marginals import FEW_VALUES, MANY_VALUES
from advval_dagster.engine.sample.periods import MIN_PERIODS
from advval_dagster.engine.sample.timeline import MIN_PERIOD_ROWS, Timeline
from advval_dagster.engine.stats.robust import median
from advval_dagster.result import Cause, Unit
from advval_dagster.result.wording import percent

# The least changes that may fail a run. Each would lift a plain comparison's AUC to 0.6 or 0.7.
MATERIAL_SHARE, MATERIAL_SHIFT, MATERIAL_WIDENING = 0.18, 0.8, 1.8
MATERIAL_MIX = 0.3  # in the share of a label, or of new values: these swing for honest reasons
MATERIAL_STEPS = 5  # of a column that only ever advances; and as many more, over a holiday
TRIMMED = 0.1  # of a period's values, at either end
TRIMMED_SPREAD = 0.66  # what that leaves of a normal distribution's standard deviation
LEAST_WIDTH = 0.05  # of the usual one: keeps the logarithm of no width finite
TRACKED_LABELS, TRACKED_SHARE = 8, 0.05
DOMINANT = 0.5  # a value in more rows is tracked as a label, and hides the level of the rest
MOSTLY_SEEN, MOSTLY_NEW = 0.3, 0.9  # in between, the share of new values follows chance ties
LEAST_SPREADS = {PRECISION: 0.8, "length": 1}  # most of a decimal place; a character
MAX_COMPANIONS, COMPANION_LIKENESS = 256, 0.4  # Jaccard's index of two columns' missing rows
# A chart's axis gives a statistic by its definition, so that a user can recompute it.
MIDDLE = f"the middle {1 - 2 * TRIMMED:.0%}"
LEVEL, TOP_VALUE = f"mean of {MIDDLE}", "share of the commonest value"
NEW_VALUES = "share of values not seen before"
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
        sound: A mask of the past periods from which it is forecast.
        material: The least change that matters; on a log scale, its logarithm.
        direction: 1 or -1 if only a rise, or only a fall, is a fault.
        kind: What a departure is called, where no cause explains it.
        limits: The least and the greatest value that it can have.
        is_marginal: Whether it describes a period's values by themselves.
        is_telltale: A material rise, or change in `direction`, is so seldom honest that it fails
            once it is outside the band.
    """

    name: str
    phrase: str
    values: np.ndarray
    errors: np.ndarray
    sound: np.ndarray
    material: float
    scale: Scale = PLAIN
    show: Callable[[float], str] = NUMBER.format
    direction: int = 0
    kind: Cause = "distribution"
    unit: Unit = "number"
    limits: tuple[float, float] = (-np.inf, np.inf)
    is_marginal: bool = True
    is_telltale: bool = False

    @cached_property
    def past_values(self) -> np.ndarray:
        """NaN outside the sound periods."""
        return np.where(self.sound, self.values, np.nan)

    @property
    def has_history(self) -> bool:
        """One period may be lost, as the first is to a statistic that looks back."""
        return bool(np.count_nonzero(~np.isnan(self.past_values)) >= MIN_PERIODS - 1)


def share_series(
    name: str,
    phrase: str,
    hits: np.ndarray,
    rows: np.ndarray,
    sound: np.ndarray,
    timeline: Timeline,
    material: float = MATERIAL_SHARE,
) -> Series:
    enough = np.where(rows >= timeline.fewest_rows, rows, np.nan)
    errors = 0.5 / np.sqrt(enough)
    return Series(
        name,
        phrase,
        hits / enough,
        errors,
        sound,
        material,
        ARCSINE,
        percent,
        unit="share",
        limits=(0, 1),
    )


def column_series(counts: LevelCounts) -> Iterator[Series]:
    """The most telling first."""
    column, sizes, filled = counts.column, counts.timeline.sizes, counts.filled
    if (filled < sizes).any():
        phrase = "missing in {} of rows"
        missing = share_series(
            "share missing", phrase, sizes - filled, sizes, counts.sound, counts.timeline
        )
        yield replace(missing, kind="missing", is_telltale=True)
    if not filled.any():
        return
    yield from _top_value(counts)
    tracked = _tracked_levels(counts)
    if isinstance(column.kind, Quantity) and np.count_nonzero(counts.known) > FEW_VALUES:
        dominant = [
            level for level in tracked if counts.known[level] > DOMINANT * counts.known.sum()
        ]
        yield from _level_and_width(counts, column.kind, dominant)
    yield from _new_values(counts)
    for level in tracked:
        name = level_name(column, level) or "one value"
        hits = counts.total(counts.count * (counts.level == level))
        phrase = f"{_escaped(name)} in {{}} of rows"
        series = share_series(
            f"share of {name}", phrase, hits, filled, counts.sound, counts.timeline
        )
        yield replace(series, material=MATERIAL_MIX)
    if np.count_nonzero(counts.known) > MANY_VALUES:
        timely = ("hour of the day", "day of the week")
        yield from (_mean(counts, name) for name in column.derived if name not in timely)


def _top_value(counts: LevelCounts) -> Iterator[Series]:
    top, filled = counts.greatest(counts.count), counts.filled
    series = share_series(
        TOP_VALUE, "one value fills {} of rows", top, filled, counts.sound, counts.timeline
    )
    yield replace(series, direction=1)
    usual = counts.usual(series.values)
    if COMMON_TOP < usual < 1 - MATERIAL_SHARE:
        # On this scale, no other value at all is far from few, however much their share swings.
        errors = 2 * series.errors / np.sqrt(usual * (1 - usual))
        yield replace(series, errors=errors, scale=LOGIT, direction=1, is_marginal=False)


def _tracked_levels(counts: LevelCounts) -> list[int]:
    """The common values of a column that has few, and a dominant one of any."""
    column, shares = counts.column, counts.known / max(counts.known.sum(), 1)
    coarse = column.kind is LABEL or np.count_nonzero(shares) <= FEW_VALUES
    common = np.flatnonzero(shares > (TRACKED_SHARE if coarse else DOMINANT))
    common = common[np.argsort(-shares[common], kind="stable")][:TRACKED_LABELS]
    # A value that comes and goes, such as a campaign, has no share to keep.
    present = [counts.sound[counts.period[counts.level == level]].sum() for level in common]
    return [
        int(level)
        for level, periods in zip(common, present, strict=True)
        if periods > 0.75 * counts.sound.sum()
    ]


def _level_and_width(counts: LevelCounts, kind: Quantity, left_out: list[int]) -> Iterator[Series]:
    """The mean and standard deviation of each period's middle values."""
    by_level = counts.column.level_values()
    by_level[left_out] = np.nan
    values = by_level[counts.level]
    known = np.abs(values) < 1e150  # so that squares stay finite
    weights, values = counts.count * known, np.where(known, values, 0)
    rows = counts.total(weights)
    enough = np.where(rows >= counts.timeline.fewest_rows, rows, np.nan)
    past = counts.sound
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
    # A busy period's values may be more spread, as they are larger; but a fault must not hide so.
    errors = (1.1 * np.clip(np.nan_to_num(widths), usual, 3 * usual) + rounding) / np.sqrt(enough)
    show = partial(kind.format, step=size / 10)
    # A counter or a stamp advances with the rows or the updates, and not quite with the clock.
    steps = np.diff(levels[past & ~np.isnan(levels)])
    step = np.median(steps) if len(steps) and (steps > 0).all() else 0
    apart = "".join(
        f", without {level_name(counts.column, one) or 'one value'}" for one in left_out
    )
    yield Series(
        LEVEL + apart,
        "its typical value is {}",
        levels,
        errors,
        past,
        max(
            MATERIAL_SHIFT * size,
            (MATERIAL_STEPS + min(counts.timeline.horizon, MATERIAL_STEPS)) * step,
        ),
        show=show,
        unit="date" if kind is DATE else "number",
    )
    if usual and kind is not DATE:  # stamps lie close together after any bulk update
        yield Series(
            f"standard deviation of {MIDDLE} / {TRIMMED_SPREAD}{apart}",
            "the spread of its values is {}",
            np.maximum(widths, LEAST_WIDTH * usual),
            1 / np.sqrt(enough),
            past,
            np.log(MATERIAL_WIDENING),
            LOG,
            kind.format,
        )


def _new_values(counts: LevelCounts) -> Iterator[Series]:
    """New as test's are: unseen as long ago as train ends before test."""
    timeline = counts.timeline
    first = counts.first_periods(counts.sound | ~timeline.is_past)
    periods = np.arange(len(timeline.sizes))
    known_until = np.where(
        periods < timeline.past, periods - min(timeline.horizon, timeline.past // 2), periods - 1
    )
    hits = counts.total(counts.count * (first[counts.level] > known_until[counts.period]))
    seen = np.where(known_until >= 0, counts.sound.cumsum()[known_until], 0)
    rows = counts.filled * (seen >= max(BURN_IN * counts.sound.sum(), 1))
    phrase = "{} of rows have a value not seen before"
    series = share_series(NEW_VALUES, phrase, hits, rows, counts.sound, counts.timeline)
    kind: Cause = "labels" if counts.column.kind is LABEL else "distribution"
    series = replace(series, kind=kind, is_marginal=False)
    usual = counts.usual(series.values)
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
    phrase = "{} of rows repeat the period before"
    name = "share of values that the period before had"
    series = share_series(name, phrase, hits, rows, counts.sound, counts.timeline)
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
    rows = np.where(rows >= counts.timeline.fewest_rows, rows, np.nan)
    means = counts.total(weights * values) / rows
    spreads = np.sqrt(np.maximum(counts.total(weights * values**2) / rows - means**2, 0))
    usual = max(counts.usual(spreads), LEAST_SPREADS.get(name, MATERIAL_SHARE))
    kind: Cause = "precision" if name == PRECISION else "distribution"
    name = "number of decimals" if name == PRECISION else name
    phrase, errors = f"its {name} averages {{}}", usual / np.sqrt(rows)
    return Series(f"mean {name}", phrase, means, errors, counts.sound, usual, kind=kind)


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
            series = share_series(
                f"share missing where {name} is not",
                phrase,
                hits,
                timeline.sizes,
                timeline.is_past,
                timeline,
            )
            yield columns[at], replace(series, kind="missing", is_marginal=False, is_telltale=True)


def _escaped(text: str) -> str:
    return text.replace("{", "{{").replace("}", "}}")

"""A load with far fewer or far more rows than usual."""

from collections.abc import Iterator

import numpy as np

from advval_dagster.engine.baseline import Baseline
from advval_dagster.engine.detect.evidence import Signal
from advval_dagster.engine.detect.load.evidence import LoadEvidence
from advval_dagster.engine.history.departures import Departure
from advval_dagster.engine.history.forecast import WINDOW, forecast
from advval_dagster.engine.history.habits import SHORTEST_START, recurs
from advval_dagster.engine.history.series import LOG, Series
from advval_dagster.engine.sample.timeline import Timeline
from advval_dagster.engine.stats.robust import median
from advval_dagster.result.wording import percent

# Of the usual count. Between these, a day may merely be quiet or busy.
FEWEST, MOST = 0.1, 4
NOTABLE_LOSS = 0.1  # of the rows, where a certain part of them is absent
MATERIAL_FACTOR = 1.8  # by which a count must be off, to be worth a warning
TESTS = 3  # so that about one honest period in thirty would warn, were any change to matter


def row_counts(timeline: Timeline, periods: np.ndarray) -> Departure | None:
    """Test's rows beside those of these past periods; None if they are too few."""
    counts = timeline.table_rows.astype(float)
    if len(counts) - timeline.past > 1:
        counts[-1] = np.nan  # the last of several periods takes in whatever remains
    # Rows that arrive by chance vary as a Poisson count does, and a panel's do not.
    errors = 1 / counts if timeline.is_panel else 1 / np.sqrt(counts)
    material = np.log(MATERIAL_FACTOR)
    series = Series("rows", "{} rows", counts, errors, periods, material, LOG, "{:,.0f}".format)
    return next((Departure(one, timeline) for one in forecast([series], timeline, TESTS)), None)


def expected_rows(timeline: Timeline, periods: np.ndarray) -> tuple[float, bool]:
    """For test's first period; and whether its count lies beyond the past's usual swings."""
    if (counts := row_counts(timeline, periods)) is None:
        return median(timeline.table_rows[periods]), True
    found, at = counts.forecast, timeline.past
    return float(found.expected[at]), bool(abs(found.deviations[at]) > 1)


def whole_periods(baseline: Baseline) -> np.ndarray:
    """A mask of the past periods whose load was neither cut short nor swollen. Each is set beside
    the whole ones before it, so that such a fault does not become usual by lasting."""
    assert baseline.timeline is not None
    eligible, rows = baseline.table_periods, baseline.timeline.table_rows
    whole, fewest = np.zeros(len(rows), bool), _fewest(baseline)
    for at in np.flatnonzero(eligible):
        # Beside the last one too, so that a feed may grow or shrink step by step.
        before = [median(rows[whole][-WINDOW:]), rows[whole][-1]] if whole.any() else [rows[at]]
        whole[at] = fewest * min(before) < rows[at] < MOST * max(before)
    is_way_of_feed = recurs(~whole[eligible]) or whole.sum() < SHORTEST_START * eligible.sum()
    return eligible if is_way_of_feed else whole


def unusual_volume(baseline: Baseline, whole: np.ndarray) -> Iterator[LoadEvidence]:
    timeline = baseline.timeline
    assert timeline is not None
    expected, is_unusual = expected_rows(timeline, whole)
    rows, unit, run = timeline.table_rows[timeline.past], timeline.grid.unit, ~whole
    if not is_unusual:
        return
    subject = "it has" if timeline.test_periods == 1 else f"its first {unit} has about"
    counts = (
        f"{subject} {rows:,.0f} row{'s' * int(rows != 1)}, where about {expected:,.0f} are usual"
    )
    if rows >= MOST * max(expected, timeline.table_rows[whole][-1]):
        text = f"Test holds {rows / expected:.0f} times the usual rows of one {unit}: {counts}."
        yield LoadEvidence("oversized", text, run=run)
    elif rows <= FEWEST * expected:
        yield LoadEvidence("short", f"The load was cut short: {counts}.", run=run)
    elif rows <= _fewest(baseline) * expected:
        text = (
            f"The load was cut short: about {percent(1 - rows / expected)} of the usual values of "
            f"{baseline.splits.group and baseline.splits.group.name!r} are absent. "
            f"{counts.capitalize()}."
        )
        yield LoadEvidence("short", text, run=run)
    elif timeline.is_panel and rows * (1 - NOTABLE_LOSS) >= expected:
        text = f"Test holds more entities than usual: {counts}."
        yield LoadEvidence("oversized", text, Signal.SMALL_SHIFT)


def _fewest(baseline: Baseline) -> float:
    """Where every entity has one row in every period, there are no quiet days."""
    return 1 - NOTABLE_LOSS if baseline.timeline and baseline.timeline.is_panel else FEWEST

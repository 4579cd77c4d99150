"""Rows that were loaded twice, and an earlier period that was loaded again."""

from collections.abc import Iterator, Sequence

import numpy as np

from advval_dagster.engine.baseline import Baseline
from advval_dagster.engine.columns.column import Column
from advval_dagster.engine.columns.kinds import DATE
from advval_dagster.engine.detect.load.evidence import LoadEvidence
from advval_dagster.engine.history.forecast import INCIDENT
from advval_dagster.engine.history.habits import SHORTEST_START, recurs, run_up_to_test
from advval_dagster.engine.history.seasons import MAD_TO_SD
from advval_dagster.engine.sample.duplicates import row_patterns
from advval_dagster.engine.sample.marginals import MIN_HIT_ROWS
from advval_dagster.engine.sample.matching import occur_in_train
from advval_dagster.engine.sample.periods import trusted
from advval_dagster.engine.sample.splits import Splits
from advval_dagster.engine.sample.timeline import Timeline
from advval_dagster.engine.stats.robust import median
from advval_dagster.engine.stats.significance import excess_p_value
from advval_dagster.result.wording import percent

NOTABLE_COPIES = 0.1  # more copies for each row than usual: a twentieth of a load, twice
FALSE_COPIES = 0.01  # lenient, since a small sample of a large period shows few of its pairs
STALE, FRESH = 0.9, 0.6  # of a period's rows come again in a stale load, and at most in a usual one


def doubled_rows(baseline: Baseline, whole: np.ndarray, broken: set[str]) -> Iterator[LoadEvidence]:
    timeline = baseline.timeline
    assert timeline is not None
    splits = baseline.splits
    named = [*splits.identifiers, *filter(None, [splits.group, splits.time, splits.target])]
    patterns = _patterns(baseline, [*splits.sample.columns, *named], broken)
    is_test = timeline.sample.is_test
    counts = np.bincount(patterns[is_test])
    if counts.max() == 1:
        return
    keys, sizes = np.unique(patterns * len(whole) + timeline.period, return_counts=True)
    pairs = np.bincount(keys % len(whole), sizes * (sizes - 1) / 2)
    # A sample holds both rows of a pair far more rarely than one, which this makes up for.
    sampled, rows = timeline.sizes, timeline.table_rows
    exposure = sampled * np.maximum(sampled - 1, 1) / np.maximum(rows - 1, 1) / 2
    copies, now = pairs / exposure, ~timeline.is_past
    run = run_up_to_test(copies, whole, timeline.past)
    earlier = whole & ~run
    usual = pairs[earlier].sum() / exposure[earlier].sum()
    usual = min(usual, median(copies[earlier]) or usual)
    # Rows that are alike by chance have more such company in a larger load.
    usual *= max(1, rows[now].mean() / median(rows[earlier]))
    seen = pairs[now].sum() / exposure[now].sum()
    noise = MAD_TO_SD * median(np.abs(copies[earlier] - median(copies[earlier])))
    is_all_twice = np.count_nonzero(counts) >= MIN_HIT_ROWS and not (counts % 2).any()
    if seen - usual < max(NOTABLE_COPIES, INCIDENT * noise) and not (is_all_twice and seen > usual):
        return
    own_share = exposure[now].sum() / exposure[now | earlier].sum()
    is_chance = excess_p_value(pairs[now].sum(), pairs[earlier].sum(), own_share) > FALSE_COPIES
    if is_chance or recurs(copies[whole] >= (seen + usual) / 2):
        return
    text = (
        f"Rows were loaded twice: {percent(np.mean(counts[patterns[is_test]] > 1))} of test's "
        f"sampled rows are exact copies of one another. On average a row has {seen:.2f} copies in "
        f"the same {timeline.grid.unit}, against {usual:.2f} in the past."
    )
    yield LoadEvidence("doubled", text, run=run)


def stale_rows(baseline: Baseline, whole: np.ndarray, broken: set[str]) -> Iterator[LoadEvidence]:
    """An earlier period's rows under test's date."""
    timeline, splits = baseline.timeline, baseline.splits
    assert timeline is not None
    # Dates may have been stamped anew along with the time column.
    columns = [column for column in splits.sample.columns if column.kind is not DATE]
    if not columns or timeline.sizes[timeline.past :].sum() < MIN_HIT_ROWS:
        return
    patterns = _patterns(baseline, [*columns, *filter(None, [splits.group])], broken)
    period, rates = timeline.period, timeline.sizes / timeline.table_rows
    in_test = np.bincount(patterns, timeline.sample.is_test) > 0
    again = np.bincount(period, in_test[patterns]) / timeline.sizes / rates[-1] * timeline.is_past
    if again.max() < STALE or (
        again.max() - median(again[whole]) < 1 - FRESH and again[0] >= STALE
    ):
        return
    repeated = _repeated_next(patterns, timeline) / rates
    repeated[timeline.past :] = again.max()
    run = run_up_to_test(repeated, whole, timeline.past)
    if median(repeated[whole & ~run]) > FRESH or recurs(repeated[whole] >= STALE):
        return
    source = int(np.argmax(again >= STALE))
    text = (
        f"The load is stale: about {percent(min(again[source], 1))} of the rows of the "
        f"{timeline.grid.unit} of {timeline.period_names[source][:10]} have come again, under a "
        "later date."
    )
    yield LoadEvidence("stale", text, run=run)


def stale_period(splits: Splits) -> Iterator[LoadEvidence]:
    """An earlier period under its own date: test is a short stretch of train."""
    assert splits.time is not None
    times, is_test = splits.time.values(), splits.sample.is_test
    past, present = trusted(times[~is_test]), trusted(times[is_test])
    if not len(present) or splits.timeline or np.ptp(present) >= SHORTEST_START * np.ptp(past):
        return
    columns = [*splits.sample.columns, splits.time]
    share = occur_in_train(splits, columns, row_patterns(columns), np.flatnonzero(is_test)).mean()
    if share >= STALE:
        text = (
            f"The load is stale: {percent(share)} of test's rows are in train already, under the "
            f"same {splits.time.name!r}."
        )
        yield LoadEvidence("stale", text)


def _patterns(baseline: Baseline, columns: Sequence[Column], broken: set[str]) -> np.ndarray:
    """A column that lost its values would make copies of rows that are none."""
    intact = [column for column in columns if column.name not in broken] or columns
    return row_patterns([baseline.columns[column.name] for column in intact])


def _repeated_next(patterns: np.ndarray, timeline: Timeline) -> np.ndarray:
    """For each period, the share of the sampled rows of the one before that its sample holds."""
    keys = patterns * (len(timeline.sizes) + 1) + timeline.period
    shares = np.bincount(timeline.period, np.isin(keys + 1, keys)) / timeline.sizes
    return np.append(np.nan, shares[:-1])

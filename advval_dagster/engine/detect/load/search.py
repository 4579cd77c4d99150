"""Run the detectors of a load."""

from itertools import chain, islice

from advval_dagster.engine.baseline import Baseline
from advval_dagster.engine.detect.load.absent import absent_parts
from advval_dagster.engine.detect.load.evidence import LoadEvidence
from advval_dagster.engine.detect.load.repeats import doubled_rows, stale_period, stale_rows
from advval_dagster.engine.detect.load.times import lost_times
from advval_dagster.engine.detect.load.volume import unusual_volume, whole_periods


def load_evidence(baseline: Baseline, broken: set[str], altered: set[str]) -> list[LoadEvidence]:
    """`broken` columns hold foreign values, and so say nothing about the load. `altered` ones
    have another defect, which may be the cause of what the load shows, or its effect."""
    splits = baseline.splits
    if splits.time is None:
        return []
    found = [*lost_times(splits), *stale_period(splits)]
    if baseline.timeline is None or not baseline.table_periods.any():
        return found
    whole = whole_periods(baseline)
    # Copies and absent parts change the count too, so the count alone is said last.
    by_size = chain(
        doubled_rows(baseline, whole, broken | altered),
        absent_parts(baseline, whole, broken, altered),
        unusual_volume(baseline, whole),
    )
    return [*found, *stale_rows(baseline, whole, broken), *islice(by_size, 1)]

"""A column that lies outside its own history, or that no longer follows the other columns."""

from collections.abc import Iterator

import numpy as np

from advval_dagster.engine.baseline import Baseline
from advval_dagster.engine.columns.kinds import LABEL
from advval_dagster.engine.detect.evidence import Evidence, Signal
from advval_dagster.engine.history.departures import Departure
from advval_dagster.engine.history.forecast import Severity
from advval_dagster.engine.history.relations import Ranks
from advval_dagster.engine.sample.segments import locate

STALE = 0.98  # of entities, or of values, are as they were
MAX_BROKEN_RELATIONS = 5


def departures(baseline: Baseline, broken: set[str]) -> Iterator[Evidence]:
    """`broken` columns have a defect, and so take no part in any relation."""
    found = {name: one.departure for name, one in baseline.histories.items() if one.departure}
    far = {name for name, one in found.items() if one.severity is Severity.FAR}
    for name, departure in (found | _lost_relations(baseline, broken | far)).items():
        yield evidence_of(baseline, name, departure)


def evidence_of(baseline: Baseline, name: str, departure: Departure) -> Evidence:
    timeline, series = departure.timeline, departure.forecast.series
    signal = Signal.SMALL_SHIFT
    if departure.severity is Severity.FAR:
        is_stale = series.kind == "frozen" and series.values[departure.first] >= STALE
        signal = Signal.ALTERED_COLUMN if is_stale else Signal.LARGE_SHIFT
    rows = np.flatnonzero(timeline.sample.is_test)
    # In a long test, the stretch of time that is hit.
    segment = locate([timeline.time], rows, departure.periods[timeline.period[rows]])
    return Evidence(
        signal,
        baseline.like_for_like(name, departure.periods),
        segment=segment,
        departure=departure,
    )


def _lost_relations(baseline: Baseline, left_out: set[str]) -> dict[str, Departure]:
    """The AUC sees a broken join only in the columns that it is given, which do not move.

    A shuffled column spoils the others' predictions too, so the one that kept least of its
    relation is blamed, and the rest are judged again without it.
    """
    histories, timeline = baseline.histories, baseline.timeline
    judged = (baseline.columns[one.name] for one in baseline.splits.sample.columns)
    quantities = [one for one in judged if one.kind is not LABEL and one.name in histories]
    if timeline is None or not any(histories[column.name].moves for column in quantities):
        return {}
    ranks = Ranks({column: histories[column.name].current for column in quantities}, timeline)
    found: dict[str, Departure] = {}
    series = ranks.continuity()
    for _ in range(MAX_BROKEN_RELATIONS):
        intact = [one for one in quantities if one.name not in left_out and one.name not in found]
        own = [*ranks.relations(intact).items(), *(p for p in series.items() if p[0] in intact)]
        owner = {one: column.name for column, one in own}
        fallen = {
            one: owner[one.forecast.series] for one in baseline.judge(list(owner)) if one.severity
        }
        if not any(histories[name].moves for name in fallen.values()):
            break
        lost = min(fallen, key=_part_kept)
        found[fallen[lost]] = lost
    return found


def _part_kept(departure: Departure) -> float:
    forecast, at = departure.forecast, departure.first
    return float(forecast.series.values[at] / forecast.expected[at])

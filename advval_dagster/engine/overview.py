"""A line for every compared column, whether or not anything is wrong with it."""

import numpy as np

from advval_dagster.engine.checks.check import Comparison
from advval_dagster.engine.findings import worst_by_column
from advval_dagster.engine.history.column_history import ColumnHistory
from advval_dagster.engine.history.departures import Departure
from advval_dagster.engine.history.forecast import Forecast
from advval_dagster.engine.history.series import LEVEL, TOP_VALUE
from advval_dagster.result import ComparedColumn, Culprit, Mark, Statistic, Verdict

RECENT_PERIODS = 28  # four weeks of days show a weekly rhythm, and still fit a chart
BY_SEVERITY = np.array([Mark.USUAL, Mark.OUTSIDE, Mark.FAR_OUTSIDE])


def compared_columns(comparison: Comparison) -> tuple[ComparedColumn, ...]:
    """The culprits in their order, then the other columns, the worst first."""
    baseline = comparison.baseline
    culprits: dict[str, Culprit] = {one.column: one for one in comparison.facts["culprits"]}
    verdicts: dict[str, Verdict | None] = {name: one.verdict for name, one in culprits.items()}
    for finding in worst_by_column(comparison.findings):
        verdicts.setdefault(finding.name, finding.ruling.verdict)
    # A broken load drags columns along, so they were not judged.
    is_broken = any(fault.verdict == "fail" for fault in comparison.facts["load_faults"])
    verdicts |= {
        name: None if is_broken else "pass" for name in baseline.sides if name not in verdicts
    }
    return tuple(
        ComparedColumn(
            column=name,
            verdict=verdict,
            statistic=_statistic(baseline.histories[name]),
            recent=_marks(baseline.histories[name]),
        )
        if name in baseline.histories
        else ComparedColumn(column=name, verdict=verdict)
        for name, verdict in verdicts.items()
    )


def _statistic(history: ColumnHistory) -> Statistic | None:
    """The one that left its band, or else the plainest, so that days can be compared."""
    departure = history.departure
    if departure is None and history.forecasts:
        departure = Departure(min(history.forecasts, key=_obscurity), history.timeline)
    return departure.statistic() if departure else None


def _obscurity(forecast: Forecast) -> tuple[bool, bool]:
    name = forecast.series.name
    return not name.startswith(LEVEL), name != TOP_VALUE


def _marks(history: ColumnHistory) -> str:
    is_past = history.timeline.is_past
    marks = np.full(len(is_past), Mark.UNKNOWN)
    if history.forecasts:
        severity = np.max([one.severity for one in history.forecasts], axis=0)
        is_known = ~np.isnan([one.series.values + one.scaled for one in history.forecasts])
        marks = np.where(is_known.any(axis=0), BY_SEVERITY[severity], marks)
    marks[is_past & ~history.sound] = Mark.DEFECT
    marks[is_past & ~history.eligible] = Mark.UNKNOWN
    return "".join(marks[-RECENT_PERIODS:].tolist())

"""Read a count and a sample of each period."""

import time
from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd
import pyarrow as pa

from advval_dagster.api.replay import calendar
from advval_dagster.api.replay.calendar import Calendar
from advval_dagster.api.replay.held import HeldPeriods, Unheld
from advval_dagster.engine.columns.calendar import clock
from advval_dagster.engine.columns.column import Column
from advval_dagster.engine.columns.reading import read_column
from advval_dagster.engine.sample.periods import trusted
from advval_dagster.engine.sample.selection import near_names
from advval_dagster.engine.sample.timeline import period_request
from advval_dagster.errors import InputError
from advval_dagster.result.wording import quoted
from advval_dagster.settings import Settings
from advval_dagster.tables.limits import MAX_SAMPLE_CELLS
from advval_dagster.tables.opening import open_table
from advval_dagster.tables.sampled import SampledTable
from advval_dagster.tables.sampling import sample_table
from advval_dagster.tables.table import take_rows

WHOLE_CELLS = 20_000_000  # up to so many, every row is held, so that the verdicts are the gate's
LEAST_HELD = 1000  # rows of a period: the history needs more than a small `max_rows` would give


def read_periods(table: object, settings: Settings, wanted: int) -> HeldPeriods:
    """The latest `wanted` periods that have rows and are over."""
    source = sample_table(table, "the table", settings)
    column = time_column(source, str(settings.time_column))
    by_level, is_dates = clock(column)
    times = trusted(by_level[column.codes])
    zone = getattr(source.columns[column.name].dtype, "tz", None)
    if is_dates:
        cut = calendar.of_dates(times, source.rows, zone, settings, wanted)
    else:
        cut = calendar.of_numbers(times, settings, wanted)
    request = partial(period_request, column, seed=settings.seed)

    counts = source.sample_periods(request(cut.edges, np.zeros(len(cut.edges) - 1)), [column.name])
    filled = np.flatnonzero(counts.table_rows)
    is_unfinished = _is_going_on(cut, filled[-1])
    kept = filled[: -1 if is_unfinished and len(filled) > 1 else None][-wanted:]
    span = slice(kept[0], kept[-1] + 1)
    held = counts.table_rows[span]
    if held.sum() * len(source.columns) > WHOLE_CELLS:
        held = np.minimum(held, max(settings.max_rows, LEAST_HELD))
    _refuse_too_many_cells(int(held.sum()), len(source.columns))
    rates = held / np.maximum(counts.table_rows[span], 1)
    drawing = request(cut.edges[span.start : span.stop + 1], rates)
    drawn = source.sample_periods(drawing, list(source.columns))

    order = np.argsort(drawn.period, kind="stable")
    places = np.split(order, np.bincount(drawn.period, minlength=len(rates)).cumsum())
    unheld = None
    if (rates[held > 0] < 1).any():
        first_rows = np.array([own[0] if len(own) else -1 for own in places])
        found = source.extremes(list(source.columns), drawing)
        extremes = {
            name: replace(one, period=first_rows[one.period]) for name, one in found.items()
        }
        bounds = np.column_stack([drawing.edges[:-1], drawing.edges[1:]])[kept - span.start]
        unheld = Unheld(source, column, bounds, extremes)
    return HeldPeriods(
        source=replace(source, table=open_table(pd.DataFrame(), source.side), known_extremes={}),
        period=cut.period,
        starts=[cut.starts[at] for at in kept],
        ends=[cut.starts[at + 1] for at in kept],
        table_rows=drawn.table_rows[kept - span.start],
        places=[places[at - span.start] for at in kept],
        # Copied into one piece, since taking from text in several chunks copies all of it.
        columns={name: take_rows(own, np.arange(len(own))) for name, own in drawn.columns.items()},
        times=drawing.read_times(drawn.columns[column.name]),
        empty=[cut.starts[at] for at in np.setdiff1d(np.arange(span.start, span.stop), kept)],
        unfinished=cut.starts[filled[-1]] if is_unfinished else None,
        untimed_share=1 - len(times) / len(column.codes),
        timezone=zone and pa.lib.tzinfo_to_string(zone),
        unheld=unheld,
    )


def time_column(source: SampledTable, name: str) -> Column:
    if name not in source.columns:
        similar = near_names([name], set(source.names))
        fix = f"Did you mean {quoted(similar)}?" if similar else "Name its column of dates."
        raise InputError(f"time_column names {name!r}, which the table does not have. {fix}")
    if not source.rows:
        raise InputError("The table has no rows. Pass one that holds the past periods.")
    column = read_column(name, source.columns[name])
    if np.isfinite(column.values()).mean() < 0.5:
        raise InputError(
            f"time_column {name!r} holds no clear date or number in most of the table's rows. "
            "Fill it, or convert it with pd.to_datetime(..., format=...)."
        )
    return column


def _is_going_on(cut: Calendar, at: int) -> bool:
    """A scheduled gate waits until a period is over. Before that, its load looks cut short."""
    return cut.period is not None and bool(cut.edges[at] <= time.time() < cut.edges[at + 1])


def _refuse_too_many_cells(rows: int, width: int) -> None:
    if rows * width > MAX_SAMPLE_CELLS:
        raise InputError(
            f"The replay would hold {rows:,} rows of {width:,} columns, over the limit of "
            f"{MAX_SAMPLE_CELLS:,} cells. Replay fewer periods, lower max_rows=, or name the "
            "columns that matter in features=."
        )

"""The edges of periods, as values that a database can compare with its time column."""

import re
from datetime import UTC, datetime, timedelta

import numpy as np
import pandas as pd

from advval_dagster.errors import InputError
from advval_dagster.tables.periods import Periods
from advval_dagster.tables.warehouses.storage import Storage

EPOCH = datetime(1970, 1, 1)
DAY = timedelta(days=1).total_seconds()
# Texts in one of these forms sort as their times do. Each has its layout and its step.
ISO_FORMS = {
    re.compile(r"\d{4}-\d\d-\d\d"): ("%Y-%m-%d", DAY),
    re.compile(r"\d{4}-\d\d-\d\d \d\d:\d\d:\d\d(\.\d+)?(Z|\+00:00)?"): ("%Y-%m-%d %H:%M:%S", 1),
    re.compile(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(\.\d+)?(Z|\+00:00)?"): ("%Y-%m-%dT%H:%M:%S", 1),
}
COMPACT_DATE = re.compile(r"[12]\d{7}")  # which is read as a number


def time_bounds(periods: Periods, storage: Storage, examples: pd.Series, side: str) -> list[object]:
    """For each edge, the first value of the column's own type that is not before it."""
    if storage is Storage.NUMBER:
        return periods.edges.tolist()
    if storage is Storage.DATE:
        return [moment.date() for moment in _moments(periods.edges, DAY)]
    if storage.is_temporal:
        zone = UTC if storage is Storage.INSTANT else None
        return [moment.replace(tzinfo=zone) for moment in _moments(periods.edges, 1e-6)]
    if storage is Storage.TEXT and _all_match(examples, COMPACT_DATE):
        return [f"{edge:.0f}" for edge in np.ceil(periods.edges)]
    for form, (layout, step) in ISO_FORMS.items():
        if storage is Storage.TEXT and _all_match(examples, form):
            return [moment.strftime(layout) for moment in _moments(periods.edges, step)]
    raise InputError(
        f"time_column {periods.column!r} in {side} is not stored as a date, a number or text in "
        "one ISO form, so its database cannot sort it by time. Cast it to a date or a timestamp, "
        "in a view or in the query."
    )


def _moments(edges: np.ndarray, step: float) -> list[datetime]:
    return [EPOCH + timedelta(seconds=seconds) for seconds in np.ceil(edges / step) * step]


def _all_match(texts: pd.Series, form: re.Pattern[str]) -> bool:
    return all(isinstance(text, str) and form.fullmatch(text) for text in texts.dropna().unique())

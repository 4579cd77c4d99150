"""Made-up daily feeds."""

import numpy as np
import pandas as pd

from advval_dagster import validate

MONDAY = pd.Timestamp("2026-03-02")


def sales(rows, rng, **columns):
    size = rng.normal(size=rows)
    return pd.DataFrame(
        {
            "age": rng.normal(40, 9, rows).round(1),
            "price": np.exp(3 + 0.4 * size + rng.normal(0, 0.2, rows)).round(2),
            "weight": np.exp(1 + 0.5 * size + rng.normal(0, 0.2, rows)).round(2),
            "items": 1 + rng.poisson(1.2, rows),
            "shop": rng.choice(["North", "South", "East"], rows),
            **columns,
        }
    )


def feed(days=31, rows=400, seed=0, every="D", **columns):
    """Each of `columns` makes a period's values from its number, its size and a generator."""
    rng = np.random.default_rng(seed)
    periods = [
        sales(rows, rng, day=day, **{name: make(at, rows, rng) for name, make in columns.items()})
        for at, day in enumerate(pd.date_range(MONDAY, periods=days, freq=every))
    ]
    return pd.concat(periods, ignore_index=True)


def on_days(frame, first, last=None):
    """A mask of the rows from one day to another, counted from 0; -1 is the last."""
    days = frame["day"].dt.normalize().unique()
    return frame["day"].dt.normalize().between(days[first], days[-1 if last is None else last])


def spoiled(frame, column, change, rows):
    changed = change(frame[column])
    return frame.assign(
        **{column: frame[column].astype(object).mask(rows, changed).infer_objects()}
    )


def split(frame):
    is_last = on_days(frame, -1)
    return frame[~is_last], frame[is_last]


def tonight(train, test=None, **settings):
    """Judges the last day of a feed, or else `test`."""
    splits = split(train) if test is None else (train, test)
    return validate(*splits, time_column="day", **settings)

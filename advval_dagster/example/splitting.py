"""Split a table, and break its test split the way real pipelines do."""

from pathlib import Path
from typing import Literal

import numpy as np
import pandas as pd

from advval_dagster.errors import InputError
from advval_dagster.result.wording import quoted

FLIGHTS = Path(__file__).parent / "data" / "flights.parquet"
TEST_SHARE = 0.25

Method = Literal["random", "time", "group"]
Fault = Literal["none", "unit", "reference-date", "two-leaks", "shift"]


def split(
    table: pd.DataFrame, method: Method, column: str | None, seed: int = 0
) -> tuple[pd.DataFrame, pd.DataFrame]:
    rng = np.random.default_rng(seed)
    if method == "random":
        is_test = rng.permutation(len(table)) < TEST_SHARE * len(table)
    elif column not in table:
        raise InputError(
            f"A {method} split needs a column: one of {quoted(list(table))}, not {column!r}."
        )
    elif method == "time":
        times = table[column]
        if times.dtype.kind not in "iufM":
            raise InputError(
                f"{column!r} holds no clear dates or numbers to split on. Write its "
                "dates as YYYY-MM-DD."
            )
        is_test = (times > times.quantile(1 - TEST_SHARE)).fillna(False).to_numpy(bool)
    else:
        codes, entities = pd.factorize(table[column], use_na_sentinel=False)
        is_test = rng.permutation(len(entities))[codes] < TEST_SHARE * len(entities)
    return table[~is_test].reset_index(drop=True), table[is_test].reset_index(drop=True)


def plant(test: pd.DataFrame, fault: Fault) -> pd.DataFrame:
    if fault in ("unit", "two-leaks"):  # minutes became seconds
        column = _measure(test, "air_time", 0)
        test = test.assign(**{column: test[column] * 60})
    if fault in ("reference-date", "two-leaks"):  # days were counted up to the day of the export
        column = _measure(test, "days_since_last_flight", -1)
        test = test.assign(**{column: test[column] + max(212, round(3 * test[column].std()))})
    if fault == "shift":  # no bug: long flights really became more common
        chance = test[_measure(test, "distance", 0)].rank(pct=True).fillna(0.5) ** 1.5
        test = test[np.random.default_rng(0).random(len(test)) < chance]
    return test


def _measure(table: pd.DataFrame, preferred: str, place: int) -> str:
    """The flights' column for a fault or, in a user's own table, one that will do."""
    if preferred in table:
        return preferred
    numbers = table.select_dtypes("number")
    usable = [
        name
        for name, values in numbers.items()
        if values.nunique() > 20 and not (values.is_unique and (values % 1 == 0).all())
    ]
    if not usable:
        raise InputError(
            "The table has no numeric column to plant a fault in. Run it with no fault."
        )
    return usable[place]

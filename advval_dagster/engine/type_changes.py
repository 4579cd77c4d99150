"""Columns whose type differs between the sides: their values may agree and a model still break."""

from collections.abc import Iterator

import pandas as pd

from advval_dagster.engine.reading import KIND_OF_DTYPE, unwrapped
from advval_dagster.engine.sample import Draw
from advval_dagster.result import TypeChange

KIND_OF_OBJECTS = {
    **dict.fromkeys(["integer", "floating", "mixed-integer-float", "decimal"], "number"),
    **dict.fromkeys(["date", "datetime", "datetime64"], "date"),
    **dict.fromkeys(["timedelta", "timedelta64"], "duration"),
    "string": "text",
}


def type_changes(draw: Draw) -> Iterator[TypeChange]:
    for name in draw.columns:
        sides = draw.train[name], draw.test[name]
        if sides[0].dtype == sides[1].dtype != "object":
            continue
        train, test = map(type_family, sides)
        if train and test and train != test:
            yield TypeChange(column=name, train_type=train, test_type=test)


def type_family(series: pd.Series) -> str | None:
    """What a model would take the column for; None if it is empty."""
    series = unwrapped(series)
    if series.isna().all():
        return None
    if series.dtype.kind == "b":
        return "flag"
    return KIND_OF_DTYPE.get(series.dtype.kind) or KIND_OF_OBJECTS.get(
        pd.api.types.infer_dtype(series), "mixed"
    )

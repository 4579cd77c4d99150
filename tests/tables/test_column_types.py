"""A column of any type is read or refused by name, and never looked at if it is left out."""

import datetime as dt
from decimal import Decimal

import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.compute as pc
import pytest

from advval_dagster import InputError, Settings, validate
from advval_dagster.tables.sampling import sample_splits

ROWS = 120
COUNTS = [row % 7 for row in range(ROWS)]
WORDS = [f"w{count}" for count in COUNTS]
TIMES = [dt.time(count, 30) for count in COUNTS]
LISTS = [[word, "z"] for word in WORDS]
PRICES = [Decimal(f"{count}.35") for count in COUNTS]
DAYS = [dt.datetime(2024, 1, 1 + count) for count in COUNTS]
SETTINGS = Settings(max_rows=60)

ARROW = {
    "run ends": (pc.run_end_encode(pa.array(WORDS)), WORDS),
    "dictionary": (pa.array(WORDS).dictionary_encode(), WORDS),
    "dictionary of numbers": (pa.array(COUNTS).dictionary_encode(), COUNTS),
    "view": (pa.array(WORDS, pa.string_view()), WORDS),
    "list of views": (pa.array(LISTS, pa.list_(pa.string_view())), LISTS),
    "nanosecond time": (
        pc.add(pa.array(TIMES, pa.time64("ns")).cast(pa.int64()), 1).cast(pa.time64("ns")),
        TIMES,
    ),
    "decimal": (pa.array(PRICES), list(map(float, PRICES))),
    "date": (pa.array(DAYS).cast(pa.date32()), DAYS),
    "half float": (pa.array(np.array(COUNTS, np.float16)), COUNTS),
    "binary": (pa.array(WORDS).cast(pa.binary()), [word.encode() for word in WORDS]),
}
POLARS = {
    "list": (pl.Series(LISTS), LISTS),
    "list of categories": (pl.Series(LISTS, dtype=pl.List(pl.Categorical)), LISTS),
    "array": (pl.Series(LISTS, dtype=pl.Array(pl.String, 2)), LISTS),
    "int128": (pl.Series(COUNTS, dtype=pl.Int128), COUNTS),
    "long int128": (
        pl.Series([2**126 + count for count in COUNTS], dtype=pl.Int128),
        [2**126 + count for count in COUNTS],
    ),
    "time": (pl.Series(TIMES), TIMES),
    "decimal": (pl.Series(PRICES), list(map(float, PRICES))),
}


def assert_read(source, values):
    table, _ = sample_splits(source, source, SETTINGS)
    assert table.columns["x"].tolist() == [values[row] for row in table.positions]
    (scanned,) = table.map(lambda batch: batch.column("x", None).tolist(), ["x"])
    assert scanned == values
    assert validate(source, source, SETTINGS).rows.train == ROWS


def numbers():
    return np.random.default_rng(0).normal(size=ROWS)


@pytest.mark.parametrize("form", ["arrow", "pandas", "feather"])
@pytest.mark.parametrize("kind", ARROW)
def test_arrows_types(kind, form, tmp_path):
    cells, values = ARROW[kind]
    source = table = pa.table({"n": numbers(), "x": cells})
    if form == "pandas":
        source = pd.DataFrame({"n": numbers(), "x": pd.arrays.ArrowExtensionArray(cells)})
    elif form == "feather":
        with pa.ipc.new_file(source := str(tmp_path / "a.feather"), table.schema) as writer:
            writer.write_table(table)
    assert_read(source, values)


@pytest.mark.parametrize("form", ["eager", "lazy"])
@pytest.mark.parametrize("kind", POLARS)
def test_polars_types(kind, form):
    cells, values = POLARS[kind]
    frame = pl.DataFrame({"n": numbers(), "x": cells})
    assert_read(frame.lazy() if form == "lazy" else frame, values)


def test_duckdbs_types():
    rows = duckdb.sql(
        "select i / 7 as n, (i % 7)::hugeint as x, interval (i % 7) day as span, uuid() as key, "
        "map([i % 2], ['a']) as pairs, union_value(count := i % 3) as either, "
        f"(i % 2)::bit as bits from range({ROWS}) as rows(i)"
    )
    assert_read(rows, COUNTS)


def with_unreadable_column():
    yield pl.DataFrame({"n": numbers(), "x": pl.Series([object()] * ROWS)})
    yield pl.DataFrame({"n": numbers(), "x": pl.Series([[1]] * ROWS, dtype=pl.List(pl.Int128))})
    beyond_python = pa.array([[2**31 - 1]] * ROWS, pa.list_(pa.date32()))
    yield pa.table({"n": numbers(), "x": beyond_python})
    yield pd.DataFrame({"n": numbers(), "x": pd.arrays.ArrowExtensionArray(beyond_python)})


@pytest.mark.parametrize("source", list(with_unreadable_column()))
def test_an_unreadable_column_is_refused_by_name_unless_left_out(source):
    with pytest.raises(InputError, match=r"'x' in train has values of type .* ignore="):
        validate(source, source)
    for options in ({"ignore": ["x"]}, {"features": ["n"]}):
        assert [one.column for one in validate(source, source, **options).set_aside] == ["x"]


def test_a_table_with_every_column_left_out_still_has_its_rows():
    frame = pl.DataFrame({"n": numbers()})
    assert sample_splits(frame, frame, Settings(ignore=["n"]))[0].rows == ROWS

"""Rare values give the same count, and the same flags, in every form of a table."""

import dask.dataframe as dd
import numpy as np
import pandas as pd
import polars as pl
import pytest
from helpers import customers, rarely_broken

from advval_dagster import flag_rows, validate
from advval_dagster.tables import extremes, streams
from advval_dagster.tables.extremes import MAX_TEXTS, Extremes

OPTIONS = {"max_rows": 500, "target": "churned"}
FORMS = {
    "parquet": lambda rows, path: rows.to_parquet(f"{path}.parquet") or f"{path}.parquet",
    "csv": lambda rows, path: rows.to_csv(f"{path}.csv", index=False) or f"{path}.csv",
    "decimal commas": lambda rows, path: (
        rows.to_csv(f"{path}.csv", index=False, sep=";", decimal=",", date_format="%d.%m.%Y")
        or f"{path}.csv"
    ),
    "polars": lambda rows, _: pl.from_pandas(rows),
    "dask": lambda rows, _: dd.from_pandas(rows, npartitions=7),
}


@pytest.mark.parametrize("form", FORMS)
def test_the_count_and_the_flags_are_those_of_pandas(form, tmp_path, monkeypatch):
    monkeypatch.setattr(streams, "MAX_BATCH_ROWS", 4000)
    train, (test, faults) = customers(30_000, 1), rarely_broken(customers(30_000, 2))
    sides = [FORMS[form](*side) for side in ((train, tmp_path / "a"), (test, tmp_path / "b"))]
    result = validate(*sides, **OPTIONS)
    counts = {one.column: int(one.explanation.split()[0]) for one in result.culprits}
    assert counts == faults.value_counts().to_dict()
    flags = flag_rows(*sides, **OPTIONS)
    assert hasattr(flags, "compute") == (form == "dask")
    flags = flags.compute() if form == "dask" else flags
    assert flags.fillna("").tolist() == faults.fillna("").tolist()


def test_a_sound_file_is_read_once(tmp_path, monkeypatch):
    passes, chunks = [], streams.StreamedTable.chunks
    monkeypatch.setattr(
        streams.StreamedTable, "chunks", lambda *own: passes.append(own[0].side) or chunks(*own)
    )
    customers(30_000, 2).to_csv(tmp_path / "test.csv", index=False)
    assert validate(customers(30_000, 1), tmp_path / "test.csv", **OPTIONS).verdict == "pass"
    assert passes == ["test"]


def test_of_endless_texts_only_the_placeholders_are_kept():
    found = Extremes.of(pd.Series([*(f"id {at}" for at in range(MAX_TEXTS + 1)), "N/A"]))
    assert (found.cells.tolist(), found.lacks_texts) == (["N/A"], True)


def test_each_period_has_its_own_ends():
    numbers = pd.Series([5, 0, np.nan, 2, -1, 9, 3, 7, 4.0])
    found = Extremes.of(numbers, np.array([0, 0, 0, 0, 2, 2, 2, 2, 0]))
    assert sorted(zip(found.period, found.cells, strict=True)) == [
        *((0, 0), (0, 2), (0, 5)),
        *((2, -1), (2, 3), (2, 9)),
    ]


def test_the_ends_of_very_many_times_are_found_in_any_spelling(tmp_path, monkeypatch, rng):
    monkeypatch.setattr(extremes, "MAX_TEXTS", 1000)
    for side in ("train", "test"):
        times = pd.Series(pd.Timestamp("2026") + pd.to_timedelta(rng.integers(0, 10**7, 9000), "s"))
        times[::1500] = pd.Timestamp("1970") if side == "test" else times[1]
        rows = customers(9000, len(side)).assign(joined=times)
        rows.to_csv(tmp_path / f"{side}.csv", index=False, date_format="%d/%m/%Y %H:%M:%S")
    (culprit,) = validate(tmp_path / "train.csv", tmp_path / "test.csv", **OPTIONS).culprits
    assert (culprit.column, culprit.explanation[:6]) == ("joined", "6 rows")

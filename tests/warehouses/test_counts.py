"""A warehouse counts and flags the rows that a scan does, with aggregates."""

import ibis
import pandas as pd
import pytest
from helpers import customers, rarely_broken

from advval_dagster import flag_rows, validate
from advval_dagster.cli.main import main

OPTIONS = {"max_rows": 500, "target": "churned"}


@pytest.fixture(scope="module")
def splits():
    return customers(8000, 1), *rarely_broken(customers(8000, 2))


@pytest.mark.parametrize("store", ["duckdb", "sqlite", "postgres", "mysql", "spark"], indirect=True)
def test_rare_values_are_counted_in_the_database(store, splits, sent):
    train, test, faults = splits
    result = validate(store(train, "train"), store(test, "test"), **OPTIONS)
    counts = {one.column: int(one.explanation.split()[0]) for one in result.culprits}
    assert counts == faults.value_counts().to_dict()
    assert sum(sent) < 3000


@pytest.mark.parametrize("store", ["duckdb", "postgres", "mysql"], indirect=True)
def test_the_shell_writes_a_databases_flagged_rows(store, splits, tmp_path):
    train, test, faults = splits
    out = tmp_path / "rows.parquet"
    words = store(train, "train"), store(test, "test"), "--out", str(out), "--max-rows", "500"
    assert main(["rows", *words]) == 0
    found = pd.read_parquet(out).sort_values("spend")
    expected = test.assign(fault=faults).dropna().sort_values("spend")
    assert sorted(zip(found["spend"], found["advval_column"], strict=True)) == sorted(
        zip(expected["spend"], expected["fault"], strict=True)
    )


def with_flags(table, flags):
    if isinstance(table, ibis.Table):
        return table.mutate(flag=flags).to_pandas()
    return table.withColumn("flag", flags).toPandas()


@pytest.fixture(params=["ibis", "spark"])
def lazily(request, tmp_path):
    def lazy(frame):
        frame.to_parquet(path := tmp_path / f"{len(frame)}.parquet", coerce_timestamps="us")
        if request.param == "ibis":
            return ibis.duckdb.connect().read_parquet(path)
        return request.getfixturevalue("spark").read.parquet(str(path))

    return lazy


def test_flags_are_an_expression_on_the_users_own_table(lazily, splits):
    train, test, faults = splits
    table = lazily(test.rename(columns={"age": "a.ge"}).assign(row=range(len(test))))
    flags = flag_rows(train.rename(columns={"age": "a.ge"}), table, ignore="row", **OPTIONS)
    found = with_flags(table, flags).sort_values("row")["flag"]
    assert found.fillna("").tolist() == faults.replace("age", "a.ge").fillna("").tolist()


def test_a_sound_table_has_no_flag_and_a_doubled_one_its_copies(lazily):
    rows = customers(6300, 1).assign(day=pd.date_range("2026-01-01", periods=21).repeat(300))
    past, today = rows[:-300], rows[-300:]
    for test, copies in ((today, 0), (pd.concat([today, today]), 300)):
        table = lazily(test)
        flags = with_flags(table, flag_rows(past, table, time_column="day"))["flag"]
        assert flags.dropna().tolist() == ["(copy)"] * copies


def test_nan_hides_no_far_value_and_is_none_itself(splits):
    train, test, _ = splits
    backend = ibis.duckdb.connect()
    backend.con.register("given", test)
    with_nan = "if(visits = 30, 'NaN'::DOUBLE, income) AS income"
    backend.con.execute(f"CREATE TABLE test AS SELECT * REPLACE ({with_nan}) FROM given")
    table = backend.table("test")
    flags = with_flags(table, flag_rows(train, table, **OPTIONS))
    assert (flags["flag"] == "income").equals(flags["income"] == 4e7)

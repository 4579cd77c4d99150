import sys

import deltalake
import numpy as np
import pandas as pd
import polars as pl
import pytest
from helpers import customers, in_cents, named

from advval_dagster import InputError, Settings, validate
from advval_dagster.tables.sampling import sample_splits

WRITERS = {
    "parquet": lambda frame, path: frame.to_parquet(path),
    "csv": lambda frame, path: frame.to_csv(path, index=False),
    "csv.gz": lambda frame, path: frame.to_csv(path, index=False),
    "json": lambda frame, path: frame.to_json(
        path, orient="records", lines=True, date_format="iso"
    ),
}


def write(frame, path, ending="parquet"):
    path.parent.mkdir(parents=True, exist_ok=True)
    WRITERS[ending](frame, path)


def coded(rows, seed):
    zones = np.random.default_rng(seed).choice(["01", "02"], rows)
    return customers(rows, seed).assign(zone=zones).sort_values(["zone", "active"])


@pytest.mark.parametrize("ending", WRITERS)
def test_hive_partitions_give_the_frames_result(tmp_path, ending):
    train, test = coded(600, 1), in_cents(coded(600, 2))
    for (zone, active), part in test.groupby(["zone", "active"]):
        folder = tmp_path / "split=test" / f"zone={zone}" / f"active={str(active).lower()}"
        write(part.drop(columns=["zone", "active"]), folder / f"part-0.{ending}", ending)
        (folder / "_SUCCESS").touch()
        (folder / f".part-0.{ending}.crc").write_text("crc")
        if ending == "csv":
            (folder / "part-1.csv").touch()
    assert validate(train, tmp_path / "split=test") == validate(train, test)


def test_folders_above_the_table_are_no_columns(tmp_path, train, test):
    write(test, path := tmp_path / "split=test" / "rows.parquet")
    assert validate(train, path) == validate(train, test)


def test_partitions_that_polars_also_stores_in_the_files(tmp_path, train, test):
    pl.from_pandas(test).write_parquet(tmp_path / "test", partition_by=["plan", "active"])
    result = validate(train, tmp_path / "test")
    assert (result.verdict, result.rows.test, result.type_changes) == ("pass", len(test), ())


def test_parts_may_differ_in_type(tmp_path, train):
    parts = [
        customers(300, 2).assign(plan=np.nan),
        customers(300, 3).astype({"plan": "category", "age": float}),
        customers(300, 4).drop(columns="spend"),
    ]
    for number, part in enumerate(parts):
        write(part, tmp_path / f"{number}.parquet")
    _, table = sample_splits(train, tmp_path, Settings())
    whole = pd.concat(parts)
    for name in ("age", "plan", "spend"):
        assert table.columns[name].dropna().tolist() == whole[name].dropna().tolist()
    write(customers(300, 5).astype({"age": str}), tmp_path / "3.parquet")
    with pytest.raises(InputError, match=r"'age' in test is double in some parts and .*string"):
        validate(train, tmp_path)
    assert validate(train, tmp_path, ignore=["age"]).rows.test == 1200


def test_a_linked_partition_is_read(tmp_path, train, test):
    write(test[:400], tmp_path / "test" / "a" / "0.parquet")
    write(test[400:], tmp_path / "elsewhere" / "0.parquet")
    (tmp_path / "test" / "b").symlink_to(tmp_path / "elsewhere")
    assert validate(train, tmp_path / "test").rows.test == len(test)


def test_parts_in_several_formats_are_refused(tmp_path, train, test):
    write(test, tmp_path / "a.parquet")
    write(test, tmp_path / "b.csv", "csv")
    with pytest.raises(InputError, match=r"several formats, such as a.parquet and b.csv"):
        validate(train, tmp_path)


def test_a_delta_table_is_read_as_its_last_version(tmp_path, train, test, monkeypatch):
    for version in (train, in_cents(test)):
        deltalake.write_deltalake(tmp_path / "t", version, mode="overwrite", partition_by=["plan"])
    result = validate(train, tmp_path / "t")
    assert (named(result), result.rows.test) == (["income"], len(test))
    with pytest.raises(InputError, match="is part of a Delta table"):
        validate(train, tmp_path / "t" / "plan=Pro")
    with pytest.raises(InputError, match="holds a Delta table"):
        validate(train, tmp_path)
    monkeypatch.setitem(sys.modules, "deltalake", None)
    with pytest.raises(InputError, match=r"is a Delta table.*advval-dagster\[delta\]"):
        validate(train, tmp_path / "t")


@pytest.mark.parametrize("given", ["", "data/plan=Pro"])
@pytest.mark.parametrize(
    ("log", "kind"),
    [("metadata/v1.metadata.json", "Iceberg"), (".hoodie/hoodie.properties", "Hudi")],
)
def test_other_table_formats_are_refused_by_name(tmp_path, train, test, log, kind, given):
    write(test, tmp_path / "data" / "plan=Pro" / "0.parquet")
    (tmp_path / log).parent.mkdir()
    (tmp_path / log).write_text("{}")
    with pytest.raises(InputError, match=f"{kind} table"):
        validate(train, tmp_path / given)

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from helpers import customers, named

from advval_dagster import InputError, reweight, validate
from advval_dagster.tables.reservoir import Reservoir

duckdb = pytest.importorskip("duckdb")
pl = pytest.importorskip("polars")
dd = pytest.importorskip("dask.dataframe")

FRAMES = {
    "polars": pl.from_pandas,
    "lazy polars": lambda frame: (
        pl.from_pandas(frame).with_columns(pl.col("plan").cast(pl.Categorical)).lazy()
    ),
    "arrow": pa.Table.from_pandas,
    "duckdb": lambda frame: duckdb.from_arrow(pa.Table.from_pandas(frame)),
    "dask": lambda frame: dd.from_pandas(frame, npartitions=7),
}


def shifted():
    train, test = customers(140_000, 1), customers(6000, 2)
    return train, pd.concat(
        [test[test["age"] + test.index % 60 > 75], train.tail(90)], ignore_index=True
    )


@pytest.mark.parametrize("convert", FRAMES.values(), ids=FRAMES)
def test_other_frames_give_pandas_result_and_weights(convert):
    train, test = shifted()
    expected = reweight(train, test, max_rows=2000)
    assert (named(expected.result), expected.result.shared_rows.excessive) == (["age"], True)
    fit = reweight(convert(train), convert(test), max_rows=2000)
    assert fit.result == expected.result
    np.testing.assert_allclose(np.asarray(fit.weights), expected.weights)


def test_dask_works_on_a_cluster_and_leaves_the_weights_there(tmp_path):
    from distributed import Client

    train, test = shifted()
    train, test = train.assign(is_new=train.index % 5 == 0), test.assign(is_new=test.index % 2 == 0)
    dd.from_pandas(train, npartitions=12).to_parquet(tmp_path / "train", write_index=False)
    with Client(n_workers=2, threads_per_worker=1, dashboard_address=None, host="127.0.0.1"):
        fit = reweight(dd.read_parquet(tmp_path / "train"), test, max_rows=2000)
        assert isinstance(fit.weights, dd.Series)
        weights = fit.weights.compute()
    expected = reweight(train, test, max_rows=2000)
    assert fit.result == expected.result
    np.testing.assert_allclose(weights, expected.weights)


@pytest.mark.parametrize("convert", FRAMES.values(), ids=FRAMES)
def test_an_empty_frame_is_refused(convert, train):
    with pytest.raises(InputError, match="test has 0 rows"):
        validate(train, convert(train.head(0)))


def test_what_is_no_table_is_refused():
    with pytest.raises(InputError, match=r"(?s)train is of type list.*test is of type NoneType"):
        validate([[0, 0]] * 99, None)


def test_every_row_is_equally_likely_to_be_drawn():
    drawn = np.concatenate([Reservoir(50, [seed]).held_after(1000) for seed in range(400)])
    assert np.abs(np.bincount(drawn // 50) - 1000).max() < 110
    assert len(set(Reservoir(50, [0]).held_after(10**9))) == 50


@pytest.mark.parametrize("form", ["dask", "polars", "csv"])
def test_time_and_group_work_on_any_table(form, tmp_path):
    rows = customers(150_000, 1).assign(store=lambda frame: frame.index % 900)
    train, test = rows[rows["joined"] < "2023-12-31"], rows[rows["joined"] == "2023-12-31"]
    settings = {"time_column": "joined", "group": "store", "max_rows": 3000}
    expected = reweight(train, test, **settings)
    assert (expected.verdict, len(expected.result.periods.past_aucs)) == ("pass", 3)
    train.to_csv(tmp_path / "train.csv", index=False)
    fit = reweight(
        FRAMES[form](train) if form in FRAMES else tmp_path / "train.csv", test, **settings
    )
    assert fit.result == expected.result
    np.testing.assert_allclose(np.asarray(fit.weights), expected.weights)

"""Each warehouse answers as a scan of the same rows does, and sends few of them."""

import numpy as np
import pandas as pd
import pytest
import sqlalchemy as sa
from helpers import AWKWARD_NAMES, customers, named

from advval_dagster import InputError, Settings, reweight, validate
from advval_dagster.engine.sample.duplicates import row_patterns
from advval_dagster.engine.sample.matching import occur_in_train
from advval_dagster.engine.sample.splits import read_splits
from advval_dagster.tables.periods import PeriodRequest
from advval_dagster.tables.sampling import sample_splits
from advval_dagster.tables.warehouses import warehouse

KINDS = ["duckdb", "sqlite", "postgres", "mysql", "spark"]
everywhere = pytest.mark.parametrize("store", KINDS, indirect=True)
in_duckdb = pytest.mark.parametrize("store", ["duckdb"], indirect=True)
START = pd.Timestamp("2024-03-01")  # the clocks change in that month
QUERY_LIKE = ["it's", 'a"b', "back\\", "100%s", "'); DROP TABLE t; --", "${x}", "é|😀", " pad "]


def sampled(train, test, **settings):
    return sample_splits(train, test, Settings(**settings))[0]


@everywhere
def test_a_sorted_table_with_copies_is_sampled_evenly_and_repeatably(store, sent):
    names = ["Row.No", 'say "when"']
    rows = pd.DataFrame({names[0]: np.minimum(np.arange(20_000), 15_000), names[1]: "x"})
    source = store(rows)
    first, again, other = (sampled(source, rows, max_rows=1000, seed=seed) for seed in (0, 0, 1))
    drawn = first.columns[names[0]]
    assert (first.rows, first.names, sent[0] <= 3, sent[1]) == (20_000, names, True, 1000)
    # The last quarter is one row, 5000 times.
    assert np.bincount(drawn // 5000) == pytest.approx([250] * 4, abs=45)
    assert drawn.tolist() == again.columns[names[0]].tolist()
    assert len(set(drawn) & set(other.columns[names[0]])) < 70


@in_duckdb
def test_the_order_of_storage_changes_nothing(store):
    train, test = customers(5000, 1), customers(900, 2)
    stored = store(train, "one"), store(train.iloc[::-1, ::-1].copy(), "other")
    assert validate(stored[0], test, max_rows=900) == validate(stored[1], test, max_rows=900)


@everywhere
def test_periods_are_counted_and_sampled_in_every_form_of_time(store, rng):
    seconds = np.sort(rng.integers(0, 40 * 24, 6000)) * 3600  # many on an edge
    when = pd.Series(START + pd.to_timedelta(seconds, "s"))
    days = when.dt.floor("D")
    moments = (when - pd.Timestamp(0)).dt.total_seconds()
    forms = {
        "local": when,
        "instant": when.dt.tz_localize("UTC"),
        "text": when.dt.strftime("%Y-%m-%dT%H:%M:%S"),
        "number": moments,
        "date": days.dt.date,
        "day_text": days.dt.strftime("%Y-%m-%d"),
    }
    rows = pd.DataFrame(forms).assign(row=range(6000))
    train = sampled(store(rows), rows, max_rows=100)
    edges = moments[0] + 3600 * (30 + 72 * np.arange(12))
    rates = np.append(np.full(10, 0.2), 1.5)
    for name in forms:
        times = moments // 86_400 * 86_400 if name in ("date", "day_text") else moments
        period = np.searchsorted(edges, times, "right") - 1
        found = train.sample_periods(
            PeriodRequest(name, edges, None, rates, 0, None), [name, "row"]
        )
        assert found.table_rows.tolist() == np.bincount(period + 1)[1:-1].tolist(), name
        assert found.period.tolist() == period[found.columns["row"]].tolist(), name
        shares = np.bincount(found.period) / found.table_rows
        assert shares == pytest.approx(np.minimum(rates, 1), abs=0.08), name


@everywhere
def test_values_of_every_type_are_found_in_all_of_train(store, sent, rng):
    row = np.arange(6000)
    when = pd.Series(START + pd.to_timedelta(row * 600_123_456, "us"))
    rows = pd.DataFrame(
        {
            "whole": row * 3 - 1000,
            "long": rng.integers(-(2**62), 2**62, len(row)),
            "amount": np.where(row % 97, rng.normal(0, 1000, len(row)), np.nan),
            "text": [f"{QUERY_LIKE[at % len(QUERY_LIKE)]}{at}" * (1 + at % 9) for at in row],
            "digits": (row + 10**9).astype(str),
            "date": (START + pd.to_timedelta(row, "D")).date,
            "born": (START - pd.to_timedelta(20_000 + row, "D")).date,  # before 1970
            "local": when,
            "instant": when.dt.tz_localize("UTC"),
        }
    ).iloc[rng.permutation(len(row))]
    test = rows[5800:].astype({"amount": "float32", "digits": int})  # half are in train
    settings = Settings(max_rows=200, keep=tuple(rows))
    splits = read_splits(*sample_splits(store(rows[:5900]), test, settings), settings)
    for name, column in splits.columns.items():
        sent.clear()
        found = occur_in_train(splits, [column], row_patterns([column]), np.arange(200, 400))
        expected = (np.arange(200) < 100) | test[name].isna()
        assert found.tolist() == expected.tolist(), name
        assert sum(sent) < 400, name


@everywhere
def test_shared_rows_of_coarse_columns_are_found_without_sending_the_table(store, sent, rng):
    rows = pd.DataFrame({f"flag{at}": rng.random(12_000) < 0.5 for at in range(10)})
    rows = rows.assign(shop=rng.choice(QUERY_LIKE, 12_000), size=rng.integers(0, 9, 12_000))
    train, test = rows[:11_700], rows[11_400:]
    result = validate(store(train), test, max_rows=600)
    held = set(map(tuple, train.to_numpy()))
    assert result.shared_rows.share == np.mean([tuple(row) in held for row in test.to_numpy()])
    assert result.shared_rows.expected == pytest.approx(
        train.duplicated(keep=False).mean(), abs=0.05
    )
    assert result.shared_rows.excessive
    assert sum(sent) < 3000


@pytest.mark.parametrize("store", ["duckdb", "postgres", "spark"], indirect=True)
def test_shared_embeddings_are_found_without_sending_the_table(store, sent, rng):
    rows = pd.DataFrame({"embedding": rng.normal(size=(5100, 4)).tolist(), "liked": [0, 1] * 2550})
    train = store(rows[:5000], types={"embedding": sa.ARRAY(sa.Double)})
    result = validate(train, rows[4900:], max_rows=200, keep=["embedding"])
    assert (result.shared_rows.share, sum(sent) < 700) == (0.5, True)


@pytest.mark.parametrize("store", ["duckdb", "spark"], indirect=True)
def test_a_structs_fields_give_the_periods_and_narrow_the_search(store, sent, rng):
    days = (START + pd.to_timedelta(np.arange(6000) // 200, "D")).date
    events = [{"day": day, "paid": {"sum": rng.random()}} for day in days]
    train = pd.DataFrame({"event": events[:5800], "json": ['{"a": [1, 2]}', "[3]"] * 2900})
    test = train[-200:].assign(event=[old | {"day": days[-1]} for old in events[:200]])
    result = validate(store(train), test, time_column="event.day", max_rows=200)
    assert (result.periods.train_periods, result.shared_rows.share) == (29, 1)
    assert sent[-1] < 500


@in_duckdb
def test_a_search_that_would_fetch_the_table_is_refused(store, monkeypatch, rng):
    monkeypatch.setattr(warehouse, "MAX_CANDIDATES", 1000)
    rows = pd.DataFrame({"price": rng.random(3000).astype(str)})
    with pytest.raises(InputError, match=r"Over 1,000 rows of train .* Cast numbers"):
        validate(store(rows[200:]), rows[:200], max_rows=200)


@in_duckdb
def test_a_file_that_rewrites_text_hides_no_shared_row(store, tmp_path, rng):
    rows = pd.DataFrame({"code": rng.integers(0, 10**6, 3000), "said": ["true", "FALSE"] * 1500})
    rows[:300].to_csv(tmp_path / "test.csv", index=False)
    result = validate(store(rows), tmp_path / "test.csv", max_rows=300, keep=["code"])
    assert result.shared_rows.share == 1


@in_duckdb
def test_history_comes_from_the_database(store, sent):
    rows = customers(60_000, 1).rename(columns={"age": AWKWARD_NAMES[0]})
    rows = rows.assign(joined=START + pd.to_timedelta(np.arange(60_000) // 1000, "D"))
    train, test = rows[:59_000], rows[59_000:]
    broken = test.assign(income=test["income"] * 100)
    options = {"time_column": "joined", "max_rows": 2000}
    result = validate(store(train), broken, **options)
    assert (named(result), result.periods.train_periods) == (["income"], 59)
    assert sum(sent) < 15_000
    for layout, name in (("%Y%m%d", "compact"), ("%d %b %Y", "spoken")):
        sides = [side.assign(joined=side["joined"].dt.strftime(layout)) for side in (train, test)]
        if name == "compact":
            assert validate(store(sides[0], name), sides[1], **options).periods.train_periods == 59
        else:
            with pytest.raises(InputError, match=r"'joined' in train .* Cast it to a date"):
                validate(store(sides[0], name), sides[1], **options)


@in_duckdb
def test_weights_are_refused_for_rows_that_have_no_order(store, train, test):
    with pytest.raises(InputError, match=r"no order.*Read it into a frame"):
        reweight(store(train, "train"), test)
    assert len(reweight(train, store(test, "test")).weights) == len(train)


def test_spark_judges_a_table_far_over_its_result_size_limit(spark):
    def orders(first, rows, scale):
        return spark.range(first, first + rows, numPartitions=8).selectExpr(
            "date_add(date'2024-01-01', int(id / 50000)) as day",
            f"round(exp(8 + 0.6 * randn({first + 1})), 2) * {scale} as income",
            *(f"randn({first + 100 * at}) as x{at}" for at in range(1, 5)),
        )

    train = orders(0, 2_000_000, 1)  # 88 MB, where results may have 2
    with pytest.raises(Exception, match="maxResultSize"):
        train.toArrow()
    result = validate(train, orders(2_000_000, 50_000, 100), time_column="day", max_rows=5000)
    assert (named(result), result.periods.train_periods) == (["income"], 40)
    assert (
        validate(train, orders(2_000_000, 50_000, 1), ignore=["day"], max_rows=5000).verdict
        == "pass"
    )

"""A sample is uniform whatever copies the table holds, and little else is sorted."""

import ibis
import numpy as np
import pandas as pd
import pytest

from advval_dagster.tables.opening import open_table
from advval_dagster.tables.warehouses.connections import sharing_connections
from advval_dagster.tables.warehouses.ibis_library import IbisLibrary

hashing = pytest.mark.parametrize("store", ["duckdb", "postgres", "mysql"], indirect=True)


def samples(source, size, seeds):
    with sharing_connections():
        table = open_table(source, "train")
        return [pd.DataFrame(table.sample(table.places, size, [seed]).columns) for seed in seeds]


@hashing
def test_copies_are_drawn_as_independent_rows_are(store):
    # A quarter of the table each: single rows, pairs, sets of 50, and one row.
    sizes = (1, 2, 50, 2000)
    parts = [pd.DataFrame({"copies": size, "row": np.arange(2000) // size}) for size in sizes]
    drawn = samples(store(pd.concat(parts)), 800, range(10))
    rows = pd.concat(drawn)
    assert rows["copies"].value_counts().tolist() == pytest.approx([2000] * 4, abs=130)
    # A doubled load shows in its sample: of 1000 pairs, one in a hundred is drawn whole.
    whole = sum(one[one["copies"] == 2].duplicated().sum() for one in drawn)
    assert whole == pytest.approx(100, abs=32)


@pytest.mark.parametrize("store", ["duckdb"], indirect=True)
def test_rows_that_tie_in_the_hashed_columns_have_equal_chances(store):
    rows = pd.DataFrame({f"a{at}": np.arange(6000) // 2 for at in range(16)})
    (drawn,) = samples(store(rows.assign(last=[0, 1] * 3000)), 600, [0])
    assert drawn["last"].mean() == pytest.approx(0.5, abs=0.07)


def nodes(plan):
    yield plan
    for child in plan.get("Plans", ()):
        yield from nodes(child)


@pytest.mark.parametrize("copies", [0, 3000])
def test_postgresql_scans_twice_and_sorts_little_more_than_the_sample(
    postgres, monkeypatch, copies
):
    postgres.run(f"""
        CREATE TABLE planned_{copies} AS SELECT greatest(n, {copies}) AS id, 'a' AS shop
        FROM generate_series(1, 100000) n; ANALYZE planned_{copies}
    """)
    queries, fetch = [], IbisLibrary.fetch
    monkeypatch.setattr(IbisLibrary, "fetch", lambda *own: queries.append(own[1]) or fetch(*own))
    samples(f"{postgres.url}#planned_{copies}", 500, [0])
    with postgres.engine.connect() as connection:
        cursor, steps = connection.connection.cursor(), []
        for query in queries:
            cursor.execute(
                f"EXPLAIN (ANALYZE, FORMAT JSON) {ibis.to_sql(query, dialect='postgres')}"
            )
            steps += nodes(cursor.fetchone()[0][0]["Plan"])
    assert sum(step["Node Type"] == "Seq Scan" for step in steps) == 2
    sorts = [step["Plans"][0] for step in steps if step["Node Type"].endswith("Sort")]
    assert max(one["Actual Rows"] * one["Actual Loops"] for one in sorts) < 5000 + copies

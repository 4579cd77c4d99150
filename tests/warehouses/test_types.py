"""Each column is read as it is stored, or refused by its name."""

import duckdb
import ibis
import pandas as pd
import pyarrow as pa
import pytest

from advval_dagster import InputError, validate
from advval_dagster.api.frames import read_frame
from advval_dagster.errors import ReadError
from advval_dagster.tables.opening import open_table

UUID = "0654e751-702c-463b-9298-e826d8672e07"


def cells(source):
    """Each column's values in the order of `n`, with None for a missing one."""
    table = open_table(source, "train")
    rows = pd.DataFrame(table.sample(table.places, 10, [0]).columns).sort_values("n")
    return rows.astype(object).where(rows.notna(), None).drop(columns="n").to_dict("list")


def test_postgresqls_types_are_read(postgres):
    postgres.run(f"""
        CREATE EXTENSION hstore;
        CREATE TABLE rich (
            n int, ids uuid[], hosts inet[], tags hstore, notes jsonb[], amount numeric(9, 0));
        INSERT INTO rich VALUES
            (1, '{{{UUID}}}', '{{10.0.0.0/8}}', 'size=>big', ARRAY['[1]'::jsonb], 'NaN'),
            (2, NULL, NULL, NULL, NULL, 7)
    """)
    assert cells(f"{postgres.url}#rich") == {
        "ids": [[UUID], None],
        "hosts": [["10.0.0.0/8"], None],
        "tags": ['{"size": "big"}', None],
        "notes": ["[[1]]", None],
        "amount": [None, 7],
    }


def test_mysqls_types_are_read(mysql):
    mysql.run("""
        CREATE TABLE rich (n int, notes json, paid bit(1), mask bit(12), tags set('new', 'big'),
            took time, place point)
    """)
    mysql.run("""
        INSERT INTO rich VALUES (1, '{"a": 1}', 1, 300, 'new,big', '100:00:00', point(1, 2)),
            (2, NULL, 0, NULL, NULL, NULL, NULL)
    """)
    assert cells(f"{mysql.url}#rich") == {
        "notes": ['{"a": 1}', None],
        "paid": [1, 0],
        "mask": [300, None],
        "tags": ["new,big", None],
        "took": ["100:00:00", None],
        "place": ["000000000101000000000000000000F03F0000000000000040", None],
    }


def test_mysqls_instants_are_read_in_utc_whatever_the_sessions_zone(mysql):
    mysql.run("CREATE TABLE instants (n int, seen timestamp)")
    mysql.run("INSERT INTO instants VALUES (1, '2024-01-01 12:00:00+00:00')")
    source = f"{mysql.url}?init_command=SET%20time_zone%3D'-08:00'#instants"
    assert cells(source) == {"seen": [pd.Timestamp("2024-01-01 12:00", tz="UTC")]}


@pytest.mark.parametrize("form", ["stored", "memtable"])
def test_duckdbs_nanoseconds_with_a_zone_are_times(form, rng):
    offsets = pd.to_timedelta(sorted(rng.integers(0, 30 * 86_400 * 10**9, 6000)))
    seen = (pd.Timestamp("2024-01-01", tz="UTC") + offsets).tz_convert("Asia/Tokyo")
    rows = pd.DataFrame({"seen": seen, "amount": rng.random(6000)})
    connection = ibis.duckdb.connect()
    connection.con.from_arrow(pa.table(rows[:5800])).create("past")
    train = connection.table("past") if form == "stored" else ibis.memtable(rows[:5800])
    result = validate(train, rows[5800:], time_column="seen", max_rows=200)
    assert (result.verdict, result.periods.train_periods > 25) == ("pass", True)
    assert validate(train, rows[5700:5900], max_rows=200).shared_rows.share == 0.5


def test_a_column_that_cannot_be_read_is_named_and_may_be_ignored(postgres):
    postgres.run("""
        CREATE TABLE odd AS SELECT n % 7 AS age, ARRAY[[n, 2], [3, 4]] AS grid, n % 5 AS size,
            '24:00'::time AS closes FROM generate_series(1, 300) n
    """)
    source = f"{postgres.url}#odd"
    with pytest.raises(InputError) as caught:
        validate(source, source)
    assert [problem.split()[0] for problem in caught.value.problems] == ["'grid'", "'closes'"]
    assert not isinstance(caught.value, ReadError)
    assert "24:00" not in str(caught.value)
    assert validate(source, source, ignore=["grid", "closes"]).rows.train == 300


def test_a_query_that_fails_as_a_whole_blames_no_column(tmp_path):
    with duckdb.connect(tmp_path / "shop.duckdb") as connection:
        connection.execute("""
            CREATE TABLE spans AS SELECT n, to_months(n::int) AS term FROM range(9) numbers(n);
            CREATE VIEW failing AS SELECT n, n AS m FROM spans WHERE (n || 'x')::int > 0
        """)
    url = f"duckdb://{tmp_path}/shop.duckdb"
    with pytest.raises(InputError, match=r"^'term' in train has values of type interval"):
        read_frame(f"{url}#spans", "train")
    with pytest.raises(ReadError, match="train could not be computed"):
        read_frame(f"{url}#failing", "train")

import pyarrow as pa
from helpers import customers, in_cents, named
from pyiceberg.catalog.sql import SqlCatalog

from advval_dagster import reweight, validate


def test_an_iceberg_table_is_read_through_its_scan(tmp_path, test):
    catalog = SqlCatalog("lake", uri=f"sqlite:///{tmp_path}/lake.db", warehouse=tmp_path.as_uri())
    catalog.create_namespace("ml")
    parts = [customers(1000, 1), in_cents(customers(1000, 3)), customers(1000, 4)]
    parts = [part.astype({"joined": "M8[us]"}).assign(part=at) for at, part in enumerate(parts)]
    table = catalog.create_table("ml.train", pa.table(parts[0]).schema)
    for part in parts:
        table.append(pa.table(part))
    options = {"ignore": ["part"], "max_rows": 800}
    assert named(validate(table.scan("part = 1"), test, **options)) == ["income"]
    assert validate(table.scan(limit=1500), test, **options).rows.train == 1500

    table.delete("part = 1")  # its file stays
    whole = table.scan().to_pandas()
    assert validate(table, test, **options) == validate(whole, test, **options)
    assert reweight(table, test, **options).weights.equals(reweight(whole, test, **options).weights)

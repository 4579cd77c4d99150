"""A PySpark frame, which its own cluster counts, samples and searches."""

from typing import Any

from advval_dagster.tables.table import Table


def open_source(source: Any, side: str) -> Table | None:
    if not (type(source).__module__.startswith("pyspark.sql.") and hasattr(type(source), "toDF")):
        return None
    from advval_dagster.tables.warehouses.spark_library import open_spark

    return open_spark(source, side)

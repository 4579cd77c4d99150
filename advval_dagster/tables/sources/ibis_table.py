"""An Ibis table, which its own database counts, samples and searches."""

from typing import Any

from advval_dagster.tables.table import Table


def open_source(source: Any, side: str) -> Table | None:
    if not (type(source).__module__.startswith("ibis.") and hasattr(type(source), "columns")):
        return None
    from advval_dagster.tables.warehouses.ibis_library import open_bound

    return open_bound(source, side)

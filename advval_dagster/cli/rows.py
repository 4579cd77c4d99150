"""Write test's flagged rows to a file."""

from pathlib import Path
from typing import Any

import pandas as pd

from advval_dagster.api.rows import BROKEN_COLUMN, Flagging
from advval_dagster.errors import InputError
from advval_dagster.report.files import written_whole
from advval_dagster.settings import Settings
from advval_dagster.tables.warehouses.connections import sharing_connections

WRITERS = {".csv": pd.DataFrame.to_csv, ".parquet": pd.DataFrame.to_parquet}


@sharing_connections()
def write_flagged_rows(train: str, test: str, settings: Settings, path: Path) -> dict[str, Any]:
    """Gives how many rows test has, and how many each column has flagged."""
    if (write := WRITERS.get(path.suffix.lower())) is None:
        raise InputError(f"--out cannot write {path.name}. End the name in {' or '.join(WRITERS)}.")
    found = Flagging.of(train, test, settings)
    rows = found.flagged_rows()
    with written_whole(path) as draft:
        write(rows, draft, index=False)
    by_column = {name: int(count) for name, count in rows[BROKEN_COLUMN].value_counts().items()}
    return {"rows": found.test.rows, "flagged": len(rows), "by_column": by_column}


def described(counts: dict[str, Any]) -> str:
    lines = [f"  {name!r}: {rows:,}" for name, rows in counts["by_column"].items()]
    return "\n".join(
        [f"{counts['flagged']:,} of test's {counts['rows']:,} rows are flagged.", *lines]
    )

"""Write a baseline, or test's flagged rows. Each gives its counts, and the same in words."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import pandas as pd

from advval_dagster.api.baselines import baseline
from advval_dagster.api.rows import BROKEN_COLUMN, Flagging
from advval_dagster.errors import InputError
from advval_dagster.report.files import written_whole
from advval_dagster.settings import Settings
from advval_dagster.tables.arrow_types import storable
from advval_dagster.tables.baselines import WEIGHT
from advval_dagster.tables.warehouses.connections import sharing_connections

WRITERS = {".csv": pd.DataFrame.to_csv, ".parquet": pd.DataFrame.to_parquet}
Summary = tuple[dict[str, Any], str]


@sharing_connections()
def write_flagged_rows(train: str, test: str, settings: Settings, path: Path) -> Summary:
    write = _writer(path)
    found = Flagging.of(train, test, settings)
    rows = found.flagged_rows()
    write(rows)
    by_column = {name: int(count) for name, count in rows[BROKEN_COLUMN].value_counts().items()}
    lines = [f"Flagged {len(rows):,} of test's {found.test.rows:,} rows."]
    lines += [f"  {name!r}: {count:,}" for name, count in by_column.items()]
    counts = {"rows": found.test.rows, "flagged": len(rows), "by_column": by_column}
    return counts, "\n".join(lines)


def write_baseline(train: str, settings: Settings, path: Path) -> Summary:
    write = _writer(path)
    write(frame := baseline(train, settings))
    rows = round(frame[WEIGHT].sum())
    text = (
        f"The baseline holds {len(frame):,} sampled rows, which stand for {rows:,}. They are real "
        "rows, so guard the file as you guard train."
    )
    return {"rows": rows, "sampled": len(frame)}, text


def _writer(path: Path) -> Callable[[pd.DataFrame], None]:
    """Asked for first, so that a bad name is refused before any table is read."""
    if (save := WRITERS.get(path.suffix.lower())) is None:
        raise InputError(f"--out cannot write {path.name}. End the name in {' or '.join(WRITERS)}.")

    def write(frame: pd.DataFrame) -> None:
        with written_whole(path) as draft:
            save(storable(frame), draft, index=False)

    return write

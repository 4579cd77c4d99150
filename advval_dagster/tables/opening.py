"""Whatever a user hands over, as a table."""

from importlib import import_module

from advval_dagster.errors import InputError, ReadError
from advval_dagster.settings import Settings
from advval_dagster.tables.baselines import VERSION, open_baseline
from advval_dagster.tables.headers import match_headers
from advval_dagster.tables.limits import MAX_COLUMNS, MAX_NAME_LENGTH
from advval_dagster.tables.table import Table

# Modules of `sources` whose `open_source(source, side)` gives a table, or None for another kind.
# They are imported in turn, so that a pandas frame loads none of the others' libraries.
SOURCES = (
    *("pandas_frame", "arrays", "database_url", "path", "dask_frame"),
    *("ibis_table", "spark_frame", "iceberg_table", "arrow_frame"),
)


def open_splits(train: object, test: object, settings: Settings) -> tuple[Table, Table]:
    tables, errors = [], []
    for source, side in ((train, "train"), (test, "test")):
        try:
            tables.append(open_table(source, side))
        except InputError as error:
            errors.append(error)
    if errors:
        kind = ReadError if all(isinstance(error, ReadError) for error in errors) else InputError
        raise kind(*(problem for error in errors for problem in error.problems))
    return match_headers(tables[0], tables[1], [name for _, name in settings.named_columns()])


def open_table(source: object, side: str) -> Table:
    table = source if isinstance(source, Table) else _open(source, side)
    if len(table.names) > MAX_COLUMNS:
        raise InputError(
            f"{side} has {len(table.names):,} columns, over the limit of "
            f"{MAX_COLUMNS:,}. Select fewer."
        )
    if max(map(len, table.names), default=0) > MAX_NAME_LENGTH:
        raise InputError(
            f"{side} has a column name over the limit of {MAX_NAME_LENGTH:,} characters. "
            "Check its header."
        )
    return open_baseline(table) if VERSION in table.names else table


def _open(source: object, side: str) -> Table:
    for name in SOURCES:
        module = import_module(f"{__package__}.sources.{name}")
        if (table := module.open_source(source, side)) is not None:
            return table
    raise InputError(
        f"{side} is of type {type(source).__name__}. Pass a frame (pandas, Polars, Arrow, DuckDB, "
        "Dask, Ibis or PySpark), a NumPy array, a sparse matrix, a pyiceberg table, a file's "
        "path or URL, or a database's URL#table."
    )

"""A table in a database, as `URL#table`. No message quotes any part: a password may hold a #."""

import csv
import os
import re
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from typing import Any
from urllib.parse import unquote

from advval_dagster.errors import InputError, ReadError
from advval_dagster.tables.failures import asking_database, replacing_errors
from advval_dagster.tables.table import Table
from advval_dagster.tables.warehouses.connections import shared_connection
from advval_dagster.tables.warehouses.logins import read_login

# Ibis' names. SQLAlchemy's URLs add a driver, which Ibis chooses itself.
DATABASE_URL = re.compile(
    r"(?P<scheme>athena|bigquery|clickhouse|databricks|druid|duckdb|exasol|impala|materialize|mssql"
    r"|mysql|oracle|postgres|postgresql|risingwave|singlestoredb|snowflake|sqlite|trino)"
    r"(\+\w+)?://(?P<rest>.*)",
    re.DOTALL,
)
# The URL itself then stays out of whatever stores or shows the argument.
VARIABLE = re.compile(r"\$\{(?P<name>\w+)\}")
IN_A_FILE = ("duckdb", "sqlite")
MOTHERDUCK = ("md:", "motherduck:")
MAX_NAME_PARTS = 3  # catalog, schema and table


def is_database(source: str) -> bool:
    return bool(DATABASE_URL.fullmatch(source) or VARIABLE.fullmatch(source.partition("#")[0]))


def open_source(source: object, side: str) -> Table | None:
    if not (isinstance(source, str) and is_database(source)):
        return None
    url, has_table, name = source.rpartition("#")
    if not has_table:
        raise InputError(f"{side}'s URL names no table. End it in #table or #schema.table.")
    return open_database(url, name, side)


def open_database(
    url: str, name: str, side: str, narrow: Callable[[Any], Any] = lambda table: table
) -> Table:
    """`narrow` makes the split of the Ibis table."""
    if variable := VARIABLE.fullmatch(url):
        if variable["name"] not in os.environ:
            raise InputError(f"{side}'s URL is to be in {variable['name']}. Set that variable.")
        url = os.environ[variable["name"]]
    if (parsed := DATABASE_URL.fullmatch(url)) is None:
        raise InputError(
            f"{side}'s URL is not one of Ibis'. Write it like postgresql://user@host/database."
        )
    if find_spec("ibis") is None:
        raise InputError(f"{side} is in a database. To read it, install advval-dagster[sql].")
    from advval_dagster.tables.warehouses.ibis_library import open_ibis

    *namespace, table_name = _name_parts(name, side)
    scheme, rest = parsed["scheme"].replace("postgresql", "postgres"), parsed["rest"]
    # DuckDB refuses a second connection to a file if its options differ.
    database = scheme, _file_of(scheme, rest) or rest
    connect = partial(shared_connection, database, partial(_connected, scheme, rest, side))
    with asking_database(side), connect() as backend:
        table = backend.table(table_name, database=tuple(namespace) or None).unbind()
    return open_ibis(narrow(table), backend, connect, side)


def _name_parts(name: str, side: str) -> list[str]:
    """Quotes are needed only around a name with a dot."""
    parts = [] if "\n" in name or "\r" in name else next(csv.reader([name], delimiter="."))
    if not (0 < len(parts) <= MAX_NAME_PARTS and all(parts)):
        raise InputError(
            f"{side}'s table has no clear name. Write table, schema.table or "
            'catalog.schema.table, with "double quotes" around a part that has a dot.'
        )
    return parts


def _file_of(scheme: str, rest: str) -> Path | None:
    path = rest.partition("?")[0]
    if scheme not in IN_A_FILE or path.startswith(MOTHERDUCK):
        return None
    # Airflow percent-encodes a path, and may end it in a slash.
    return Path(os.path.abspath(path if os.path.isfile(path) else unquote(path)))


@contextmanager
def _connected(scheme: str, rest: str, side: str) -> Iterator[Any]:
    with replacing_errors(partial(_cannot_connect, scheme, side)):
        file = _file_of(scheme, rest)
        if file and not file.is_file():  # connecting would create it
            raise ReadError(
                f"{side}'s database file was not found. Check its path: {scheme}://name is in the "
                f"working folder, and {scheme}:///name in the root."
            )
        backend = _backend(scheme, rest, file)
    try:
        yield backend
    finally:
        with suppress(Exception):  # a connection that has dropped changes no answer
            backend.disconnect()


def _backend(scheme: str, rest: str, file: Path | None) -> Any:
    """Connected in UTC, and with nothing created."""
    import ibis

    url, options = read_login(scheme, rest)
    if file:
        return getattr(ibis, scheme).connect(file, **options)
    if scheme == "databricks":
        from advval_dagster.tables.warehouses.databricks import ReadingBackend

        return ReadingBackend().connect(**options)
    if scheme != "mysql":
        return ibis.connect(url, **options)
    # Ibis asks for UTC by its name, which a server knows only if its zones were loaded.
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Unable to set session timezone")
        backend = ibis.connect(url, **options)
    backend.raw_sql("SET time_zone = '+00:00'").close()
    return backend


def _cannot_connect(scheme: str, side: str, error: Exception) -> InputError:
    if isinstance(error, ImportError):
        return InputError(f"{side}'s database needs a driver. Install ibis-framework[{scheme}].")
    if isinstance(error, ValueError | TypeError):
        return InputError(
            f"{side}'s URL cannot be read. Check its form and that its driver knows each of its "
            "options, and percent-encode any of #/?@ in its password."
        )
    fix = (
        "Check that no other connection locks it; readers can share a DuckDB file with "
        "?read_only=true."
        if scheme in IN_A_FILE
        else "Check that it is up, and the URL's host, database, user, password and options."
    )
    return ReadError(f"{side}'s database could not be reached: {type(error).__name__}. {fix}")

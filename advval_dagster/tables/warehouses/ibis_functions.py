"""What databases spell differently, and Ibis cannot spell for all of them."""

import hashlib
import operator
from collections.abc import Callable, Sequence
from functools import reduce
from inspect import Parameter, Signature
from typing import Any

import ibis
import ibis.expr.datatypes as dt
import ibis.expr.operations as ops

from advval_dagster.tables.warehouses.expressions import ABSENT, Digest, md5

LIKE_MYSQL = ("mysql", "singlestoredb")
CASE_BLIND = (*LIKE_MYSQL, "mssql")  # by default, to these "Pro" is "pro"
# To these, NaN equals itself and is greater than infinity.
WITH_NAN = ("databricks", "duckdb", "postgres", "pyspark", "snowflake")
WITHOUT_EPOCH = (*LIKE_MYSQL, "oracle")  # MySQL's UNIX_TIMESTAMP gives 0 before 1970
DAYS_BEFORE_1970 = 719_469  # from the last day of February in the year 0
# These hash several columns as they are stored, which costs far less than spelling them out.
ROW_HASHES = {
    "databricks": "xxhash64",
    "duckdb": "hash",
    "pyspark": "xxhash64",
    "snowflake": "hash",
}
# These are sent a long list as one text. Ibis takes a second to write 15,000 separate values.
SPLITTING = ("duckdb", "postgres")
MAX_LIST_ITEMS = {"oracle": 1000}  # the others take all that one query holds


def call(name: str, *arguments: Any, returns: Any = dt.string, schema: str | None = None) -> Any:
    """A function that is built into the database."""
    values = [one if isinstance(one, ibis.Expr) else ibis.literal(one) for one in arguments]
    signature = tuple(value.type() for value in values), returns

    def declared() -> None:
        """Ibis takes the name and the parameters from a function that it never runs."""

    parameters = [Parameter(f"x{at}", Parameter.POSITIONAL_OR_KEYWORD) for at in range(len(values))]
    declared.__name__, vars(declared)["__signature__"] = name, Signature(parameters)
    return ibis.udf.scalar.builtin(declared, database=schema, signature=signature)(*values)


def cast(column: Any, kind: dt.DataType) -> Any:
    """`Value.cast` does nothing where Ibis believes that the column has that type."""
    return ops.Cast(column, kind).to_expr()


def as_text(column: Any) -> Any:
    return cast(column, dt.string)


def joined(texts: Sequence[Any], separator: str) -> Any:
    rest = [part for text in texts[1:] for part in (separator, text)]
    return texts[0].concat(*rest) if rest else texts[0]


def beginning(database: str, text: Any, length: int) -> Any:
    if database == "clickhouse":  # its substring counts bytes
        return call("leftUTF8", text, length)
    return text.substr(0, length)


def is_among(database: str, value: Any, listed: Sequence[object]) -> Any:
    size = MAX_LIST_ITEMS.get(database, len(listed))
    lists = (listed[start : start + size] for start in range(0, len(listed), size))
    return reduce(operator.or_, map(value.isin, lists))


def can_hash(backend: Any) -> bool:
    return backend.name in LIKE_MYSQL or bool(backend.has_operation(ops.Hash))


def row_hash(database: str, columns: Sequence[Any]) -> Any:
    """A whole number of 32 bits or more, of either sign."""
    if database in ROW_HASHES:
        return call(ROW_HASHES[database], *columns, returns=dt.int64)
    if database == "postgres":
        return call("hash_record_extended", call("row", *columns), 0, returns=dt.int64)
    text = joined([as_text(column).fill_null(ABSENT) for column in columns], ",")
    return call("crc32", text, returns=dt.int64) if database in LIKE_MYSQL else text.hash()


def modulo(database: str, dividend: Any, divisor: Any) -> Any:
    if database == "bigquery":  # Ibis 12 fails at its % on sqlglot's compiled build
        return call("mod", dividend, divisor, returns=dt.int64, schema="SAFE")
    return dividend % divisor


def epoch_seconds(database: str, time: Any) -> Any:
    """Of a date or a timestamp, before 1970 too."""
    if database in WITHOUT_EPOCH:
        return _seconds_by_calendar(time)
    if database == "clickhouse":  # its plain timestamps have 32 bits and no sign
        precise = cast(time, dt.Timestamp("UTC", scale=3))
        return call("toUnixTimestamp64Milli", precise, returns=dt.int64) / 1000
    return time.cast(dt.Timestamp("UTC")).epoch_seconds()


def _seconds_by_calendar(time: Any) -> Any:
    """Years start in March here, so that a leap day is a year's last."""
    months = cast(time.year(), dt.int64) * 12 + time.month() - 3
    years = months // 12
    leap_days = years // 4 - years // 100 + years // 400
    day_of_year = (153 * (months - 12 * years) + 2) // 5 + time.day()
    seconds = (365 * years + leap_days + day_of_year - DAYS_BEFORE_1970) * 86_400
    if time.type().is_date():
        return seconds
    return seconds + time.hour() * 3600 + time.minute() * 60 + time.second()


@ibis.udf.scalar.python
def _md5_in_sqlite(text: str) -> str:
    """SQLite has no hash, and runs in this process."""
    return md5(text)


def _sha256(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()


def _calls(*steps: str | tuple[str, object]) -> Callable[[Any], Any]:
    """Functions that are applied in turn. Each is a name, or a name and its second argument."""

    def apply(value: Any) -> Any:
        for step in steps:
            value = call(step, value) if isinstance(step, str) else call(step[0], value, step[1])
        return value

    return apply


_MD5 = Digest(_calls("md5"), md5)
_SHA256 = _calls(("sha2", 256))
_TRINO = Digest(_calls("to_utf8", "md5", "to_hex", "lower"), md5)
DIGESTS = {
    **dict.fromkeys(("databricks", "duckdb", "materialize", "pyspark", "risingwave"), _MD5),
    **dict.fromkeys(LIKE_MYSQL, Digest(_SHA256, _sha256)),  # MySQL 9.6 has no MD5
    "athena": _TRINO,
    "bigquery": Digest(_calls("md5", "to_hex"), md5),
    "clickhouse": Digest(_calls("MD5", "hex", "lower"), md5),
    "exasol": Digest(_calls("hash_md5"), md5),
    "impala": Digest(_SHA256, _sha256, is_utf8=False),
    "mssql": Digest(lambda text: text.hexdigest("md5"), md5, is_utf8=False),
    "oracle": Digest(_calls(("standard_hash", "MD5"), "rawtohex", "lower"), md5, is_utf8=False),
    "postgres": Digest(_calls(("convert_to", "UTF8"), "md5"), md5),
    "snowflake": _MD5,
    "sqlite": Digest(_md5_in_sqlite, md5),
    "trino": _TRINO,
}

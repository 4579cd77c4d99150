"""The few operations in which Ibis and Spark differ. Operators are the same in both."""

import hashlib
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Protocol

import pyarrow as pa

from advval_dagster.tables.warehouses.lots import Census
from advval_dagster.tables.warehouses.storage import Storage

LOT, PERIOD, COUNT, PICK = "lot", "period", "copies", "pick"  # the columns that queries add
# Hashes in one query. They take 195 KB, where ClickHouse refuses a query over 262,144 bytes.
MAX_LISTED = 15_000
ABSENT = "~"  # spells a missing value, since to Oracle the empty text is one


@dataclass(frozen=True)
class Digest:
    """A hash of text that the database and the client both have, in lower-case hexadecimal.

    Attributes:
        is_utf8: The database cuts text between characters, and hashes it as UTF-8. Otherwise
            the two agree only on ASCII.
    """

    in_database: Callable[[Any], Any]
    in_client: Callable[[str], str]
    is_utf8: bool = True


def md5(text: str) -> str:
    return hashlib.md5(text.encode(), usedforsecurity=False).hexdigest()


@dataclass(frozen=True)
class Pool:
    """The rows that a sample is drawn from.

    Attributes:
        sortable: The frame's columns that every database can hash and sort.
        by: `PERIOD`, if the frame has that column.
    """

    frame: Any
    sortable: Sequence[str]
    by: Sequence[str] = ()


class QueryLibrary(Protocol):
    """Frames and expressions are the library's own. A frame has `filter`, `select` and `limit`."""

    @property
    def digest(self) -> Digest | None: ...

    @property
    def telling_digest(self) -> Digest | None:
        """The digest, if the database takes texts for equal that differ in case or padding."""

    @property
    def max_listed(self) -> int: ...

    def fetch(self, frame: Any) -> pa.Table: ...

    def census(self, pool: Pool) -> Census: ...

    def with_lots(
        self, pool: Pool, census: Census, seed: Sequence[int], bound: Callable[[Any], Any]
    ) -> Any:
        """The pool's frame with the column `LOT`. Equal rows get lots of their own.

        It may lack rows whose lots are not under the expression that `bound` gives for a frame.
        """

    def with_column(self, frame: Any, name: str, value: Any) -> Any: ...

    def selected(self, frame: Any, columns: Mapping[str, Any]) -> Any: ...

    def counted(
        self, frame: Any, by: Sequence[str], least: Sequence[str] = (), greatest: Sequence[str] = ()
    ) -> Any:
        """The distinct rows of `by`, with the column `COUNT`, and the other named columns' least
        or greatest values under their own names."""

    def sorted(self, frame: Any, by: Sequence[str]) -> Any: ...

    def choose(self, condition: Any, then: Any, otherwise: Any) -> Any: ...

    def only_where(self, condition: Any, value: Any) -> Any:
        """Missing in the other rows."""

    def first_of(self, cases: Sequence[tuple[Any, Any]]) -> Any:
        """The value of the first of these conditions that holds, or else a missing one."""

    def is_later_copy(self, columns: Sequence[Any]) -> Any:
        """True in all but one of the rows that are equal in these columns."""

    def is_missing(self, column: Any) -> Any: ...

    def without_nan(self, column: Any) -> Any:
        """NaN, which some databases sort above infinity, as a missing value."""

    def lower(self, text: Any) -> Any: ...

    def literal(self, value: object) -> Any: ...

    def as_number(self, column: Any, storage: Storage) -> Any:
        """A float. A time is in seconds since 1970, with or without their fraction. Of a
        vector, it is the largest number."""

    def floor(self, number: Any) -> Any:
        """A whole number of 64 bits."""

    def modulo(self, dividend: Any, divisor: int) -> Any: ...

    def as_text(self, number: Any) -> Any: ...

    def beginning(self, text: Any, length: int) -> Any:
        """The first characters."""

    def is_filled(self, text: Any) -> Any:
        """Whether it is neither missing nor empty."""

    def is_among(self, text: Any, listed: Sequence[str]) -> Any: ...

    def is_among_hashes(self, value: Any, listed: Sequence[int] | Sequence[str]) -> Any:
        """For up to `max_listed` whole numbers, or hexadecimal texts. It can only filter."""

    def joined(self, texts: Sequence[Any], separator: str) -> Any: ...

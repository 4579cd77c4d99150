"""A condition on a column's values, as an expression in Ibis or Spark."""

import operator
from collections.abc import Sequence
from functools import reduce
from typing import Any

import numpy as np

from advval_dagster.tables.picking import Condition
from advval_dagster.tables.warehouses.expressions import QueryLibrary
from advval_dagster.tables.warehouses.storage import Storage


def of_quantity(library: QueryLibrary, condition: Condition, column: Any, storage: Storage) -> Any:
    column = library.without_nan(column)
    number = library.as_number(column, storage)
    parts = [library.is_missing(column)] if condition.takes_missing else []
    for low, high in condition.ranges:  # not every database can write an infinity
        ends = [number >= low] * bool(low > -np.inf) + [number <= high] * bool(high < np.inf)
        parts.append(reduce(operator.and_, ends, ~library.is_missing(column)))
    return any_of(library, parts)


def of_text(
    library: QueryLibrary,
    condition: Condition,
    column: Any,
    taken: Sequence[str],
    others: Sequence[str],
) -> Any:
    """`taken` are the column's texts that meet the condition, and `others` those that do not."""
    parts = [library.is_missing(column)] if condition.takes_missing else []
    if condition.takes_other_texts:
        parts.append(~library.is_missing(column) & ~_is_exactly(library, column, others))
    elif taken:
        parts.append(_is_exactly(library, column, taken))
    return any_of(library, parts)


def any_of(library: QueryLibrary, parts: Sequence[Any]) -> Any:
    return reduce(operator.or_, parts) if parts else library.literal(False)


def _is_exactly(library: QueryLibrary, text: Any, listed: Sequence[str]) -> Any:
    if not listed:
        return library.literal(False)
    if (digest := library.telling_digest) is None:
        return library.is_among(text, listed)
    return library.is_among(digest.in_database(text), list(map(digest.in_client, listed)))

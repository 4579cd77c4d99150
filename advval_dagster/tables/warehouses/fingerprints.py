"""A short text for each row, which the database and the client both can work out.

Equal rows have equal fingerprints, and few others do. So `fingerprint IN (...)` finds the rows
that may equal the sought ones, with no table to upload and no right needed but to read.
"""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from itertools import product
from typing import Any

import numpy as np

from advval_dagster.tables.sought import Sought, SoughtColumns
from advval_dagster.tables.warehouses.expressions import QueryLibrary
from advval_dagster.tables.warehouses.storage import Storage

SEPARATOR = "|"
TEXT_LENGTH = 48  # of a text's beginning: a UUID with a prefix fits
# Two rows agree in parts of this entropy once in a trillion pairs. Each part costs a cast a row.
ENOUGH_ENTROPY, MAX_PARTS = 28, 40
# Numbers are cut into steps this many times their uncertainty, so that few lie in two.
STEP_IN_ERRORS = 64
FLOAT64_ERROR = 2.0**-51  # of a number's size, from casting it and subtracting
MAX_LISTED = 16_000  # values: Snowflake has taken no more than 16,384
MAX_LIST_BYTES = 800_000  # BigQuery takes a query of 1 MB


@dataclass(frozen=True)
class Part:
    """One column's share of the fingerprint.

    Attributes:
        of_column: Gives its expression in the database.
        spellings: For each sought row, the one or two texts that the database may give an equal.
    """

    of_column: Callable[[QueryLibrary, Any], Any]
    spellings: list[set[str]]

    @property
    def entropy(self) -> float:
        counts = np.unique([min(own) for own in self.spellings], return_counts=True)[1]
        return float(-np.log(np.square(counts / counts.sum()).sum()))


def key_parts(sought: SoughtColumns, storages: Mapping[str, Storage]) -> dict[str, Part]:
    """Of a few columns that between them nearly identify a row."""
    parts, entropy = {}, 0.0
    for column in sought:
        if (part := _part(column, storages.get(column.name, Storage.OTHER))) is not None:
            parts[column.name] = part
            entropy += part.entropy
        if len(parts) == MAX_PARTS or entropy > ENOUGH_ENTROPY:
            break
    return parts


def fingerprint_lists(parts: Mapping[str, Part]) -> Iterator[list[str]]:
    """The sought rows' fingerprints, in lists that each fit in a query."""
    rows = zip(*(part.spellings for part in parts.values()), strict=True)
    fingerprints = {SEPARATOR.join(texts) for row in rows for texts in product(*row)}
    listed: list[str] = []
    size = 0
    for fingerprint in sorted(fingerprints):
        if len(listed) == MAX_LISTED or size > MAX_LIST_BYTES:
            yield listed
            listed, size = [], 0
        listed.append(fingerprint)
        size += len(f"{fingerprint!a}, ")
    yield listed


def _part(sought: Sought, storage: Storage) -> Part | None:
    """None where the database's form of the values cannot be foreseen."""
    if storage is Storage.TEXT:
        return None if sought.texts is None else _text_part(sought.texts)
    if storage is Storage.OTHER or sought.numbers is None:
        return None
    return _number_part(sought.numbers, sought.tolerances, storage)


def _text_part(texts: list[str | None]) -> Part | None:
    beginnings = [(text or "")[:TEXT_LENGTH] for text in texts]
    if any("\0" in text for text in beginnings):  # it would end the query's text
        return None
    return Part(
        lambda library, column: library.beginning(column, TEXT_LENGTH),
        [{text} for text in beginnings],
    )


def _number_part(
    numbers: np.ndarray, tolerances: np.ndarray | float, storage: Storage
) -> Part | None:
    """Its step's number. A missing value, or one outside the sought ones' range, has none."""
    known = np.isfinite(numbers)
    if not known.any():
        return None
    finite = numbers[known]
    is_whole = finite == np.floor(finite)
    errors = (tolerances + np.abs(numbers) * FLOAT64_ERROR)[known]
    if storage.is_temporal:
        errors = errors + ~is_whole  # the database may drop the fraction, or round it
    # Whole numbers each lie in the middle of a step of their own.
    step = 1.0 if is_whole.all() and errors.max() < 0.5 else STEP_IN_ERRORS * float(errors.max())
    low, high = float(finite.min()) - step / 2, float(finite.max()) + step / 2
    if not (step > 0 and np.isfinite(high - low)):
        return None
    steps = np.floor((np.array([finite - errors, finite + errors]) - low) / step).astype(np.int64)
    found = iter(steps.T.astype(str).tolist())

    def of_column(library: QueryLibrary, column: Any) -> Any:
        number = library.as_number(column, storage)
        spelled = library.floor_as_text((number - low) / step)
        return library.choose(number.between(low, high), spelled, library.literal(""))

    return Part(of_column, [set(next(found)) if is_known else {""} for is_known in known])

"""A short text for each row, which the database and the client both can work out.

Equal rows have equal fingerprints, and few others do. So `hash(fingerprint) IN (...)` finds the
rows that may equal the sought ones, with no table to upload and no right needed but to read. The
query holds only hashes and powers of two, so that its log holds no row's value.
"""

import secrets
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from itertools import product
from typing import Any

import numpy as np

from advval_dagster.tables.sought import Sought, SoughtColumns
from advval_dagster.tables.warehouses.expressions import ABSENT, Digest, QueryLibrary
from advval_dagster.tables.warehouses.storage import Storage, Stored

SEPARATOR = "|"
TEXT_LENGTH = 48  # of a text's beginning: a UUID with a prefix fits
# Two rows agree in parts of this entropy once in a trillion pairs. Each part costs a cast a row.
ENOUGH_ENTROPY, MAX_PARTS = 28, 40
# Numbers are cut into steps this many times their uncertainty, so that few lie in two.
STEP_IN_ERRORS = 64
FLOAT64_ERROR = 2.0**-51  # of a number's size, from casting it and subtracting
HASH_DIGITS = 9  # a query then lets through about 220 other rows in a billion
# Hashes in one query. They take 195 KB, where ClickHouse refuses a query over 262,144 bytes.
MAX_LISTED = 15_000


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
    def is_ascii(self) -> bool:
        return all(text.isascii() for own in self.spellings for text in own)

    @property
    def entropy(self) -> float:
        counts = np.unique([min(own) for own in self.spellings], return_counts=True)[1]
        return float(-np.log(np.square(counts / counts.sum()).sum()))


def candidates(
    library: QueryLibrary, frame: Any, stored: Mapping[str, Stored], sought: SoughtColumns
) -> Iterator[Any]:
    """Queries that share no row, and between them give every row that equals a sought one."""
    digest = library.digest
    if digest is None or not (parts := _key_parts(sought, stored, digest)):
        yield frame
        return
    salt = secrets.token_hex(4)  # against tables of known hashes
    texts = [part.of_column(library, stored[name].of(frame)) for name, part in parts.items()]
    fingerprint = library.joined([library.literal(salt), *texts], SEPARATOR)
    hashed = library.beginning(digest.in_database(fingerprint), HASH_DIGITS)
    hashes = _sought_hashes(parts, salt, digest)
    for start in range(0, len(hashes), MAX_LISTED):
        yield frame.filter(library.is_among(hashed, hashes[start : start + MAX_LISTED]))


def _key_parts(
    sought: SoughtColumns, stored: Mapping[str, Stored], digest: Digest
) -> dict[str, Part]:
    """Of a few columns that between them nearly identify a row."""
    parts, entropy = {}, 0.0
    for column in sought:
        part = _part(column, stored[column.name].storage) if column.name in stored else None
        if part is not None and (digest.is_utf8 or part.is_ascii):
            parts[column.name] = part
            entropy += part.entropy
        if len(parts) == MAX_PARTS or entropy > ENOUGH_ENTROPY:
            break
    return parts


def _sought_hashes(parts: Mapping[str, Part], salt: str, digest: Digest) -> list[str]:
    rows = zip(*(part.spellings for part in parts.values()), strict=True)
    fingerprints = (SEPARATOR.join((salt, *texts)) for row in rows for texts in product(*row))
    return sorted({digest.in_client(text)[:HASH_DIGITS] for text in fingerprints})


def _part(sought: Sought, storage: Storage) -> Part | None:
    """None where the database's form of the values cannot be foreseen."""
    if storage is Storage.TEXT:
        return None if sought.texts is None else _text_part(sought.texts)
    if storage is Storage.OTHER or sought.numbers is None:
        return None
    return _number_part(sought.numbers, sought.tolerances, storage)


def _text_part(texts: list[str | None]) -> Part:
    def of_column(library: QueryLibrary, column: Any) -> Any:
        beginning = library.beginning(column, TEXT_LENGTH)
        return library.choose(library.is_filled(column), beginning, library.literal(ABSENT))

    return Part(of_column, [{(text or ABSENT)[:TEXT_LENGTH]} for text in texts])


def _number_part(
    numbers: np.ndarray, tolerances: np.ndarray | float, storage: Storage
) -> Part | None:
    """Its step's number. A missing value, or one far beyond the sought ones, has none."""
    known = np.isfinite(numbers)
    if not known.any():
        return None
    finite = numbers[known]
    is_whole = finite == np.floor(finite)
    errors = (tolerances + np.abs(numbers) * FLOAT64_ERROR)[known]
    if storage.is_temporal:
        errors = errors + ~is_whole  # the database may drop the fraction, or round it
    # Whole numbers each lie in the middle of a step of their own.
    is_exact = is_whole.all() and errors.max() < 0.5
    step = 1.0 if is_exact else _power_of_two(STEP_IN_ERRORS * errors.max())
    reach = _power_of_two(np.abs(finite).max() + step)
    if not (step > 0 and np.isfinite(reach)):
        return None
    steps = np.floor(np.array([finite - errors, finite + errors]) / step + 0.5).astype(np.int64)
    found = iter(steps.T.astype(str).tolist())

    def of_column(library: QueryLibrary, column: Any) -> Any:
        number = library.as_number(column, storage)
        spelled = library.floor_as_text(number / step + 0.5)
        return library.choose(number.between(-reach, reach), spelled, library.literal(ABSENT))

    return Part(of_column, [set(next(found)) if is_known else {ABSENT} for is_known in known])


def _power_of_two(number: float) -> float:
    """The least that is not below the number."""
    with np.errstate(divide="ignore", over="ignore"):
        return float(np.exp2(np.ceil(np.log2(number))))

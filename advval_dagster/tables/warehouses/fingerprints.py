"""A fingerprint of each row, which the database and the client both can work out.

Equal rows have equal fingerprints, and few others do. So `fingerprint IN (...)` finds the rows that
may equal the sought ones, with no table to upload and no right needed but to read. The query holds
only hashes and powers of two, so that its log holds no row's value.

Numbers are hashed by arithmetic. Text needs a digest, which costs a database several times as much.
"""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from advval_dagster.tables.sought import Sought, SoughtColumns, collision_entropy
from advval_dagster.tables.warehouses.expressions import ABSENT, Digest, QueryLibrary
from advval_dagster.tables.warehouses.lots import LOTS
from advval_dagster.tables.warehouses.storage import Storage, Stored

SEPARATOR = "|"
TEXT_LENGTH = 48  # of a text's beginning: a UUID with a prefix fits
# Two rows agree in parts of this entropy once in a trillion pairs. Each part costs a cast a row.
ENOUGH_ENTROPY, MAX_PARTS = 28, 40
# Numbers are cut into steps this many times their uncertainty, so that few lie in two.
STEP_IN_ERRORS = 64
FLOAT64_ERROR = 2.0**-51  # of a number's size, from casting it and subtracting
# SQLite takes a remainder in floats, whose 53 bits must hold each product. So two factors are used.
MAX_FACTOR = 2**21
HASH_DIGITS = 9  # a query then lets through about 220 other rows in a billion


@dataclass(frozen=True)
class NumberPart:
    """A column's share of the fingerprint: the number of the step in which its value lies.

    Attributes:
        of_column: Gives that number in the database, from 0 to under `LOTS`.
        steps: For each sought row, the lowest and the highest that the database may give an equal.
    """

    of_column: Callable[[QueryLibrary, Any], Any]
    steps: np.ndarray


def candidates(
    library: QueryLibrary, frame: Any, stored: Mapping[str, Stored], sought: SoughtColumns
) -> Iterator[Any]:
    """Queries that share no row, and between them give every row that equals a sought one."""
    numbers, texts = _key_parts(sought, stored, library.digest)
    if not (numbers or texts):
        yield frame
        return
    rng = np.random.default_rng()  # a new salt each time, against tables of known hashes
    salt = int(rng.integers(LOTS))
    factors = rng.integers(MAX_FACTOR // 2, MAX_FACTOR, (len(numbers), 2)).tolist()
    terms = [library.literal(salt)]
    for (name, part), (first, second) in zip(numbers.items(), factors, strict=True):
        step = part.of_column(library, stored[name].of(frame))
        terms.append(library.modulo(library.modulo(step * first, LOTS) * second, LOTS))
    fingerprint = library.modulo(_total(terms), LOTS)
    size = len(next(chain(texts.values(), (part.steps[0] for part in numbers.values()))))
    rows, hashes = np.arange(size), np.full(size, salt)
    for part, (first, second) in zip(numbers.values(), factors, strict=True):
        low, high = part.steps[:, rows]
        is_twofold = low != high
        steps, rows = np.append(low, high[is_twofold]), np.append(rows, rows[is_twofold])
        hashes = (np.append(hashes, hashes[is_twofold]) + steps * first % LOTS * second) % LOTS
    listed = np.unique(hashes).tolist()
    if digest := library.digest if texts else None:
        own = (_text_of(library, stored[name].of(frame)) for name in texts)
        joined = library.joined([library.as_text(library.floor(fingerprint)), *own], SEPARATOR)
        fingerprint = library.beginning(digest.in_database(joined), HASH_DIGITS)
        spelled = (
            SEPARATOR.join([str(number), *(column[row] for column in texts.values())])
            for row, number in zip(rows.tolist(), hashes.tolist(), strict=True)
        )
        listed = sorted({digest.in_client(text)[:HASH_DIGITS] for text in spelled})
    for start in range(0, len(listed), library.max_listed):
        yield frame.filter(
            library.is_among_hashes(fingerprint, listed[start:][: library.max_listed])
        )


def _key_parts(
    sought: SoughtColumns, stored: Mapping[str, Stored], digest: Digest | None
) -> tuple[dict[str, NumberPart], dict[str, list[str]]]:
    """Of a few columns that between them nearly identify a row: the numbers, and the texts.

    A column is left out where the database's form of its values cannot be foreseen.
    """
    numbers, texts, entropy = {}, {}, 0.0
    for column in sought:
        storage = stored[column.name].storage if column.name in stored else Storage.OTHER
        if storage is Storage.TEXT and column.texts is not None and digest:
            own = [(text or ABSENT)[:TEXT_LENGTH] for text in column.texts]
            if digest.is_utf8 or all(map(str.isascii, own)):
                texts[column.name] = own
                entropy += _entropy(own)
        elif part := _number_part(column, storage):
            numbers[column.name] = part
            entropy += _entropy(part.steps[0])
        if len(numbers) + len(texts) == MAX_PARTS or entropy > ENOUGH_ENTROPY:
            break
    return numbers, texts


def _total(terms: Sequence[Any]) -> Any:
    """Half by half, since SQLite refuses deeply nested brackets."""
    middle = len(terms) // 2
    return _total(terms[:middle]) + _total(terms[middle:]) if middle else terms[0]


def _entropy(values: ArrayLike) -> float:
    return collision_entropy(np.unique(values, return_counts=True)[1])


def _text_of(library: QueryLibrary, column: Any) -> Any:
    beginning = library.beginning(column, TEXT_LENGTH)
    return library.choose(library.is_filled(column), beginning, library.literal(ABSENT))


def _number_part(sought: Sought, storage: Storage) -> NumberPart | None:
    """A missing value, and one far beyond the sought ones, are in step 0."""
    numbers, tolerances = sought.numbers, sought.tolerances
    if numbers is None or storage in (Storage.TEXT, Storage.OTHER):
        return None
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
    first = 2 + math.ceil(reach / step)  # so that no step's number is negative
    steps = np.zeros((2, len(numbers)), np.int64)
    steps[:, known] = np.floor(np.array([finite - errors, finite + errors]) / step + 0.5)
    steps[:, known] = (steps[:, known] + first) % LOTS

    def of_column(library: QueryLibrary, column: Any) -> Any:
        number = library.as_number(column, storage)
        own = library.modulo(library.floor(number / step + 0.5) + first, LOTS)
        return library.choose(number.between(-reach, reach), own, library.literal(0))

    return NumberPart(of_column, steps)


def _power_of_two(number: float) -> float:
    """The least that is not below the number."""
    with np.errstate(divide="ignore", over="ignore"):
        return float(np.exp2(np.ceil(np.log2(number))))

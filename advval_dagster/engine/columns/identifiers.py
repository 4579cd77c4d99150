"""Recognise IDs, which tell any two splits apart and mean nothing.

A column is one only if its values look like IDs on both sides, and in the same way. Its name can
support the values, and never stands in for them.
"""

import re
from dataclasses import dataclass
from enum import IntEnum

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from advval_dagster.engine.columns.column import MISSING, Column
from advval_dagster.engine.columns.kinds import LABEL, NUMBER
from advval_dagster.engine.columns.parsing import as_dates, evenly_spaced

NEARLY_ALL = 0.95  # real IDs have a few repeats and strays
MIN_RECORDS = 20  # fewer values are all distinct by chance
MIN_FILLED = 0.5
MAX_CHANGE_IN_FILLED = 0.1  # an ID that went missing on one side is a fault
# Rows for each value. A join copies a record a few times, and all on one side; a category that
# settles the other columns is unique among distinct records too, but has many rows on both sides.
MAX_COPIES, MAX_COPIES_ON_BOTH_SIDES = 12, 1.5
# A serial that was filtered or shared between tables still uses one number in this many.
MAX_SERIAL_STEP = 20
# Measurements that are expected to collide this often do so in all but 1 sample in 400.
MIN_EXPECTED_COLLISIONS = 6
# The top tenth of the values, over the width of the middle eight tenths. It is 0.12 for numbers
# that are handed out evenly, 0.41 for a normal distribution, and more for amounts.
MAX_TAIL = 0.3
# Traffic differs between periods, but by less than the least common change of unit.
MAX_CHANGE_IN_STEP = 8
RANGE_SLACK = 0.1  # of its width: the ends of a small sample's range are uncertain
PROBE_LABELS = 500

ID_WORDS = {"id", "uid", "uuid", "guid", "key", "pk", "rowid", "rownames", "unnamed", "hash"}
WEAK_ID_WORDS = {"no", "nr", "num", "number", "idx", "ref", "serial", "code", "email", "url"}
TIME_WORDS = {
    *("time", "timestamp", "ts", "date", "datetime", "dt", "epoch", "at", "period"),
    *("year", "quarter", "month", "week", "day", "hour", "minute", "second"),
}
NUMBERED = r"^(?P<prefix>.*?)(?P<digits>\d{1,15})(?P<suffix>\D*)$"  # 15 digits fit a float
TOKEN = r"^\S+( \S+)?$"
DECIMAL = r"^\D*[\d,. ]*\d[.,]\d+\D*$"
CODE = r"^(\d{16,}|[A-Za-z#][A-Za-z\d_#/:-]*\d[A-Za-z]?)$"
RANDOM_TEXT = r"^\{?[A-Za-z\d_=+/-]{8,}\}?$"
COMPACT_TIME = r"^(19|20)\d\d[-_]?(W\d\d|Q\d|(0[1-9]|1[0-2])[-_]?[0-3]\d([-_T]?[0-2]\d[\d:Z-]*)?$)"


class Support(IntEnum):
    """How strongly a column's name, or a prefix of its values, suggests an ID."""

    NONE = 0
    WEAK = 1
    STRONG = 2


@dataclass(frozen=True)
class Numbering:
    """One side's whole numbers.

    Attributes:
        numbers: The distinct ones in the sample, ascending.
        repeats: Sampled records whose number another has too.
        rows: Of the whole table.
    """

    numbers: np.ndarray
    repeats: int
    rows: int

    @property
    def step(self) -> float:
        """The usual distance between neighbours in the whole table."""
        return float(np.median(np.diff(self.numbers))) * len(self.numbers) / self.rows

    @property
    def ends(self) -> np.ndarray:
        return np.quantile(self.numbers, [0.01, 0.99])

    @property
    def is_serial(self) -> bool:
        """Whether they were handed out: measurements packed so closely would often collide."""
        expected = len(self.numbers) / (2 * np.median(np.diff(self.numbers)))
        rare = self.repeats <= expected / 10 and expected >= MIN_EXPECTED_COLLISIONS
        return bool(rare and self.step <= MAX_SERIAL_STEP)

    @property
    def has_tail(self) -> bool:
        low, high, top = np.quantile(self.numbers, [0.1, 0.9, 0.99])
        return bool(top - high > MAX_TAIL * (high - low))

    @property
    def grain(self) -> int:
        """What every distance between them is a multiple of."""
        exact = np.abs(self.numbers).max() < 2**53  # past that, floats have a grain of their own
        return int(np.gcd.reduce(np.diff(self.numbers).astype(np.int64))) if exact else 1


def is_identifier(column: Column, records: tuple[np.ndarray, ...], rows: tuple[int, ...]) -> bool:
    """Whether the column names its rows.

    `records` are each side's sampled rows without their duplicates; `rows` are the full sizes.
    """
    if column.kind not in (NUMBER, LABEL) or min(map(len, records)) < MIN_RECORDS:
        return False
    if column.contents or column.levels < NEARLY_ALL * MIN_FILLED * max(map(len, records)):
        return False
    if (column.numbers != np.floor(column.numbers)).any() or np.isinf(column.numbers).any():
        return False
    sides = [codes[codes != MISSING] for codes in (column.codes[side] for side in records)]
    distinct = [np.flatnonzero(np.bincount(codes)) - 1 for codes in sides]
    if not _is_unique(column, records, sides, distinct):
        return False
    support = name_support(column.name)
    if support < Support.STRONG and TIME_WORDS.intersection(_words(column.name)):
        return False
    if column.kind is LABEL:
        return _are_coded_alike([column.labels.take(once) for once in distinct], rows, support)
    if len(column.labels) or (support < Support.STRONG and as_dates(column.numbers) is not None):
        return False
    train, test = (
        Numbering(column.numbers[once], len(codes) - len(once), size)
        for once, codes, size in zip(distinct, sides, rows, strict=True)
    )
    return _are_numbered_alike(train, test, support)


def name_support(name: str) -> Support:
    words = _words(name) or [""]
    if words[-1] in ID_WORDS or words[0] in ID_WORDS - {"key", "hash"}:
        return Support.STRONG
    return Support.WEAK if words[-1] in WEAK_ID_WORDS else Support.NONE


def reads_as_names(column: Column) -> bool:
    """Whether the labels could name entities, unlike amounts or sentences."""
    return not column.contents and _nearly_all(column.labels, r"^[\pL\pN_#/:-]+( \S+)?$|@")


def _is_unique(
    column: Column,
    records: tuple[np.ndarray, ...],
    sides: list[np.ndarray],
    distinct: list[np.ndarray],
) -> bool:
    filled = [len(codes) / len(side) for codes, side in zip(sides, records, strict=True)]
    if min(filled) < MIN_FILLED or np.ptp(filled) > MAX_CHANGE_IN_FILLED:
        return False
    if any(len(once) < NEARLY_ALL * len(of) for once, of in zip(distinct, sides, strict=True)):
        return False
    copies = np.count_nonzero(column.codes) / sum(map(len, distinct))
    on_one_side = 1 - np.isin(distinct[0], distinct[1]).sum() / min(map(len, distinct))
    return bool(copies <= (MAX_COPIES if on_one_side > NEARLY_ALL else MAX_COPIES_ON_BOTH_SIDES))


def _are_numbered_alike(train: Numbering, test: Numbering, support: Support) -> bool:
    if train.is_serial and test.is_serial:
        return True
    if train.grain != test.grain or not (support or train.is_serial or test.is_serial):
        return False
    (low, high), (test_low, test_high) = train.ends, test.ends
    if support == Support.STRONG and len(f"{low:.0f}") == len(f"{test_high:.0f}"):
        # Numbers of one length, as accounts and clock-based IDs have, may be spread in any way.
        return len(f"{high:.0f}") == len(f"{test_low:.0f}")
    if any(side.has_tail and not side.is_serial for side in (train, test)):
        return False
    width = high - low
    same_range = max(abs(test_low - low), abs(test_high - high)) < RANGE_SLACK * width
    continues = -RANGE_SLACK * width < test_low - high < width
    same_step = 1 / MAX_CHANGE_IN_STEP < test.step / train.step < MAX_CHANGE_IN_STEP
    apart = test_low > high or test_high < low
    return bool(same_range or continues or (same_step and (apart or support == Support.STRONG)))


def _are_coded_alike(sides: list[pa.Array], rows: tuple[int, ...], support: Support) -> bool:
    probes = [evenly_spaced(labels, PROBE_LABELS) for labels in sides]
    if any(_nearly_all(probe, DECIMAL) or not _nearly_all(probe, TOKEN) for probe in probes):
        return False
    if support < Support.STRONG and any(_nearly_all(probe, COMPACT_TIME) for probe in probes):
        return False
    parts = [pc.extract_regex(probe, NUMBERED).drop_null() for probe in probes]
    affixes = [_affixes(own, len(probe)) for own, probe in zip(parts, probes, strict=True)]
    if not any(affixes):
        lengths = [np.median(pc.utf8_length(probe)) for probe in probes]
        alike = max(lengths) <= 1.5 * min(lengths)
        return bool(alike) and all(support or _is_code(probe) for probe in probes)
    if not all(affixes) or (affixes[0] == {""}) != (affixes[1] == {""}):
        return False
    if not support and any(_nearly_all(probe, r"[\s\p{Sc}%]") for probe in probes):
        return False  # "12 kg" and "$12" are amounts
    digits = [own.field("digits") for own in parts]
    if len(pc.unique(pc.binary_length(pa.concat_arrays(digits)))) == 1:
        return True  # padded to one width
    train, test = (
        Numbering(np.unique(own.cast(pa.float64())), 0, size)
        for own, size in zip(digits, rows, strict=True)
    )
    enough = min(len(train.numbers), len(test.numbers)) >= MIN_RECORDS / 2
    return enough and _are_numbered_alike(train, test, max(support, Support.WEAK))


def _affixes(parts: pa.StructArray, labels: int) -> set[str]:
    """What stands around the number, if the labels are a few fixed texts and a number."""
    around = pc.unique(
        pc.binary_join_element_wise(
            parts.field("prefix").cast(pa.string()), parts.field("suffix").cast(pa.string()), ""
        )
    )
    numbered = len(parts) > NEARLY_ALL * labels and len(around) <= 1 + (1 - NEARLY_ALL) * labels
    return set(around.to_pylist()) if numbered else set()


def _is_code(labels: pa.Array) -> bool:
    one_length = len(pc.unique(pc.binary_length(labels))) <= 2
    has_digits = pc.mean(pc.match_substring_regex(labels, r"\d")).as_py() > 0.5
    return _nearly_all(labels, CODE) or (
        one_length and has_digits and _nearly_all(labels, RANDOM_TEXT)
    )


def _words(name: str) -> list[str]:
    return [word.lower() for word in re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])", name)]


def _nearly_all(texts: pa.Array, pattern: str) -> bool:
    return pc.mean(pc.match_substring_regex(texts, pattern)).as_py() > NEARLY_ALL

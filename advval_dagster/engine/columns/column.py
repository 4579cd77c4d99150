"""The one form that every column takes in the engine."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, TypeVar

import numpy as np
import pyarrow as pa

from advval_dagster.engine.columns.contents import Contents
from advval_dagster.engine.columns.derived import derived_values
from advval_dagster.engine.columns.kinds import LABEL, NUMBER, Kind
from advval_dagster.engine.columns.precision import FLOAT32_RANGE

MISSING = 0  # the level of a missing value
NO_LABELS = pa.array([], pa.large_string())
# Where the quartiles differ by less than this share of their size, float32 would blur them.
FLOAT32_RESOLUTION = 1e-4
PROBE_VALUES = 64
CODE = np.int32  # the type of a level's number: the sample's codes are much of its memory

Fact = TypeVar("Fact")


@dataclass(frozen=True, eq=False)
class Column:
    """A level for each row, as in a factor. Levels run: missing, `numbers`, then `labels`.

    Work on levels costs one step for each distinct value, however many rows hold it.

    Attributes:
        codes: Each row's level, train rows first.
        numbers: The distinct values of a quantity, ascending.
        labels: The distinct texts, ascending. A quantity has those that could not be parsed.
        narrowed: Whether `numbers` were rounded to float32.
        date_examples: Some dates as they were written, so that more rows are read the same way.
        contents: What its values hold, if they are vectors or lists.
    """

    name: str
    kind: Kind
    codes: np.ndarray
    numbers: np.ndarray
    labels: pa.Array = field(default_factory=lambda: NO_LABELS)
    narrowed: bool = False
    date_examples: pa.Array = field(default_factory=lambda: NO_LABELS)
    contents: Contents | None = None
    _shared: dict[str, Any] = field(default_factory=dict, repr=False)  # with subsets of the rows

    @classmethod
    def of_values(cls, name: str, kind: Kind, values: np.ndarray) -> "Column":
        narrowed = kind is NUMBER and _float32_resolves(values)
        numbers, codes = ranked(values, narrowed)
        return cls(name, kind, codes, numbers, narrowed=narrowed)

    def take(self, rows: np.ndarray) -> "Column":
        return replace(self, codes=self.codes.take(rows))

    @property
    def levels(self) -> int:
        return 1 + len(self.numbers) + len(self.labels)

    @property
    def counts(self) -> np.ndarray:
        return self._small_counts.astype(np.intp)

    @cached_property
    def _small_counts(self) -> np.ndarray:
        """A column of measurements has a level for every row, and a byte will do for each."""
        counts = np.bincount(self.codes, minlength=self.levels)
        return counts.astype(np.min_scalar_type(counts.max()))

    @property
    def derived(self) -> dict[str, np.ndarray]:
        """What else varies about the values, by name: a number or NaN for each level."""
        if self.contents is not None:
            return self.contents.varying_measures
        # They are kept in their own types, which are smaller than floats.
        found = self.remembered(
            "derived", lambda: derived_values(self.kind, self.numbers, self.labels)
        )
        return {
            name: self.by_level(np.nan, own, np.nan)
            if self.kind is LABEL
            else self.by_level(own, np.nan, np.nan)
            for name, own in found.items()
        }

    def remembered(self, name: str, compute: Callable[[], Fact]) -> Fact:
        """A fact about the levels, which is computed once for all subsets of the rows."""
        if name not in self._shared:
            self._shared[name] = compute()
        return self._shared[name]

    def label(self, level: int) -> str:
        return self.labels[level - 1 - len(self.numbers)].as_py()

    def by_level(
        self, numbers: np.ndarray | float, labels: np.ndarray | float, missing: float
    ) -> np.ndarray:
        """One value for each level, ready to be indexed by `codes`."""
        values = np.full(self.levels, missing, dtype=float)
        values[1 : 1 + len(self.numbers)] = numbers
        values[1 + len(self.numbers) :] = labels
        return values

    def level_values(self) -> np.ndarray:
        """Each level's number, or NaN."""
        return self.by_level(self.numbers, np.nan, np.nan)

    def values(self) -> np.ndarray:
        """Each row's number, or NaN."""
        return self.level_values()[self.codes]


def ranked(values: np.ndarray, narrowed: bool = False) -> tuple[np.ndarray, np.ndarray]:
    """The distinct values, and each value's place among them from 1; 0 for NaN."""
    present = ~np.isnan(values)
    known = values if present.all() else values[present]
    numbers, places = _counted(known) or _sorted(narrow(known) if narrowed else known)
    if known is values:
        return numbers, places
    codes = np.zeros(len(values), CODE)
    codes[present] = places
    return numbers, codes


def _sorted(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """`np.unique` takes twice as long to give the places too."""
    order = values.argsort()
    ascending, is_new = values.take(order), np.ones(len(values), bool)
    is_new[1:] = ascending[1:] != ascending[:-1]
    places = np.empty(len(values), CODE)
    places[order] = is_new.astype(CODE).cumsum(dtype=CODE)
    return ascending[is_new], places


def _counted(values: np.ndarray) -> tuple[np.ndarray, np.ndarray] | None:
    """The same without sorting, if these are whole numbers in a short range."""
    if not len(values) or not all(value.is_integer() for value in values[:4].tolist()):
        return None
    low, high = values.min(), values.max()
    if not -(2**50) < low <= high < low + 4 * len(values) < 2**50:
        return None
    whole = values.astype(np.intp)
    if not (whole == values).all():
        return None
    whole -= int(low)
    taken = np.bincount(whole) > 0
    return np.flatnonzero(taken) + low, np.cumsum(taken, dtype=CODE).take(whole)


def narrow(values: np.ndarray) -> np.ndarray:
    """Drop the digits past float32's: 0.23 is 0.23 however it was stored."""
    with np.errstate(over="ignore"):
        narrowed = values.astype(np.float32).astype(np.float64)
    size = np.abs(values)
    np.copyto(narrowed, values, where=(size >= FLOAT32_RANGE) | (size < 1e-30))
    return narrowed


def _float32_resolves(values: np.ndarray) -> bool:
    """False where the signal is in the last digits."""
    probe = values[:: 1 + len(values) // PROBE_VALUES].tolist()
    probe = sorted({value for value in probe if abs(value) < FLOAT32_RANGE})
    if len(probe) <= 4:
        return True
    low, middle, high = (probe[quarter * len(probe) // 4] for quarter in (1, 2, 3))
    return high - low >= FLOAT32_RESOLUTION * abs(middle)

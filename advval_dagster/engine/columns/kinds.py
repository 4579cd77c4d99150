"""What a column holds. Each kind knows how to read its text and how to write its values."""

import math
from abc import ABC, abstractmethod
from collections.abc import Iterator

import numpy as np
import pyarrow as pa

from advval_dagster.engine.columns import parsing
from advval_dagster.engine.columns.precision import DAY, decimals, remainder, time_precision

PRECISION = "precision"
MONTHS = ("Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec")
SHOWN_DIGITS, MAX_DIGITS = 3, 15
DURATION_UNITS = (("days", DAY), ("hours", 3600), ("minutes", 60), ("seconds", 1))


class Kind:
    """The type of a column's values, whatever the type of its Series."""

    name: str

    def __repr__(self) -> str:
        return self.name

    def __reduce__(self) -> str:
        """Kinds are told apart by identity, so a cluster's worker must get this module's own."""
        return self.name.upper()


class Label(Kind):
    """Text, flags and anything else that has no order."""

    name = "label"


class Quantity(Kind, ABC):
    """A kind whose values are held as floats.

    Attributes:
        pattern: What its text looks like.
    """

    pattern: str

    @abstractmethod
    def parse(self, texts: pa.Array) -> np.ndarray:
        """Each text's value, or NaN."""

    @abstractmethod
    def format(self, value: float, step: float = 0) -> str:
        """Briefly, but finely enough to show a difference of `step`."""

    @abstractmethod
    def derived(self, values: np.ndarray) -> Iterator[tuple[str, np.ndarray]]:
        """What else can differ about these ascending values, by name."""


class Number(Quantity):
    name, pattern = "number", parsing.NUMBER_TEXT

    def parse(self, texts: pa.Array) -> np.ndarray:
        return parsing.parse_numbers(texts)

    def format(self, value: float, step: float = 0) -> str:
        if not math.isfinite(value):
            return str(value)
        digits = SHOWN_DIGITS
        if value and 0 < step < math.inf:
            needed = math.ceil(math.log10(abs(value)) - math.log10(step))
            digits = min(max(SHOWN_DIGITS, needed), MAX_DIGITS)
        rounded = float(f"{value:.{digits}g}") + 0.0
        return f"{rounded:.15g}" if abs(rounded) < 1e4 else f"{rounded:,.15g}"

    def derived(self, values: np.ndarray) -> Iterator[tuple[str, np.ndarray]]:
        yield PRECISION, decimals(values)


class Duration(Quantity):
    """In seconds."""

    name, pattern = "duration", parsing.DURATION_TEXT

    def parse(self, texts: pa.Array) -> np.ndarray:
        return parsing.parse_durations(texts)

    def format(self, value: float, step: float = 0) -> str:
        unit, size = next((u for u in DURATION_UNITS if abs(value) >= 2 * u[1]), DURATION_UNITS[-1])
        return f"{NUMBER.format(value / size, step / size)} {unit}"

    def derived(self, values: np.ndarray) -> Iterator[tuple[str, np.ndarray]]:
        yield PRECISION, time_precision(values)


class Date(Quantity):
    """In seconds since 1970, UTC."""

    name, pattern = "date", parsing.DATE_TEXT

    def parse(self, texts: pa.Array) -> np.ndarray:
        return parsing.parse_dates(texts)

    def format(self, value: float, step: float = 0) -> str:
        to_the_day = step >= DAY if step else value % DAY == 0
        moment = np.datetime64(int(value), "s")
        return str(moment.astype("M8[D]") if to_the_day else moment).replace("T", " ")

    def spoken(self, value: float) -> str:
        """Such as 13 May 2027, or 13 May 2027 14:05."""
        (year, month, day), clock = (text := self.format(value))[:10].split("-")[-3:], text[10:16]
        return f"{int(day)} {MONTHS[int(month) - 1]} {year}{clock}"

    def derived(self, values: np.ndarray) -> Iterator[tuple[str, np.ndarray]]:
        yield PRECISION, time_precision(values)
        yield "hour of the day", np.floor(remainder(values, DAY) / 900) / 4
        yield "day of the week", remainder(np.floor(values / DAY) + 3, 7) + 1  # 1970 began on a 4


NUMBER, DATE, DURATION, LABEL = Number(), Date(), Duration(), Label()
QUANTITIES = NUMBER, DATE, DURATION

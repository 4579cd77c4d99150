"""What a source's kind says about values that its text leaves open."""

from dataclasses import dataclass
from typing import Literal

DecimalMark = Literal[".", ","]


@dataclass(frozen=True)
class Epoch:
    """Dates written as a count of `unit` since `origin`, which looks like `pattern`."""

    pattern: str
    unit: str
    origin: str


SPREADSHEET_DAYS = Epoch(r"^[2-6]\d{4}(\.\d+)?$", "D", "1899-12-30")  # from 1954 to 2091
UNIX_MILLISECONDS = Epoch(r"^-?\d{9,13}$", "ms", "unix")  # as pandas writes JSON


@dataclass(frozen=True)
class Dialect:
    """The conventions of a source whose cells are read as text.

    Attributes:
        decimal_mark: Assumed for numbers like 1,234 when no value tells. None refuses them.
        follows_locale: All its numbers share one decimal mark, so one column tells for another.
        epoch: How it writes dates as numbers.
    """

    decimal_mark: DecimalMark | None = "."
    follows_locale: bool = True
    epoch: Epoch = SPREADSHEET_DAYS


PLAIN = Dialect()
SEMICOLONS = Dialect(decimal_mark=None)  # used where the comma is the decimal mark, and elsewhere
JSON = Dialect(follows_locale=False, epoch=UNIX_MILLISECONDS)

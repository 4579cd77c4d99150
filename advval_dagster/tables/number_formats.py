"""Numbers as people write them: 1.234,5 and ($12.00)."""

import re
from dataclasses import dataclass

import pyarrow as pa
import pyarrow.compute as pc

from advval_dagster.tables.dialects import DecimalMark

MARKS: tuple[DecimalMark, ...] = (".", ",")
SPACES = " \u00a0\u202f"
MINUS_SIGNS = "\u2212\u2013"
THOUSANDS = {".": f"[{SPACES}'\u2019,]", ",": f"[{SPACES}'\u2019.]"}
NUMBER = {
    mark: rf"^[-+]?(\d+|[1-9]\d{{0,2}}({THOUSANDS[mark]}\d{{3}})+)([{mark}]\d+)?([eE][-+]?\d+)?$"
    for mark in MARKS
}
CURRENCY = r"[A-Z]{1,2}\$|\p{Sc}|USD|EUR|GBP|CHF|JPY|CNY|INR|CAD|AUD|SEK|NOK|DKK|PLN|kr|zł"
# Anything in a number that Python would not read.
UNUSUAL = r"[^-+.\deE]|-$"
# Of a column's distinct values, for it to hold numbers. The rest may be words such as "unknown".
MIN_NUMBER_SHARE = 0.8


@dataclass(frozen=True)
class NumberFormat:
    """Rewrites the numbers among some texts in Python's form, and leaves the others."""

    decimal_mark: DecimalMark
    currency: str | None = None

    def __call__(self, texts: pa.Array) -> pa.Array:
        signed = with_plain_sign(texts, self.currency)
        plain = pc.replace_substring_regex(signed, THOUSANDS[self.decimal_mark], "")
        is_number = pc.match_substring_regex(signed, NUMBER[self.decimal_mark])
        return pc.if_else(is_number, pc.replace_substring(plain, ",", "."), texts)


def any_match(texts: pa.Array, pattern: str) -> bool:
    return bool(pc.any(pc.match_substring_regex(texts, pattern)).as_py())


def share_matching(texts: pa.Array, pattern: str) -> float:
    return pc.mean(pc.match_substring_regex(texts, pattern)).as_py() or 0.0


def with_plain_sign(texts: pa.Array, currency: str | None) -> pa.Array:
    """Without the currency, and with a leading hyphen for every way to write a negative amount."""
    if currency:
        pattern = f"[{SPACES}]*{re.escape(currency)}[{SPACES}]*"
        texts = pc.replace_substring_regex(texts, pattern, "")
    if any_match(texts, f"[({MINUS_SIGNS}]|-$"):
        texts = pc.replace_substring_regex(texts, f"[{MINUS_SIGNS}]", "-")
        texts = pc.replace_substring_regex(texts, r"^\((.+)\)$|^(.+)-$", r"-\1\2")
    return texts


def sole_currency(*sides: pa.Array) -> str | None:
    """The currency that the amounts are in. Of several, none is dropped: that would equate them."""
    found = {
        currency
        for texts in sides
        for currency in pc.extract_regex(
            texts.filter(pc.match_substring_regex(texts, CURRENCY)), f"(?P<currency>{CURRENCY})"
        )
        .field("currency")
        .unique()
        .to_pylist()
    }
    return found.pop() if len(found) == 1 else None


def possible_marks(texts: pa.Array) -> set[DecimalMark]:
    """The decimal marks under which these distinct texts read as numbers."""
    shares = {mark: share_matching(texts, NUMBER[mark]) for mark in MARKS}
    return {mark for mark in MARKS if shares[mark] >= max(MIN_NUMBER_SHARE, *shares.values())}

"""Rules for text that the baseline never holds: of another type, respelled, or noise."""

import re

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from advval_dagster.engine.columns.column import MISSING, Column
from advval_dagster.engine.columns.kinds import DATE, LABEL, NUMBER
from advval_dagster.engine.columns.parsing import matches
from advval_dagster.engine.patterns.tally import Tally
from advval_dagster.engine.sample.marginals import NEARLY_ALL, NEW_RATIO, NOTABLE_SHARE
from advval_dagster.result.wording import COMMON

# What the text of each type looks like, for a column that holds too much else to be read as one.
TYPES = {"number": NUMBER.pattern, "date": DATE.pattern, "flag": "^(?i:true|false)$"}


def another_type(tally: Tally) -> np.ndarray:
    """Text among numbers, dates or flags; or numbers and dates among text."""
    column, known = tally.column, tally.known[1:]
    if not len(column.labels) or not known.any():
        return tally.nothing
    is_typed = np.arange(len(known)) < len(column.numbers)
    if column.kind is LABEL:
        if (name := usual_type(column, tally.known)) is None:
            return tally.nothing
        is_typed = column.remembered(name, lambda: matches(column.labels, TYPES[name]))
    for usual in (is_typed, ~is_typed):
        if known @ usual > NEARLY_ALL * known.sum():
            return np.append(False, ~usual)[tally.level]
    return tally.nothing


def usual_type(column: Column, counts: np.ndarray) -> str | None:
    """The type of a column's commonest value; None for plain text."""
    level = 1 + int(counts[1:].argmax())
    if level <= len(column.numbers):
        return column.kind.name
    label = column.label(level)
    return next((name for name, pattern in TYPES.items() if re.match(pattern, label)), None)


def respelled(tally: Tally) -> np.ndarray:
    """A label that differs from one of the baseline's only in case, spacing or padding zeros.

    The baseline's own rare spellings count too, so that typed text shows how messy it always is.
    """
    known, first = tally.known, first_spellings(tally.column)
    if first is None:
        return tally.nothing
    otherwise = (np.bincount(first, known)[first] - known)[tally.level]
    is_rare = (tally.held <= tally.copies) | (NEW_RATIO * tally.held < otherwise)
    return is_rare & (otherwise > 0)


def noise(tally: Tally) -> np.ndarray:
    """Labels that occur once or twice, in a column whose labels are a fixed set."""
    known = tally.known[1:]
    if tally.column.kind is not LABEL or NEW_RATIO * known @ (known <= tally.copies) >= known.sum():
        return tally.nothing
    rare = tally.incoming[1:] <= 2 * tally.copies
    new, incoming = tally.incoming[1:] @ (rare & (known == 0)), tally.incoming.sum()
    if new < min(COMMON, NOTABLE_SHARE * incoming):  # so few may be new villages or products
        return tally.nothing
    return (tally.held + tally.count <= 2 * tally.copies) & (tally.level != MISSING)


def first_spellings(column: Column) -> np.ndarray | None:
    """For each level, the first one that is spelled alike; None if no two are."""

    def find() -> np.ndarray | None:
        labels = column.labels
        if not pc.all(pc.string_is_ascii(labels)).as_py():
            labels = pc.utf8_normalize(labels, "NFKD")
        labels = pc.utf8_lower(pc.utf8_trim_whitespace(labels))
        # Without any separator comes first, since that is quick and few labels are then alike.
        for plain in (_without_separators, _without_spaces):
            first = merged_levels(pc.ascii_ltrim(plain(labels), "0"))
            if (first == np.arange(len(first))).all():
                return None
        return first

    is_text = column.kind is LABEL and len(column.labels)
    return column.remembered("spellings", find) if is_text else None


def merged_levels(labels: pa.Array) -> np.ndarray:
    """For each level, the first one whose rewritten label is the same."""
    groups = labels.dictionary_encode().indices.to_numpy()  # numbered as they first occur
    first = np.flatnonzero(np.diff(np.maximum.accumulate(groups), prepend=-1))
    return np.insert(1 + first[groups], 0, 0)


def _without_separators(labels: pa.Array) -> pa.Array:
    content = np.bincount(np.frombuffer(labels.buffers()[2] or b"", np.uint8), minlength=128)
    for separator in (one for one in " _-.\t" if content[ord(one)]):
        labels = pc.replace_substring(labels, separator, "")
    return labels


def _without_spaces(labels: pa.Array) -> pa.Array:
    """What joins two words is a space, but what stands between digits or at an end has a meaning:
    "1.5" is not "15", and "A-" is not "A"."""
    return pc.replace_substring_regex(labels, r"(\D)[ _.\t-]+(\D)|(\D) +| +(\D)", r"\1\2\3\4")

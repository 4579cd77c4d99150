"""Values as they may be shown. Results travel to logs and chat, so rare text never is."""

import math

import numpy as np

from advval_dagster.engine.columns import GAP, Column
from advval_dagster.engine.parsing import Kind

COMMON = 20  # rows that must share a text before it is shown
MAX_TEXT = 40
DURATION_UNITS = (("days", 86_400), ("hours", 3600), ("minutes", 60), ("seconds", 1))


def amount(value: float, kind: Kind = "number", step: float = 0) -> str:
    """A number, date or duration: three digits, or enough to show a difference of `step`."""
    if not math.isfinite(value):
        return str(value)
    if kind == "date":
        to_the_day = value % 86_400 == 0 if not step else step >= 86_400
        return str(
            np.datetime64(int(value), "s").astype("M8[D]" if to_the_day else "M8[s]")
        ).replace("T", " ")
    if kind == "duration":
        unit, size = next((u for u in DURATION_UNITS if abs(value) >= 2 * u[1]), DURATION_UNITS[-1])
        return f"{amount(value / size, step=step / size)} {unit}"
    digits = 3
    if value and 0 < step < math.inf:
        digits = min(max(3, math.ceil(math.log10(abs(value)) - math.log10(step))), 15)
    rounded = float(f"{value:.{digits}g}") + 0.0
    return f"{rounded:.15g}" if abs(rounded) < 1e4 else f"{rounded:,.15g}"


def level_name(column: Column, level: int) -> str | None:
    """The level's value; None if it is too rare to show."""
    if level == GAP:
        return "missing"
    if column.counts[level] < COMMON:
        return None
    if level <= len(column.numbers):
        value = column.numbers[level - 1]
        exact = 1 if value == np.floor(value) else abs(value) * 1e-5
        return amount(value, column.kind, exact if column.kind == "number" else 0)
    text = column.labels[level - 1 - len(column.numbers)].as_py()
    return repr(text if len(text) <= MAX_TEXT else f"{text[:MAX_TEXT]}...")

"""Values as they may be shown. Results travel to logs and chat, so rare ones never are."""

from advval_dagster.engine.columns.column import MISSING, Column
from advval_dagster.engine.columns.kinds import NUMBER, Quantity
from advval_dagster.engine.columns.precision import FLOAT32_ERROR
from advval_dagster.result.wording import COMMON

MAX_TEXT = 40  # characters, from both ends: long labels often share their beginning


def level_name(column: Column, level: int) -> str | None:
    """The level's value; None if it is too rare to show."""
    if level == MISSING:
        return "missing"
    if column.counts[level] < COMMON:
        return None
    if level <= len(column.numbers):
        return number_name(column, float(column.numbers[level - 1]))
    return shortened(column.label(level))


def number_name(column: Column, value: float) -> str:
    assert isinstance(column.kind, Quantity)
    exact = 1 if value.is_integer() else abs(value) * FLOAT32_ERROR
    return column.kind.format(value, exact if column.kind is NUMBER else 0)


def shortened(text: str) -> str:
    return repr(
        text if len(text) <= MAX_TEXT else f"{text[: MAX_TEXT // 2]}...{text[-MAX_TEXT // 2 :]}"
    )

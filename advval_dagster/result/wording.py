"""How shares and names are written, in findings and reports alike."""

from collections.abc import Sequence

COMMON = 20  # rows that must share a value before it is shown
MATERIAL_RELIANCE = 0.05  # a refit alone moves a model's skill by a few hundredths


def percent(share: float) -> str:
    return f"{share:.1%}" if 0 < share < 0.095 or 0.99 < share < 1 else f"{share:.0%}"


def skill_cost(reliance: float, target: str) -> str:
    return f"about {percent(reliance)} of a model's skill at predicting {target!r}"


def quoted(names: Sequence[str], most: int = 20) -> str:
    shown = ", ".join(map(repr, names[:most]))
    return shown if len(names) <= most else f"{shown} and {len(names) - most:,} more"

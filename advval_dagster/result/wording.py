"""How shares and names are written, in findings and reports alike."""

from collections.abc import Sequence

COMMON = 20  # rows that must share a value before it is shown
MATERIAL_RELIANCE = 0.05  # a refit alone moves a model's skill by a few hundredths


def percent(share: float) -> str:
    """Never 0% or 100%, unless it is."""
    if 0 < share < 0.0005:
        return "under 0.1%"
    if 0.9995 <= share < 1 - 1e-9:  # shares that are summed may miss 1 by rounding
        return "over 99.9%"
    return f"{share:.1%}" if 0 < share < 0.095 or 0.99 < share < 0.9995 else f"{share:.0%}"


def skill_cost(reliance: float, target: str) -> str:
    return f"about {percent(reliance)} of a model's skill at predicting {target!r}"


def quoted(names: Sequence[str], most: int = 20) -> str:
    shown = ", ".join(map(repr, names[:most]))
    return shown if len(names) <= most else f"{shown} and {len(names) - most:,} more"

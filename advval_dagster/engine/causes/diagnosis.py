"""What went wrong with a culprit, and what to do about it."""

import numpy as np

from advval_dagster.engine.causes.catalogue import Finding, find_cause
from advval_dagster.engine.columns.column import MISSING, Column
from advval_dagster.engine.columns.display import level_name
from advval_dagster.engine.columns.kinds import DATE, LABEL, NUMBER, Quantity
from advval_dagster.engine.sample.marginals import Marginals
from advval_dagster.engine.sample.sample import Sample
from advval_dagster.engine.stats.distances import value_distance
from advval_dagster.result import Cause
from advval_dagster.result.wording import percent
from advval_dagster.settings import Settings

REMEDIES: dict[Cause, str] = {
    "unit": "Re-derive it in one unit on both sides.",
    "offset": (
        "Re-derive it: check the reference date or zero point. If the move is real, reweight."
    ),
    "time": "Drop it, or re-derive it as an age or interval.",
    "missing": "Re-derive it: check the source or join that fills it. If that is gone, drop it.",
    "placeholder": "Re-derive it, with missing values written the same way on both sides.",
    "labels": "Re-derive it with one set of labels on both sides, or drop it.",
    "precision": "Re-derive it at one precision: check for a cast or an export that rounds.",
    "truncated": "Re-derive it at full length: check the field's width.",
    "spread": (
        "Re-derive it if a scaler was fitted on one side only. If the change is real, reweight."
    ),
    "relation": "Re-derive it: check the join, or a sort, that puts it on each row.",
    "distribution": (
        "Reweight the training rows if the shift is real; otherwise re-derive or drop it."
    ),
}


def diagnose(sides: Marginals, partner: Column | None, sample: Sample) -> Finding:
    if partner is not None and sides.match() and not _differs(sides):
        return Finding("relation", _relation(sides.column, partner, sample))
    return find_cause(sides) or Finding("distribution", describe_shift(sides))


def remedy(finding: Finding, column: Column, settings: Settings, group: str | None) -> str:
    advice = REMEDIES[finding.kind]
    if column.name == group:
        return f"Drop it from the features, and set group={group!r} if the split is by entity."
    if column.kind is DATE and settings.time_column is None and not finding.defect:
        return f"{advice} If the split is past against future, set time_column={column.name!r}."
    return advice


def describe_shift(sides: Marginals) -> str:
    """The quantiles or shares that moved most."""
    column = sides.column
    parts = []
    if sides.share_moved(MISSING):
        train, test = map(percent, sides.shares[:, MISSING])
        parts.append(f"{train} is missing in train and {test} in test")
    filled = sides.without(MISSING)
    changes = np.abs(filled.shares[1] - filled.shares[0])
    aspect, in_aspect = filled.most_changed_derived()
    in_order = value_distance(*filled.values()) if len(column.numbers) > 8 else 0
    if in_order > changes.max() and in_order >= max(0.7 * in_aspect, filled.total_variation() / 2):
        parts.append(_quantiles(*filled.values(), column))
    elif aspect is not None and in_aspect > max(sides.tolerance, 2 * changes.max()):
        train, test = (NUMBER.format(side.mean()) for side in filled.values(filled.derived[aspect]))
        parts.append(f"its {aspect} averages {train} in train and {test} in test")
    else:
        if column.levels > 20 and (turnover := filled.total_variation()) > 0.05:
            parts.append(f"about {percent(turnover)} of its rows have moved to other values")
        for level in np.argsort(-changes, kind="stable")[: 1 if column.levels <= 3 else 2]:
            name = level_name(column, level) or ("one value" if changes[level] > 0.05 else None)
            if name and changes[level]:
                train, test = map(percent, sides.shares[:, level])
                parts.append(f"{name} is {train} of train and {test} of test")
    return (
        "; ".join(parts or ["its rare values, or the words in them, differ between the sides"])
        + "."
    )


def _differs(sides: Marginals) -> bool:
    return sides.order_distance() > 1.95 * sides.noise


def _quantiles(train: np.ndarray, test: np.ndarray, column: Column) -> str:
    assert isinstance(column.kind, Quantity)
    old, new = (np.quantile(side, [0.1, 0.5, 0.9], method="nearest") for side in (train, test))
    step = float(np.abs(new / 4 - old / 4).max())
    before, after = (
        ", ".join(column.kind.format(value, step) for value in side) for side in (old, new)
    )
    return f"its 10th, 50th and 90th percentiles are {before} in train and {after} in test"


def _relation(column: Column, partner: Column, sample: Sample) -> str:
    train, test = (_association(column, partner, sample.is_test == side) for side in (False, True))
    if max(train, test) < 0.05:
        return f"unchanged alone, but it differs together with others, among them {partner.name!r}."
    change = "relates differently to"
    if test < train / 2 or train < test / 2:
        change = "no longer follows" if test < train else "now follows"
    return (
        f"unchanged alone, but it {change} {partner.name!r}: "
        f"their association is {train:.2f} in train and {test:.2f} in test."
    )


def _association(first: Column, second: Column, rows: np.ndarray) -> float:
    """Cramer's V on coarse values, corrected for bias: 0 if unrelated, 1 if one fixes the other."""
    cells = []
    for column in (first, second):
        coarse = np.arange(column.levels)
        if column.kind is not LABEL and column.levels > 8:
            coarse = (np.cumsum(column.counts) - column.counts // 2 - 1) * 4 // len(column.codes)
        cells.append(np.unique(coarse[column.codes[rows]], return_inverse=True)[1])
    one, other = cells
    sizes = one.max() + 1, other.max() + 1
    pairs, counts = np.unique(one * sizes[1] + other, return_counts=True)
    expected = np.bincount(one)[pairs // sizes[1]] * np.bincount(other)[pairs % sizes[1]]
    by_chance = (sizes[0] - 1) * (sizes[1] - 1) / (len(one) - 1)
    beyond = max(0, np.sum(counts**2 / expected) - 1 - by_chance)
    return float(np.sqrt(min(1, beyond / max(min(sizes) - 1 - by_chance, 1))))

"""Name what happened to a column, and say it in a sentence whose figures the data bears out."""

from dataclasses import dataclass, replace

import numpy as np

from advval_dagster.engine.columns.column import MISSING
from advval_dagster.engine.columns.kinds import DATE
from advval_dagster.engine.columns.lists import Lists
from advval_dagster.engine.columns.vectors import Vectors
from advval_dagster.engine.detect.evidence import Evidence
from advval_dagster.engine.explain.hit_rows import HitRows, hit_rows
from advval_dagster.engine.explain.sentences import Sentence, of_pattern
from advval_dagster.engine.explain.shift import changed_relation, describe_shift, only_gaps
from advval_dagster.engine.explain.terms import changed_terms
from advval_dagster.engine.explain.vectors import changed_direction
from advval_dagster.engine.explain.where import condition
from advval_dagster.engine.history.series import LEVEL
from advval_dagster.engine.patterns.alterations import emptied, frozen, truncated
from advval_dagster.engine.patterns.pattern import Pattern
from advval_dagster.engine.patterns.rescaling import (
    MOST_USUAL_IN_PART,
    Moved,
    Rescaled,
    partly_rescaled,
    transformed,
)
from advval_dagster.engine.patterns.search import item_sides, within
from advval_dagster.engine.patterns.unseen import FAR, GAPS, PLACEHOLDER, SIGN, SPIKE, TYPE, Unseen
from advval_dagster.engine.sample.marginals import FEW_VALUES, Marginals
from advval_dagster.result.wording import COMMON, percent
from advval_dagster.settings import Cause


@dataclass(frozen=True)
class Explanation:
    """Evidence in words.

    Attributes:
        share: Of test's rows that are hit.
        sides: The rows that show it best.
        hit: For a defect in test, the rows that may have it.
    """

    kind: Cause
    text: str
    share: float
    sides: Marginals
    hit: HitRows | None = None


def explain(evidence: Evidence, is_defect: bool) -> Explanation:
    if isinstance(evidence.pattern, Unseen):
        evidence = _with_plainest_pattern(evidence, evidence.pattern, is_defect)
    sides, share = evidence.sides, 0.0 if evidence.is_in_train else evidence.share
    if evidence.pattern is not None:
        kind, text = of_pattern(evidence.pattern, sides)
    elif evidence.departure is not None and not evidence.is_within:
        (kind, text), share = _outside_history(evidence), _share_outside(evidence)
    else:
        kind, text = _drift(evidence)
        share *= sides.shares[1, MISSING] if kind == "missing" else 1
    if evidence.segment is not None:
        place = f"{condition(evidence.segment)} ({percent(evidence.segment_share)} of test)"
        speaks_of_segment = evidence.is_within or evidence.pattern is None
        text = f"{place}: {text}" if speaks_of_segment else f"{text} Those rows lie {place}."
        sides = sides if evidence.is_within else within(sides, evidence.segment) or sides
    hit = hit_rows(evidence) if is_defect and not evidence.is_in_train else None
    if hit and hit.mixed_share:
        text += (
            " The bad rows cannot be told from the good ones, so any of "
            f"{percent(hit.mixed_share)} of test may be hit."
        )
    return Explanation(kind, text, min(share, 1.0), sides, hit)


def _with_plainest_pattern(evidence: Evidence, unseen: Unseen, is_defect: bool) -> Evidence:
    """Foreign values are often only the visible part of something simpler, such as a factor."""
    assert unseen.hit is not None
    sides, segment = evidence.sides, evidence.segment
    is_too_rare = unseen.counted and sides.counts[1] @ unseen.hit < COMMON
    if not is_defect or not unseen.side or unseen.rule is TYPE or is_too_rare:
        return evidence
    inner = segment and within(sides, segment)
    if inner and (found := _simpler(inner, unseen)):
        return replace(evidence, sides=inner, pattern=found, is_within=True)
    found = _simpler(sides, unseen)
    if found is None and unseen.rule in (FAR, SIGN, None) and len(sides.column.numbers):
        found = partly_rescaled(sides, unseen.hit)
    return evidence if found is None else replace(evidence, pattern=found)


def _simpler(sides: Marginals, unseen: Unseen) -> Pattern | None:
    if isinstance(sides.column.contents, Lists):
        items = item_sides(sides)
        return None if items is None else transformed(items)
    if unseen.rule is GAPS:
        return emptied(sides)
    if unseen.rule is PLACEHOLDER or (sides.column.contents and unseen.rule is not SPIKE):
        return None
    if sides.is_varied(0) and np.count_nonzero(sides.counts[1] * unseen.hit) <= FEW_VALUES:
        # So few values are codes and no multiples, unless a common value has moved with the rest.
        moved = transformed(sides) if unseen.rule is SPIKE else None
        return frozen(sides) or truncated(sides) or (moved if isinstance(moved, Moved) else None)
    # A guess must fit well, however much the column moves: the verdict does not hang on it.
    sides = replace(sides, usual=sides.usual and min(sides.usual, MOST_USUAL_IN_PART))
    return frozen(sides) or _accounting_for(unseen, transformed(sides), sides) or truncated(sides)


def _accounting_for(unseen: Unseen, guess: Pattern | None, sides: Marginals) -> Pattern | None:
    """A slight drift of all rows may fit well, and still not be why a few of them are foreign."""
    if not isinstance(guess, Moved | Rescaled) or unseen.hit is None:
        return guess
    train, foreign = sides.values()[0], sides.without(~unseen.hit).values()[1]
    if not len(foreign):
        return guess
    typical, reach = foreign[len(foreign) // 2], train[-1] / 2 - train[0] / 2
    undone = typical - guess.offset if isinstance(guess, Moved) else typical / guess.factor
    return guess if train[0] - reach <= undone <= train[-1] + reach else None


def _drift(evidence: Evidence) -> Sentence:
    """For a difference that is no defect. A pattern then only describes it."""
    sides = evidence.sides
    if evidence.partner and (text := changed_relation(sides, evidence.partner)):
        return "relation", text
    if text := only_gaps(sides):
        return "missing", text
    if isinstance(sides.column.contents, Vectors) and (text := changed_direction(sides)):
        return "direction", text
    pattern = None if sides.share_moved(MISSING) else transformed(sides)
    if isinstance(pattern, Rescaled):
        factor = float(f"{pattern.factor:.3g}" if not pattern.is_unit else f"{pattern.factor:.2g}")
        return "distribution", f"test's values are about {factor:g} times train's."
    kind, text = of_pattern(pattern, sides) if pattern else ("unit", "")
    return (kind, text) if kind != "unit" else ("distribution", describe_shift(sides))


def _outside_history(evidence: Evidence) -> Sentence:
    assert evidence.departure is not None
    departure, sides = evidence.departure, evidence.sides
    kind, text = departure.forecast.series.kind, departure.explanation()
    if kind == "distribution" and (terms := changed_terms(sides)):
        return kind, f"{terms}. {text[0].upper()}{text[1:]}"
    pattern = transformed(sides) if departure.forecast.series.name.startswith(LEVEL) else None
    if isinstance(pattern, Moved):
        kind = "time" if sides.column.kind is DATE else "offset"
    return kind, text


def _share_outside(evidence: Evidence) -> float:
    assert evidence.departure is not None
    forecast, at = evidence.departure.forecast, evidence.departure.first
    change = np.abs(forecast.series.values[at] - forecast.expected[at])
    return evidence.share * (change if forecast.series.unit == "share" else 1.0)

"""A sentence for each pattern."""

import math

import numpy as np

from advval_dagster.engine.columns.column import MISSING
from advval_dagster.engine.columns.display import level_name
from advval_dagster.engine.columns.kinds import DATE, DURATION, LABEL, NUMBER, Quantity
from advval_dagster.engine.columns.lists import Lists
from advval_dagster.engine.columns.vectors import Vectors
from advval_dagster.engine.detect.entities import EntityChange
from advval_dagster.engine.detect.schema import LostColumn, NewColumn
from advval_dagster.engine.detect.shares import GoneLabel, MoreGaps, NewLabels
from advval_dagster.engine.explain.factors import factor_text
from advval_dagster.engine.explain.rare import of_rare_values
from advval_dagster.engine.explain.vectors import vector_fault
from advval_dagster.engine.patterns.alterations import (
    Emptied,
    FilledGaps,
    Frozen,
    Relabelled,
    Rounded,
    Truncated,
)
from advval_dagster.engine.patterns.pattern import Pattern
from advval_dagster.engine.patterns.rescaling import Fahrenheit, Moved, Rescaled, Widened
from advval_dagster.engine.patterns.search import item_sides
from advval_dagster.engine.patterns.swaps import Swapped
from advval_dagster.engine.patterns.tally import Tally
from advval_dagster.engine.patterns.unseen import Counted, Unseen, rules_for
from advval_dagster.engine.patterns.unseen_labels import first_spellings, usual_type
from advval_dagster.engine.sample.marginals import SIDES, Marginals
from advval_dagster.result.wording import COMMON, percent
from advval_dagster.settings import Cause

Sentence = tuple[Cause, str]
TIME_UNITS = ("days", "hours", "minutes", "seconds")
MOST_EXAMPLES = 3


def of_pattern(pattern: Pattern, sides: Marginals) -> Sentence:
    column, share = sides.column, percent(pattern.share)
    own, other = SIDES[pattern.side], SIDES[1 - pattern.side]
    if isinstance(pattern, LostColumn | NewColumn):
        return "schema", _of_schema(pattern)
    is_of_rows = isinstance(
        pattern, Emptied | FilledGaps | Frozen | MoreGaps | Swapped
    ) or _is_gaps(pattern)
    if isinstance(column.contents, Lists) and not is_of_rows:
        return _of_items(pattern, sides)
    match pattern:
        case EntityChange():
            return _of_entities(pattern, sides)
        case Unseen(counted=Counted() as counted) if sides.counts[1] @ pattern.hit < COMMON:
            return of_rare_values(pattern, counted, sides)
        case Emptied() | Unseen() | MoreGaps() if pattern.hit is not None:
            return _of_rows(pattern, pattern.hit, sides)
        case FilledGaps(hit=np.ndarray() as hit):
            return "placeholder", _filling(sides, hit)
        case Frozen(level=level):
            value = level_name(column, level)
            others = percent(1 - sides.shares[0, [MISSING, level]].sum())
            named = f", {value}" if value and not column.contents else ""
            return "frozen", f"test has one value only{named}, where {others} of train has others."
        case Rounded(places=places):
            lost = _rounding(places) if column.kind is NUMBER else _time_rounding(places)
            return "precision", f"{other} {lost}, where {share} of {own} is finer."
        case Truncated(length=length):
            text = f"{own}'s text stops at {length} characters; {share} of {other}'s is longer."
            return "truncated", text
        case Relabelled(gone=gone, hit=np.ndarray() as hit):
            return "labels", _relabelling(sides, gone, hit)
        case Swapped(partner=partner):
            return "swapped", f"it has traded places with {partner!r}, whose values it has in test."
        case Rescaled(hit=hit):
            train, test = sides.values()
            test = test if hit is None else sides.without(~hit).values()[1]
            rows = "test" if hit is None else f"about {share} of test"
            return "unit", f"{rows} is {factor_text(pattern.factor, pattern.error, train, test)}."
        case Fahrenheit():
            return "unit", f"{own} is about 1.8 times {other} plus 32, as Fahrenheit is to Celsius."
        case Moved(offset=offset) if column.kind is DATE:
            way = "later" if offset > 0 else "earlier"
            return "time", f"test's dates lie about {DURATION.format(abs(offset))} {way}."
        case Moved(offset=offset) if isinstance(column.kind, Quantity):
            way = "plus" if offset > 0 else "minus"
            return "offset", f"test is train {way} about {column.kind.format(abs(offset))}."
        case Widened(factor=factor):
            times = float(f"{factor:.2g}")
            return "spread", f"test has the same centre, and is {times:g} times as wide."
        case NewLabels(hit=np.ndarray() as hit):
            examples = _examples(sides, hit, side=1)
            return (
                "labels",
                f"{share} of test has common labels that train's sample lacks{examples}.",
            )
        case GoneLabel(hit=np.ndarray() as hit):
            value = level_name(column, int(hit.argmax())) or "one value"
            return "labels", f"{value} is {share} of train, and never occurs in test's sample."
    raise NotImplementedError(pattern)


def _of_schema(pattern: LostColumn | NewColumn) -> str:
    if isinstance(pattern, NewColumn):
        return "it is new: only test has this column."
    if pattern.new_name is None:
        return "test lacks this column."
    return f"it seems to have been renamed: test lacks it, and has {pattern.new_name!r} instead."


def _of_entities(pattern: EntityChange, sides: Marginals) -> Sentence:
    some = f"for {pattern.entities:,} of the entities compared ({percent(pattern.share)})"
    if pattern.is_fixed:
        kind: Cause = "labels" if sides.column.kind is LABEL else "distribution"
        return kind, f"it has changed {some}, though an entity's value normally stays the same."
    typically = f", typically to {pattern.ratio:.3g} times its value" if pattern.ratio else ""
    return "distribution", f"it has jumped {some}{typically}: far more than in past periods."


def _is_gaps(pattern: Pattern) -> bool:
    return pattern.hit is not None and bool(pattern.hit[MISSING])


def _of_items(pattern: Pattern, sides: Marginals) -> Sentence:
    items = item_sides(sides)
    if items is None:
        return "distribution", "one side's lists hold items, and the other's hold none."
    if isinstance(pattern, Unseen):
        tally = Tally.of(items, pattern.side)
        rules = [
            rule
            for rule in rules_for(items.column)
            if pattern.rule is None or rule.name == pattern.rule.name
        ]
        hit = np.any([rule.picks(tally) for rule in rules], axis=0)
        pattern = Unseen(rule=pattern.rule, hit=hit, side=pattern.side)
    kind, text = of_pattern(pattern, items)
    return kind, f"among its items, {text}"


def _of_rows(pattern: Pattern, hit: np.ndarray, sides: Marginals) -> Sentence:
    """For a pattern that picks some rows by their values."""
    column, side = sides.column, pattern.side
    if hit[MISSING]:
        train, test = map(percent, sides.shares[:, MISSING])
        return "missing", f"{train} missing in train, {test} in test."
    rule = pattern.rule.name if isinstance(pattern, Unseen) and pattern.rule else None
    rows, there = sides.counts[side] @ hit, sides.shares[1 - side] @ hit
    some = f"{percent(sides.shares[side] @ hit)} of {SIDES[side]}"
    if isinstance(pattern, Unseen) and pattern.counted:
        some = f"{percent(pattern.share)} of test ({pattern.counted.rows:,} rows)"
    elif rows < COMMON:
        some = f"{some} ({rows} sampled row{'s' * int(rows > 1)})"
    against = f"against {percent(there) if there else 'none'} of {SIDES[1 - side]}"
    if isinstance(column.contents, Vectors):
        kind, fault = vector_fault(rule, sides, hit, side)
        return kind, f"{some} has {fault}, {against}."
    levels = np.flatnonzero(hit & (sides.counts[side] > 0))
    if rule == "respelled":
        example = _respelling(sides, hit)
        return "labels", f"{some} has train's labels in another case or spacing{example}."
    if rule == "type":
        usual = usual_type(column, sides.counts[0])
        text = f"text in place of a {usual}" if usual else "a number or a date in place of text"
        return "labels", f"{some} is {text}{_examples(sides, hit, side, 1)}, {against}."
    if rule == "noise":
        return "labels", f"{some} has labels that occur only once or twice, {against}."
    if (len(levels) <= MOST_EXAMPLES and rule != "far") or len(levels) == 1:
        names = [level_name(column, level) for level in levels.tolist()]
        value = " or ".join(filter(None, names)) if all(names) else None
        value = value or ("one value" if len(levels) == 1 else f"one of {len(levels)} values")
        never = f"which is never in {SIDES[1 - side]}"
        if rows >= COMMON or rule != "far":
            return "placeholder", f"{some} is {value}, {against if there else never}."
    if not isinstance(column.kind, Quantity) or not sides.without(~hit).values()[side].size:
        return "labels", f"{some} has values unlike the usual ones, {against}."
    return "distribution", _far_values(sides, column.kind, hit, side, some, against)


def _far_values(
    sides: Marginals, kind: Quantity, hit: np.ndarray, side: int, some: str, against: str
) -> str:
    values, usual = sides.without(~hit).values()[side], sides.values()[1 - side]
    text = f"{some} lies far outside the usual values"
    if len(values) >= COMMON:  # the median of fewer would give a row away
        text = f"{some} lies around {kind.format(float(np.median(values)))}"
    if len(usual) < COMMON:
        return f"{text}, {against}."
    start, end = map(kind.format, np.quantile(usual, [0.05, 0.95]).tolist())
    return f"{text}, {against}; nine tenths of {SIDES[1 - side]} lie from {start} to {end}."


def _examples(sides: Marginals, hit: np.ndarray, side: int, most: int = MOST_EXAMPLES) -> str:
    commonest = np.argsort(-sides.counts[side] * hit, kind="stable")[:most]
    names = [level_name(sides.column, level) for level in commonest.tolist() if hit[level]]
    return f", such as {' and '.join(filter(None, names))}" if any(names) else ""


def _respelling(sides: Marginals, hit: np.ndarray) -> str:
    first, (train, test) = first_spellings(sides.column), sides.counts
    assert first is not None
    new = int((test * hit).argmax())
    old = int((train * (first == first[new])).argmax())
    names = [level_name(sides.column, level) for level in (new, old)]
    return f", such as {names[0]} for {names[1]}" if all(names) else ""


def _filling(sides: Marginals, hit: np.ndarray) -> str:
    value = level_name(sides.column, int(hit.argmax())) or "one value"
    (gaps_before, gaps_now), (before, now) = (
        map(percent, own) for own in (sides.shares[:, MISSING], sides.shares @ hit)
    )
    return (
        f"its gaps were filled with {value}, which is {before} of train and {now} of test, while "
        f"missing values went from {gaps_before} to {gaps_now}."
    )


def _relabelling(sides: Marginals, gone: np.ndarray, hit: np.ndarray) -> str:
    share = percent(sides.shares[1] @ hit)
    if len(gone) > 1:
        return f"{len(gone)} labels are gone, and as many new ones make up {share} of test."
    gone_word = "all but gone" if sides.counts[1, gone[0]] else "gone"
    was, now = (level_name(sides.column, int(at)) or "one label" for at in (gone[0], hit.argmax()))
    return f"{was} is {gone_word}, and {now} has taken its place in {share} of test."


def _rounding(places: int) -> str:
    step = math.pow(10, -places)
    return "has lost its decimals" if places == 0 else f"is rounded to steps of {step:g}"


def _time_rounding(places: int) -> str:
    return f"is rounded to whole {TIME_UNITS[places]}"

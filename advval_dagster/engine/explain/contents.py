"""Describe and picture a difference within a column's values: in vectors, lists or free text."""

import numpy as np

from advval_dagster.engine.columns.kinds import NUMBER
from advval_dagster.engine.columns.vectors import Vectors
from advval_dagster.engine.explain.terms import changed_terms
from advval_dagster.engine.explain.vectors import changed_dimension, separation
from advval_dagster.engine.sample.marginals import Marginals
from advval_dagster.result import Histogram

UNEXPLAINED_VECTORS = "its vectors differ, but no single dimension, length or norm explains it"


def describe_contents(sides: Marginals) -> list[str]:
    """A clause for each thing that differs. Words come without the length, which follows them."""
    column = sides.column
    if isinstance(column.contents, Vectors):
        parts = list(filter(None, [separation(sides), _describe_dimension(sides)]))
    else:
        parts = [str(terms)] if (terms := changed_terms(sides)) else []
    if column.contents is not None:
        measure, distance = sides.most_changed_derived()
        values = list(sides.values(column.derived[measure])) if measure else []
        if distance > sides.tolerance and all(map(len, values)):
            step = abs(values[1].mean() - values[0].mean()) / 10
            train, test = (NUMBER.format(side.mean(), step) for side in values)
            parts.insert(0, f"its {measure} averages {train} in train and {test} in test")
    return parts


def _describe_dimension(sides: Marginals) -> str | None:
    if (dimension := changed_dimension(sides)) is None:
        return None
    name, by_level = dimension
    both = sides.values(by_level)
    step = max(side.std() for side in both) / 10
    old, new = (
        f"{NUMBER.format(side.mean(), step)} with a spread of {NUMBER.format(side.std())}"
        for side in both
    )
    return f"{name} changed most: it averages {old} in train, and {new} in test"


def terms_histogram(sides: Marginals) -> Histogram | None:
    """A row holds several terms, so these shares do not add up to 1."""
    if (terms := changed_terms(sides)) is None:
        return None
    train, test = np.round(terms.shares, 4).tolist()
    axis = f"{terms.unit}s that changed most"
    return Histogram(axis=axis, edges=(), labels=tuple(terms.names), train=train, test=test)

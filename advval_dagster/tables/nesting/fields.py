"""Which columns a nested one becomes, and how each is read from its cells."""

from collections import Counter
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import pandas as pd

from advval_dagster.errors import InputError
from advval_dagster.result.wording import COMMON
from advval_dagster.tables.limits import MAX_DEPTH, MAX_NAME_LENGTH
from advval_dagster.tables.nesting.cells import (
    CONTAINERS,
    as_object,
    as_series,
    is_null,
    may_hold_objects,
    objects_in,
)

OTHER_KEYS = "*"  # stands in a name for the keys that are no fields
# Where more keys than this are each in under half of the objects, keys are data, such as users.
MAX_OPTIONAL_KEYS, USUAL_SHARE = 50, 0.5

Step = Callable[[Any], Any]  # from a cell to a part of it


@dataclass(frozen=True)
class Field:
    """A column that is read from within a stored one.

    Attributes:
        lineage: The stored column's name, then that of each level down to its own.
        as_text: Its source gives plain values as text, at any depth.
    """

    lineage: tuple[str, ...]
    steps: tuple[Step, ...] = ()
    as_text: bool = False

    @property
    def name(self) -> str:
        return self.lineage[-1]

    @property
    def stored(self) -> str:
        return self.lineage[0]

    def read(self, cells: list[Any]) -> pd.Series:
        """From the stored column's decoded cells."""
        for step in self.steps:
            cells = list(map(step, cells))
        if self.as_text:
            cells = [c if c is None or isinstance(c, CONTAINERS) else str(c) for c in cells]
        return as_series(cells)

    def child(self, key: str, step: Step) -> "Field":
        return Field((*self.lineage, f"{self.name}.{key}"), (*self.steps, step))


def find_fields(
    parent: Field, sides: Sequence[list[Any]], named: Collection[str], whole: Collection[str]
) -> Iterator[Field]:
    """The columns that hold everything in `parent`, whose sampled cells are `sides`.

    A key that the settings have `named` is a field however rare. Those in `whole` stay one column.
    """
    if parent.name in whole:
        yield parent
        return
    keys = [[{key for one in objects_in(cell) for key in one} for cell in side] for side in sides]
    if not any(map(any, keys)):
        yield parent
        return
    if len(parent.steps) == MAX_DEPTH:
        raise too_deep(parent.name)
    chosen, has_others = _field_keys(keys, f"{parent.name}.", named)
    children = [parent.child(key, partial(_value, key)) for key in sorted(chosen)]
    if has_others:
        children.append(parent.child(OTHER_KEYS, partial(_other_values, chosen)))
    if has_others or any(_has_strays(cell) for side in sides for cell in side):
        yield replace(parent, steps=(*parent.steps, partial(_without_fields, chosen)))
    for child in children:
        cells = [list(map(child.steps[-1], side)) for side in sides]
        yield from find_fields(child, cells, named, whole)


def too_deep(name: str) -> InputError:
    return InputError(
        f"{name!r} is nested over the limit of {MAX_DEPTH} levels. Flatten it, or leave it out "
        f"with ignore={[name]!r}."
    )


def _field_keys(
    sides: list[list[set[str]]], prefix: str, named: Collection[str]
) -> tuple[frozenset[str], bool]:
    """Of each row's keys, those that name a field; and whether there are others."""
    counts = [Counter(key for keys in side for key in keys) for side in sides]
    rows: Counter[str] = sum(counts, Counter())
    usual = {
        key
        for own, objects in zip(counts, (sum(map(bool, side)) for side in sides), strict=True)
        for key, count in own.items()
        if count >= USUAL_SHARE * objects
    }
    candidates = rows.keys() if len(rows) - len(usual) <= MAX_OPTIONAL_KEYS else usual
    # A name is shown, so a key must be as common as any text that is.
    chosen = {
        key
        for key in candidates
        if rows[key] >= COMMON and len(prefix + key) <= MAX_NAME_LENGTH and key.isprintable()
    }
    asked = [f"{name}." for name in named if name.startswith(prefix)]
    chosen |= {key for key in rows for name in asked if name.startswith(f"{prefix}{key}.")}
    chosen.discard(OTHER_KEYS)
    return frozenset(chosen), len(chosen) < len(rows)


def _value(key: str, cell: Any) -> Any:
    """A list of objects gives the list of their values."""
    if isinstance(cell, dict) and key in cell:
        return None if is_null(cell[key]) else cell[key]
    if (found := as_object(cell)) is not None:
        return found.get(key)
    # Arrow's empty map is an empty list, and has no value, as an empty dict has none.
    return [_value(key, item) for item in cell] if may_hold_objects(cell) and len(cell) else None


def _other_values(fields: frozenset[str], cell: Any) -> Any:
    values = [one[key] for one in objects_in(cell) for key in sorted(one.keys() - fields)]
    return values or None


def _without_fields(fields: frozenset[str], cell: Any) -> Any:
    """The object's other keys; and whatever is no object, as it is."""
    if (found := as_object(cell)) is not None:
        return sorted(found.keys() - fields)
    return [_without_fields(fields, item) for item in cell] if may_hold_objects(cell) else cell


def _has_strays(cell: Any) -> bool:
    if is_null(cell) or as_object(cell) is not None:
        return False
    return any(map(_has_strays, cell)) if may_hold_objects(cell) else True

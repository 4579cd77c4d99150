"""Put fields in place of nested columns: in the samples, in later batches and in the settings."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import chain
from typing import Any

import numpy as np
import pandas as pd

from advval_dagster.errors import InputError
from advval_dagster.settings import Settings
from advval_dagster.tables.dialects import JSON
from advval_dagster.tables.limits import MAX_COLUMNS, MAX_SAMPLE_CELLS
from advval_dagster.tables.nesting.cells import decoded, is_nested
from advval_dagster.tables.nesting.fields import Field, find_fields, too_deep
from advval_dagster.tables.table import Batch, RowSample, Table


@dataclass(frozen=True)
class Nesting:
    """One table's fields, by the stored column that holds them."""

    fields: Mapping[str, Sequence[Field]] = field(default_factory=dict)

    @property
    def by_name(self) -> dict[str, Field]:
        return {one.name: one for one in chain(*self.fields.values())}

    def names(self, stored: Iterable[str]) -> list[str]:
        """The columns that these stored ones become."""
        own = {name: [one.name for one in fields] for name, fields in self.fields.items()}
        return [found for name in stored for found in own.get(name, [name])]

    def stored(self, names: Iterable[str]) -> list[str]:
        """The stored columns that hold these."""
        fields = self.by_name
        return list(dict.fromkeys(fields[n].stored if n in fields else n for n in names))

    def unnested(self, batch: Batch) -> Batch:
        """The batch, which now also gives fields."""
        if not (fields := self.by_name):
            return batch
        known: dict[tuple[str, bytes | None], list[Any]] = {}  # JSON is parsed once for all fields

        def column(name: str, rows: np.ndarray | None) -> pd.Series:
            if name not in fields:
                return batch.column(name, rows)
            key = fields[name].stored, None if rows is None else rows.tobytes()
            if key not in known:
                known[key] = decoded(batch.column(key[0], rows))
            return fields[name].read(known[key])

        return replace(batch, column=column)


def holding_fields(stored: Collection[str], names: Iterable[str]) -> set[str]:
    """Those of the stored columns of which `names` may be fields."""
    return {one for name in names if name not in stored for one in _parents(name) if one in stored}


def unnest(
    tables: Sequence[Table], samples: Sequence[RowSample], used: Collection[str], settings: Settings
) -> tuple[list[RowSample], list[Nesting]]:
    """Both sides get the same fields, so one that a side lacks is missing there."""
    named = {name for _, name in settings.named_columns()}
    roles = settings.role_columns
    whole = roles | set(settings.ignore).difference(*map(_parents, roles))
    columns = [dict(sample.columns) for sample in samples]
    fields: list[dict[str, list[Field]]] = [{} for _ in samples]
    for name in sorted(used):
        sides = [at for at, sample in enumerate(samples) if name in sample.columns]
        if not any(is_nested(samples[at].columns[name]) for at in sides):
            continue
        cells = [decoded(samples[at].columns[name]) for at in sides]
        room = min(MAX_COLUMNS, MAX_SAMPLE_CELLS // sum(map(len, cells))) - max(map(len, columns))
        found = _fields_within_limits(name, cells, named, whole, max(room, 0) + 1)
        for at, own in zip(sides, cells, strict=True):
            fields[at][name] = [replace(one, as_text=tables[at].dialect is JSON) for one in found]
            del columns[at][name]
            columns[at] |= {one.name: one.read(own) for one in fields[at][name]}
    unnested = [replace(one, columns=own) for one, own in zip(samples, columns, strict=True)]
    return unnested, list(map(Nesting, fields))


def naming_fields(settings: Settings, nestings: Iterable[Nesting], known: set[str]) -> Settings:
    """The settings, with its fields wherever they list a parent. `known` are all columns."""
    within: dict[str, list[str]] = {}
    for one in {n: f for nesting in nestings for n, f in nesting.by_name.items()}.values():
        for parent in one.lineage:
            within.setdefault(parent, []).append(one.name)

    def expanded(names: Iterable[str]) -> tuple[str, ...]:
        return tuple(found for name in names for found in within.get(name, [name]))

    # An ignored parent is not looked into, so its fields are unknown, and no mistake.
    ignored = [
        name
        for name in settings.ignore
        if name in known or set(settings.ignore).isdisjoint(_parents(name))
    ]

    # A field's own date counts over its parent's.
    def by_field(entries: Mapping[str, Any]) -> dict[str, Any]:
        parents_first = sorted(entries.items(), key=lambda item: item[0] in known)
        return {name: entry for parent, entry in parents_first for name in expanded([parent])}

    changes = {
        "features": settings.features and expanded(settings.features),
        "ignore": expanded(ignored),
        "keep": expanded(settings.keep),
        "accept": by_field(settings.accept),
        "new_normal": by_field(settings.new_normal),
    }
    return settings.model_copy(update=changes)


def _parents(name: str) -> list[str]:
    return [name[:at] for at, letter in enumerate(name) if letter == "."]


def _fields_within_limits(
    name: str, cells: list[list[Any]], named: set[str], whole: set[str], most: int
) -> list[Field]:
    found = []
    try:
        for one in find_fields(Field((name,)), cells, named, whole):
            found.append(one)
            if len(found) > most:
                raise InputError(
                    f"{name!r} has over {most:,} fields, which takes the sample past the limit of "
                    f"{MAX_COLUMNS:,} columns or {MAX_SAMPLE_CELLS:,} cells. Select fewer, or "
                    f"leave it out with ignore={[name]!r}."
                )
    except RecursionError:  # lists within lists, without end
        raise too_deep(name) from None
    return found

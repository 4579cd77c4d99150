"""Lots that follow from a row's values, so that the order of storage changes no sample.

TABLESAMPLE would take no view, and in several databases no seed. A hash alone would draw all
copies of a row or none. So the hash gives the *lowest* lot among a row's copies, and the others
lie evenly above it, which makes all of them independent and uniform. Rows whose hash is too high
for any copy to be drawn are dropped in the scan, and only the rest are sorted to number them.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import ibis
import ibis.expr.datatypes as dt
import pyarrow as pa

from advval_dagster.tables.warehouses.expressions import COUNT, LOT, Pool
from advval_dagster.tables.warehouses.ibis_functions import cast, is_among, modulo, row_hash
from advval_dagster.tables.warehouses.lots import LOTS, Census, lot_of

HASHED_COLUMNS = 16  # enough to spread the rows; the others only order those that tie


@dataclass(frozen=True)
class HashedLots:
    """Rows of one period whose keys are equal count as copies, even if that is by chance.

    Attributes:
        database: Ibis' name for the backend.
    """

    database: str
    pool: Pool

    def census(self, fetch: Callable[[ibis.Table], pa.Table]) -> Census:
        """In one scan. Keys are summed up by their order of magnitude of copies."""
        keyed = self._keyed()
        keys = keyed.aggregate(by=[*self.pool.by, "key"], same=keyed.count())
        summary = keys.aggregate(
            by=[*self.pool.by, keys.same.ln().ceil().name("magnitude")],
            **{COUNT: cast(keys.same.sum(), dt.int64)},
            keys=keys.count(),
            most=keys.same.max(),
            first=keys.key.min(),
            last=keys.key.max(),
        )
        found = fetch(summary)
        classes = found.to_pylist()
        # Where there are only two keys, both are known, and need not widen the draw for all.
        most = max((one["most"] for one in classes if one["keys"] > 2), default=1)
        crowded = {one[end] for one in classes if one["most"] > most for end in ("first", "last")}
        return Census(found.select([*self.pool.by, COUNT]), most, sorted(crowded))

    def candidates(self, census: Census, seed: Sequence[int], bound: Callable[[Any], Any]) -> Any:
        """With `LOT`, the rows whose lots may lie under the bound."""
        keyed = self._keyed()
        # The lowest of n lots is at least an nth of the chance that gives it.
        reach = cast(bound(keyed), dt.int64) * census.most_copies
        may_be_drawn = self._chance(keyed.key, seed) < reach
        if census.crowded:
            may_be_drawn |= is_among(self.database, keyed.key, census.crowded)
        kept, copies = keyed.filter(may_be_drawn), [*self.pool.by, "key"]
        numbered = kept.mutate(
            copy=ibis.row_number().over(group_by=copies, order_by=list(self.pool.sortable)),
            same=kept.key.count().over(group_by=copies),
        )
        return numbered.select(*self.pool.frame.columns, **{LOT: self._lot(numbered, seed)})

    def _lot(self, rows: ibis.Table, seed: Sequence[int]) -> Any:
        chance = self._chance(rows.key, seed).cast(dt.float64) / LOTS
        lowest = 1 - (1 - chance) ** (1 / rows.same.cast(dt.float64))
        own = lot_of(self._modulo(rows.key + rows.copy, LOTS), (*seed, 1), self._modulo)
        other = lowest + (1 - lowest) * own.cast(dt.float64) / LOTS
        # Not always the first in order, since rows that tie in the hash may differ elsewhere.
        lowest_copy = self._modulo(lot_of(rows.key, (*seed, 2), self._modulo), rows.same)
        return (ibis.ifelse(rows.copy == lowest_copy, lowest, other) * LOTS).floor()

    def _chance(self, key: Any, seed: Sequence[int]) -> Any:
        """Of the first degree, since a database hashes a row anew for each use of its key."""
        return lot_of(key, seed, self._modulo, degree=1)

    def _keyed(self) -> ibis.Table:
        frame, names = self.pool.frame, (*self.pool.by, *self.pool.sortable[:HASHED_COLUMNS])
        key = self._modulo(row_hash(self.database, [frame[name] for name in names]), LOTS)
        return frame.mutate(key=cast(key, dt.int64).abs())

    def _modulo(self, dividend: Any, divisor: Any) -> Any:
        return modulo(self.database, dividend, divisor)


def with_lots_by_place(database: str, pool: Pool, seed: Sequence[int]) -> ibis.Table:
    """Where nothing can be hashed, lots follow from a row's place in the sorted table."""
    own_modulo = partial(modulo, database)
    placed = pool.frame.mutate(place=ibis.row_number().over(order_by=list(pool.sortable)))
    key = own_modulo(cast(placed.place, dt.int64), LOTS)  # Spark's place has only 32 bits
    return placed.select(*pool.frame.columns, **{LOT: lot_of(key, seed, own_modulo)})

"""A baseline: a small frame that stands in for train. It is a stored format.

It has sampled rows under train's own columns, and three columns more. They hold plain values, so
that any writer keeps them, and say nothing about other rows, so that baselines can be concatenated.
"""

import json
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from advval_dagster.errors import InputError
from advval_dagster.tables.extremes import Extremes
from advval_dagster.tables.sources.pandas_frame import PandasTable, frame_batch
from advval_dagster.tables.table import (
    Answer,
    Batch,
    Header,
    RowSample,
    Selection,
    StandsFor,
    Table,
)

FORMAT = 1
VERSION = "advval_format"
WEIGHT = "advval_weight"  # how many rows of train this one stands for
# In one row of each period, as JSON: by column, the `Extremes` that the period's rows here lack.
EXTREMES = "advval_extremes"
PREFIX = "advval_"  # no column with it is one of train's
OWN_COLUMNS = (VERSION, WEIGHT, EXTREMES)
MAX_BASELINE_CELLS = 200_000_000


def as_baseline(
    rows: pd.DataFrame, weights: np.ndarray, extremes: Mapping[int, Mapping[str, Extremes]]
) -> pd.DataFrame:
    """`extremes` are by the position of the row that is to carry them."""
    carried = np.full(len(rows), None, object)
    for position, by_column in extremes.items():
        stored = {name: _stored(own) for name, own in by_column.items()}
        carried[position] = json.dumps(stored, separators=(",", ":"), default=str)
    own = {
        VERSION: np.int8(FORMAT),
        WEIGHT: weights.astype(float),
        EXTREMES: pd.array(carried, pd.StringDtype("pyarrow")),
    }
    return rows.reset_index(drop=True).assign(**own)


def is_baseline(frame: object) -> bool:
    return isinstance(frame, pd.DataFrame) and VERSION in frame.columns


def thinned(baseline: pd.DataFrame, size: int, seed: int) -> pd.DataFrame:
    """About `size` of its rows, which stand for as many rows of train as all did."""
    weights = baseline[WEIGHT].to_numpy(float)
    is_kept = np.random.default_rng(seed).random(len(weights)) * weights.sum() < size * weights
    is_kept |= baseline[EXTREMES].notna().to_numpy()
    periods = pd.factorize(weights)[0]
    gain = np.bincount(periods) / np.maximum(np.bincount(periods, is_kept), 1)
    return baseline.assign(**{WEIGHT: weights * gain[periods]})[is_kept]


def open_baseline(stored: Table) -> Table:
    """For a table that has the column `VERSION`, in whatever form it was saved."""
    side = stored.side
    if side == "test":
        raise InputError("test is a baseline, which can stand in for train only. Pass its rows.")
    if lost := [name for name in OWN_COLUMNS if name not in stored.names]:
        raise InputError(
            f"{side} is a baseline that has lost {lost[0]!r}. Keep all of its columns."
        )
    sample = stored.sample(stored.places, MAX_BASELINE_CELLS // len(stored.names), [0])
    if len(sample.positions) < sample.rows:
        raise InputError(
            f"{side} is a baseline of {sample.rows:,} rows, over the limit of "
            f"{MAX_BASELINE_CELLS:,} cells. Concatenate fewer periods."
        )
    columns = {name: series.reset_index(drop=True) for name, series in sample.columns.items()}
    versions, weights = (
        pd.to_numeric(columns.pop(name).astype(object)) for name in OWN_COLUMNS[:2]
    )
    if versions.isna().any() or not (weights >= 1).all():
        raise InputError(
            f"{side} mixes a baseline with other rows. Concatenate only what baseline() gave."
        )
    if (versions > FORMAT).any():
        raise InputError(
            f"This release reads baselines up to format {FORMAT}, and {side}'s is "
            f"{versions.max()}. Upgrade advval_dagster."
        )
    carried = columns.pop(EXTREMES).dropna()
    columns = {name: own for name, own in columns.items() if not name.startswith(PREFIX)}
    frame = pd.DataFrame(columns)
    common: dict[str, Any] = {"side": side, "header": Header.of(columns), "frame": frame}
    common |= {"dialect": stored.dialect, "is_file": stored.is_file}
    if (weights == 1).all():  # it holds all of train
        return PandasTable(**common)
    return BaselineTable(**common, stands_for=StandsFor(weights.to_numpy(float), _read(carried)))


@dataclass(frozen=True, kw_only=True, eq=False)
class BaselineTable(Table):
    """`map` gives the rows that it holds, as one batch that says what they stand for."""

    in_memory = True

    frame: pd.DataFrame
    stands_for: StandsFor

    def sample(self, columns: Selection, size: int, seed: Sequence[int]) -> RowSample:
        weights = self.stands_for.weights
        rows = round(weights.sum())
        lots = np.random.default_rng(seed).random(len(weights)) / weights
        drawn = np.argsort(lots, kind="stable")[: min(size, int(np.sum(lots < size / rows)))]
        positions, batch = np.sort(drawn), frame_batch(self.frame, columns, 0, self.side)
        return RowSample(rows, positions, {name: batch.column(name, positions) for name in columns})

    def map(self, work: Callable[[Batch], Answer], columns: Selection) -> Iterator[Answer]:
        batch = frame_batch(self.frame, columns, 0, self.side)
        yield work(replace(batch, stands_for=self.stands_for))

    def only(self, is_kept: np.ndarray) -> "BaselineTable":
        """These rows, and those that carry extremes."""
        extremes, is_kept = self.stands_for.extremes, is_kept.copy()
        for own in extremes.values():
            is_kept[own.period] = True
        places = is_kept.cumsum() - 1
        moved = {name: replace(own, period=places[own.period]) for name, own in extremes.items()}
        stands_for = StandsFor(self.stands_for.weights[is_kept], moved)
        return replace(self, frame=self.frame[is_kept], stands_for=stands_for)

    def derive(self, work: Callable[[Batch], np.ndarray], columns: Selection) -> Any:
        raise only_a_sample(self.side)


def only_a_sample(side: str) -> InputError:
    return InputError(
        f"{side} is a baseline, which holds only a sample, and this needs every row. Pass the "
        "table that the baseline was made of."
    )


def _stored(extremes: Extremes) -> dict[str, Any]:
    flags = {"lacks_numbers": extremes.lacks_numbers, "lacks_texts": extremes.lacks_texts}
    return {"values": extremes.cells.dropna().tolist()} | {n: 1 for n, on in flags.items() if on}


def _read(carried: pd.Series) -> dict[str, Extremes]:
    """Their `period` is the position of the row that carries them."""
    by_column = defaultdict(list)
    for position, text in carried.items():
        for name, stored in json.loads(text).items():
            by_column[name].append((position, stored))
    return {
        name: Extremes(
            pd.Series([value for _, one in own for value in one["values"]]),
            np.repeat([at for at, _ in own], [len(one["values"]) for _, one in own]),
            any("lacks_numbers" in one for _, one in own),
            any("lacks_texts" in one for _, one in own),
        )
        for name, own in by_column.items()
    }

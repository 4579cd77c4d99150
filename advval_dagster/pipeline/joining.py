"""The values of several partitions, as one table."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any

import dagster as dg
import narwhals as nw
import pandas as pd

from advval_dagster.errors import InputError
from advval_dagster.pipeline.unloadable import no_value
from advval_dagster.tables.baselines import is_baseline, thinned
from advval_dagster.tables.failures import replacing_errors
from advval_dagster.tables.opening import open_table
from advval_dagster.tables.parts import SpooledTable

# Of the baselines of a look back, the latest are kept whole. The others share this many times
# one's rows, which is more than their history draws, and each keeps a least number of rows.
WHOLE_BASELINES, THINNED_SHARE, FEWEST_KEPT = 3, 3, 300


def joined(asset: dg.AssetKey, parts: Sequence[Any]) -> Any:
    if any(part is None for part in parts):
        raise InputError(no_value(asset))
    if len(parts) == 1:
        return parts[0]
    if all(isinstance(part, pd.DataFrame) for part in parts):
        return pd.concat(parts, ignore_index=True)
    with replacing_errors(lambda _: _unjoinable(asset)):
        return nw.concat([nw.from_native(part) for part in parts]).to_native()


def joined_past(asset: dg.AssetKey, keys: Sequence[str], load: Callable[[str], Any]) -> Any:
    """As `joined`, with only one whole partition in memory at a time."""
    waiting = [load(keys[0])]
    is_frame = isinstance(nw.from_native(waiting[0], pass_through=True), nw.DataFrame)

    def parts() -> Iterator[Any]:
        yield waiting.pop()
        yield from map(load, keys[1:])

    if is_baseline(waiting[0]):
        size = max(THINNED_SHARE * len(waiting[0]) // len(keys), FEWEST_KEPT)
        kept = [
            thinned(part, size, seed=age) if age >= WHOLE_BASELINES else part
            for age, part in zip(reversed(range(len(keys))), parts(), strict=True)
        ]
        return joined(asset, kept)
    if is_frame and len(keys) > 1:
        return SpooledTable.of(map(partial(_in_pandas, asset), parts()), "train")
    return joined(asset, list(parts()))  # lazy frames hold no rows


def _in_pandas(asset: dg.AssetKey, part: Any) -> pd.DataFrame:
    if isinstance(part, pd.DataFrame):
        return part
    if not isinstance(nw.from_native(part, pass_through=True), nw.DataFrame):
        raise _unjoinable(asset)
    table = open_table(part, "train")
    return pd.DataFrame(table.sample(table.places, len(part), [0]).columns)


def _unjoinable(asset: dg.AssetKey) -> InputError:
    return InputError(
        f"Several partitions of {asset.to_user_string()} can be joined only if each is a pandas "
        "frame, or all are other frames of one kind with the same columns. Make them so, or join "
        "them in an asset of their own."
    )

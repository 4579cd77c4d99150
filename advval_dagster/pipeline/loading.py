"""`load=`: the user's function that gives the table of an asset that stores no value."""

import traceback
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path, PurePath
from typing import Any

import dagster as dg

from advval_dagster.errors import InputError, ReadError
from advval_dagster.pipeline.dimensions import WatchedKey, narrowed_dimensions, spans
from advval_dagster.tables.failures import replacing_errors

Load = Callable[[Any, dg.AssetKey], Any]
BOUNDS = {"range", "window"}  # they give only the first and the last partition


@dataclass(frozen=True)
class LoadContext:
    """The step's context, in which the partitions are those to load.

    Attributes:
        has_asset_partitions: Whether the split is partitioned. If only the gate is, the
            partitions are the gate's.
        stands_for_gate: Whether this is test and neither split is partitioned, so that only its
            rows can tell the gate's partitions apart.
    """

    _step: dg.OpExecutionContext
    _side: str
    _keys: Sequence[str]
    partitions_def: dg.PartitionsDefinition | None
    has_asset_partitions: bool
    stands_for_gate: bool
    _asked: set[str] = field(default_factory=set, init=False)
    _dimensions_read: set[str] = field(default_factory=set, init=False)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._step, name)

    @property
    def side(self) -> str:
        """Either "train" or "test"."""
        self._asked.add("side")
        return self._side

    @property
    def has_partition_key(self) -> bool:
        return bool(self._keys)

    @property
    def partition_keys(self) -> list[str]:
        self._ask("keys")
        if not isinstance(self.partitions_def, dg.MultiPartitionsDefinition):
            return list(self._keys)
        keys = map(self.partitions_def.get_partition_key_from_str, self._keys)
        return [WatchedKey.of(key, self._dimensions_read) for key in keys]

    @property
    def partition_key(self) -> str:
        """A function that reads this is called for each partition."""
        self._ask("one partition")
        return self.partition_keys[0]

    @property
    def partition_key_range(self) -> dg.PartitionKeyRange:
        """A function that reads this, or the time window, is called for each unbroken stretch."""
        self._ask("range")
        return dg.PartitionKeyRange(self.partition_keys[0], self.partition_keys[-1])

    @property
    def partition_time_window(self) -> dg.TimeWindow:
        self._ask("window")
        if not (windows := [window for window, _ in self._spans]):
            raise InputError("These partitions are no periods. Choose them by their keys in load=.")
        return dg.TimeWindow(windows[0].start, windows[-1].end)

    @property
    def _spans(self) -> list[tuple[dg.TimeWindow, list[str]]]:
        """Empty if the partitions are no periods."""
        partitions = self.partitions_def
        if isinstance(partitions, dg.TimeWindowPartitionsDefinition) or (
            isinstance(partitions, dg.MultiPartitionsDefinition)
            and partitions.has_time_window_dimension
        ):
            return spans(partitions, self._keys)
        return []

    def _ask(self, what: str) -> None:
        if not self._keys:
            raise InputError(
                "load= asks for a partition, and the gate has none. Pass partitions_def=."
            )
        self._asked.update((what, "partitions"))


def loaded_parts(load: Load, context: LoadContext, key: dg.AssetKey, shared: bool) -> list[Any]:
    """The tables that together are one split. `shared` says that the asset holds both.

    A function that never asks which rows are wanted would have a table compared with itself, or
    all partitions judged in the name of one.
    """
    first = _called(load, context, key)
    if shared and "side" not in context._asked:
        raise InputError(
            f"{key.to_user_string()} is both splits, and load= gives the same rows for each. "
            "Choose them by context.side, which is 'train' or 'test'."
        )
    if context.has_asset_partitions and "partitions" not in context._asked:
        raise InputError(
            f"{key.to_user_string()} is partitioned, and load= gives the same rows for every "
            "partition. Choose them by context.partition_time_window or context.partition_keys."
        )
    if unread := _unread_dimensions(context):
        raise InputError(
            f"{key.to_user_string()} is partitioned by {unread[0]!r} too, and load= gives the "
            f"same rows for every {unread[0]!r}. Choose them by "
            f"context.partition_key.keys_by_dimension[{unread[0]!r}] as well."
        )
    # The first answer holds too few partitions, or those in the gaps too.
    if "one partition" in context._asked:
        groups = [[one] for one in context._keys]
    else:
        groups = [keys for _, keys in context._spans] if context._asked & BOUNDS else []
    if len(groups) <= 1:
        return [first]
    return [_called(load, replace(context, _keys=keys), key) for keys in groups]


def refuse_same_table(train: Any, test: Any) -> None:
    """Such as from a function that drops the prefixes of `past/orders` and `now/orders`."""
    same = train is test
    if isinstance(train, str | PurePath):
        same = isinstance(test, str | PurePath) and str(train) == str(test)
    elif type(train) is type(test) and hasattr(type(train), "equals"):
        # pandas, Polars and Arrow compare the rows, and Ibis the queries.
        with suppress(TypeError, ValueError):  # cells that cannot be compared, such as arrays
            same = same or train.equals(test) is True
    if same:
        raise InputError(
            "load= gives the same table for train and test. Choose it by the whole of the "
            "asset's key, or by context.side."
        )


def _unread_dimensions(context: LoadContext) -> list[str]:
    partitions, read = context.partitions_def, set(context._dimensions_read)
    must_choose = context.has_asset_partitions or context.stands_for_gate
    if not (must_choose and isinstance(partitions, dg.MultiPartitionsDefinition)):
        return []
    if "partitions" not in context._asked or ("keys" in context._asked and not read):
        return []  # a key that is not taken apart is used whole, as in a file's name
    if "window" in context._asked:
        read.add(partitions.time_window_dimension.name)
    narrowed = narrowed_dimensions(partitions, context._keys, context.instance)
    return [name for name in narrowed if name not in read]


def _called(load: Load, context: LoadContext, key: dg.AssetKey) -> Any:
    with replacing_errors(partial(_load_failed, key)):
        table = load(context, key)
    if table is None:
        raise InputError(f"load= gave None for {key.to_user_string()}. Make it return the table.")
    return table


def _load_failed(key: dg.AssetKey, error: Exception) -> InputError:
    frames = traceback.extract_tb(error.__traceback__)
    entered = max(at for at, frame in enumerate(frames) if frame.name == _called.__name__) + 1
    where = "".join(f" at {Path(one.filename).name}:{one.lineno}" for one in frames[entered:][:1])
    return ReadError(
        f"load= raised {type(error).__name__} for {key.to_user_string()}{where}. Call it alone to "
        "see the message, which may hold a credential."
    )

"""`load=`: the user's function that gives the table of an asset that stores no value."""

import traceback
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any

import dagster as dg

from advval_dagster.errors import InputError, ReadError
from advval_dagster.tables.failures import replacing_errors

Load = Callable[[Any, dg.AssetKey], Any]


@dataclass(frozen=True)
class LoadContext:
    """The step's context, in which the partitions are those to load.

    Attributes:
        has_asset_partitions: Whether the split is partitioned. If only the gate is, the
            partitions are the gate's.
    """

    _step: dg.OpExecutionContext
    _side: str
    _keys: Sequence[str]
    _partitions_def: dg.PartitionsDefinition | None
    has_asset_partitions: bool
    _asked: set[str] = field(default_factory=set, init=False)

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
        if not self._keys:
            raise InputError(
                "load= asks for a partition, and the gate has none. Pass partitions_def=."
            )
        self._asked.add("partitions")
        return list(self._keys)

    @property
    def partition_key(self) -> str:
        """A function that reads this is called for each partition."""
        self._asked.add("one partition")
        return self.partition_keys[0]

    @property
    def partition_key_range(self) -> dg.PartitionKeyRange:
        return dg.PartitionKeyRange(self.partition_keys[0], self.partition_keys[-1])

    @property
    def partition_time_window(self) -> dg.TimeWindow:
        keys, partitions = self.partition_keys, self._partitions_def
        if not isinstance(
            partitions, dg.TimeWindowPartitionsDefinition | dg.MultiPartitionsDefinition
        ):
            raise InputError("These partitions are no periods. Choose them by their keys in load=.")
        windows = [partitions.time_window_for_partition_key(key) for key in keys]
        return dg.TimeWindow(min(one.start for one in windows), max(one.end for one in windows))


def loaded_parts(load: Load, context: LoadContext, key: dg.AssetKey, shared: bool) -> list[Any]:
    """The tables that together are one split. `shared` says that the asset holds both.

    A function that never asks which rows are wanted would have a table compared with itself, or
    all partitions judged in the name of one.
    """
    parts = [_called(load, context, key)]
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
    if "one partition" in context._asked:
        each = [replace(context, _keys=[one]) for one in context._keys]
        # The first answer may rest on the whole range too.
        return parts if len(each) == 1 else [_called(load, own, key) for own in each]
    return parts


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

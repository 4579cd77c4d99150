"""Partition keys as a filter on rows sees them: spans of time, and the keys of each dimension."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import dagster as dg


def spans(
    partitions: dg.TimeWindowPartitionsDefinition | dg.MultiPartitionsDefinition,
    keys: Sequence[str],
) -> list[tuple[dg.TimeWindow, list[str]]]:
    """Each unbroken stretch of time that `keys` cover, with the keys in it."""
    windows = {key: partitions.time_window_for_partition_key(key) for key in keys}
    found: list[tuple[dg.TimeWindow, list[str]]] = []
    for key, window in sorted(windows.items(), key=lambda item: item[1].start.timestamp()):
        if found and window.start.timestamp() <= found[-1][0].end.timestamp():
            earlier, held = found.pop()
            found.append((dg.TimeWindow(earlier.start, window.end), [*held, key]))
        else:
            found.append((window, [key]))
    return found


def narrowed_dimensions(
    partitions: dg.MultiPartitionsDefinition, keys: Sequence[str], instance: dg.DagsterInstance
) -> dict[str, list[str]]:
    """The keys of each dimension that rows must be chosen by: `keys` hold only some of it."""
    parts = [partitions.get_partition_key_from_str(key).keys_by_dimension for key in keys]
    narrowed = {}
    for dimension in partitions.partitions_defs:
        wanted = sorted({part[dimension.name] for part in parts})
        every = dimension.partitions_def.get_partition_keys(dynamic_partitions_store=instance)
        if set(every) - set(wanted):
            narrowed[dimension.name] = wanted
    return narrowed


class WatchedKey(dg.MultiPartitionKey):
    """A key of two dimensions that adds each dimension that is read from it to `read`."""

    read: set[str]

    @classmethod
    def of(cls, key: dg.MultiPartitionKey, read: set[str]) -> "WatchedKey":
        watched = cls(key.keys_by_dimension)
        watched.read = read
        return watched

    @property
    def keys_by_dimension(self) -> Mapping[str, str]:
        return _WatchedMapping(super().keys_by_dimension, self.read)

    def __reduce__(self) -> tuple[Any, ...]:
        """A query that holds the key may be sent to workers that do not have this package."""
        return dg.MultiPartitionKey, (super().keys_by_dimension,)


class _WatchedMapping(Mapping[str, str]):
    def __init__(self, keys: Mapping[str, str], read: set[str]) -> None:
        self._keys, self._read = keys, read

    def __getitem__(self, dimension: str) -> str:
        key = self._keys[dimension]
        self._read.add(dimension)
        return key

    def __iter__(self) -> Iterator[str]:
        return iter(self._keys)

    def __len__(self) -> int:
        return len(self._keys)

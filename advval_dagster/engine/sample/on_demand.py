"""What is worked out for each column, without holding it for all of a wide table's at once."""

from collections.abc import Callable, Collection, Hashable, Iterator, Mapping
from functools import lru_cache
from typing import TypeVar

Key = TypeVar("Key", bound=Hashable)
Value = TypeVar("Value")

KEPT = 128  # most tables have fewer columns, and so compute nothing twice


class OnDemand(Mapping[Key, Value]):
    """Computes a key's value when it is asked for, and keeps only the latest."""

    def __init__(
        self, keys: Collection[Key], compute: Callable[[Key], Value], kept: int = KEPT
    ) -> None:
        self._keys, self._compute = keys, lru_cache(kept)(compute)

    def __getitem__(self, key: Key) -> Value:
        return self._compute(key)

    def __iter__(self) -> Iterator[Key]:
        return iter(self._keys)

    def __len__(self) -> int:
        return len(self._keys)

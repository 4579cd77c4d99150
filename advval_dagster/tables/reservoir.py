"""A uniform sample that is the same whether or not the table's length is known beforehand."""

from collections.abc import Sequence

import numpy as np


class Reservoir:
    """Li's algorithm L. It jumps to the rows that enter, so its cost hardly grows with length."""

    def __init__(self, size: int, seed: Sequence[int]) -> None:
        self._size, self._rng = size, np.random.default_rng(seed)
        self._log_rate = 0.0
        self._entering = self._slots = np.empty(0, np.int64)

    def held_after(self, rows: int) -> np.ndarray:
        """The sample of the first `rows` rows. A row once dropped never returns."""
        if rows <= self._size:
            return np.arange(rows)
        count = self._entries_before(rows)
        held = np.arange(self._size)
        np.maximum.at(held, self._slots[:count], self._entering[:count])
        return np.sort(held)

    def entering(self, start: int, stop: int) -> np.ndarray:
        """The rows from `start` to `stop` that are in the sample for a while."""
        first, last = self._entries_before(start), self._entries_before(stop)
        return np.append(np.arange(start, min(stop, self._size)), self._entering[first:last])

    def _entries_before(self, row: int) -> int:
        if row <= self._size:
            return 0
        while not len(self._entering) or self._entering[-1] < row:
            self._extend()
        return int(np.searchsorted(self._entering, row))

    def _extend(self) -> None:
        falls, waits = self._rng.exponential(size=(2, self._size))
        log_rates = self._log_rate - np.cumsum(falls) / self._size
        jumps = 1 + (waits / -np.log1p(-np.exp(log_rates))).astype(np.int64)
        last = self._entering[-1] if len(self._entering) else self._size - 1
        self._log_rate = log_rates[-1]
        self._entering = np.append(self._entering, last + np.cumsum(jumps))
        self._slots = np.append(self._slots, self._rng.integers(self._size, size=self._size))

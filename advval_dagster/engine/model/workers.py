"""Run folds side by side.

Plain threads wait quietly when another process has a core, where OpenMP's and BLAS's spin.
"""

import os
import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from typing import TypeVar

from joblib import cpu_count
from threadpoolctl import ThreadpoolController

Item = TypeVar("Item")
Answer = TypeVar("Answer")

# On less work than this, threads only queue for the interpreter, or spin for a busy core.
CELLS_PER_FOLD_THREAD = 20_000
CELLS_PER_OPENMP_THREAD = 250_000

_native_pools = cache(ThreadpoolController)
_usable_cores = cache(cpu_count)  # heeds affinity and a container's quota


@dataclass(frozen=True)
class Workers:
    count: int
    _pool: ThreadPoolExecutor

    def map(
        self, work: Callable[[Item], Answer], items: Iterable[Item], cells: int
    ) -> list[Answer]:
        """`cells` is the size of each item's work."""
        items = list(items)
        together = min(len(items), self.count) > 1 and cells >= CELLS_PER_FOLD_THREAD
        return list(self._pool.map(work, items) if together else map(work, items))

    def threads_within(self, items: int, cells: int) -> int:
        """How many threads XGBoost may use for each of `items` that run side by side."""
        return max(1, min(self.count // items, cells // CELLS_PER_OPENMP_THREAD))


class _OneBlasThread:
    """The limit holds for the whole process, so the first call sets it and the last lifts it."""

    def __init__(self) -> None:
        self._lock, self._calls = threading.Lock(), 0

    def __enter__(self) -> None:
        with self._lock:
            if not self._calls:
                self._limit = _native_pools().limit(limits=1, user_api="blas")
            self._calls += 1

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._calls -= 1
            if not self._calls:
                self._limit.restore_original_limits()


_ONE_BLAS_THREAD = _OneBlasThread()


@contextmanager
def start_workers(threads: int | None) -> Iterator[Workers]:
    count = threads or _usable_cores()
    with _ONE_BLAS_THREAD:
        yield Workers(count, _pool(count, os.getpid()))


@cache
def _pool(count: int, process: int) -> ThreadPoolExecutor:
    """Kept between calls, since XGBoost sets up each new thread. A forked process gets its own."""
    return ThreadPoolExecutor(count, "advval")

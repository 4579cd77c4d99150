"""Run folds side by side.

Plain threads wait quietly when another process has a core, where OpenMP's and BLAS's spin.
"""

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

_native_pools = cache(ThreadpoolController)
_usable_cores = cache(cpu_count)  # heeds affinity and a container's quota


@dataclass(frozen=True)
class Workers:
    count: int
    _pool: ThreadPoolExecutor

    def map(self, work: Callable[[Item], Answer], items: Iterable[Item]) -> list[Answer]:
        return list(self._pool.map(work, items))


@contextmanager
def start_workers(threads: int | None) -> Iterator[Workers]:
    count = threads or _usable_cores()
    with _native_pools().limit(limits=1, user_api="blas"), ThreadPoolExecutor(count) as pool:
        yield Workers(count, pool)

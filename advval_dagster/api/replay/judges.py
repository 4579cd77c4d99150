"""Answer a replay's questions, each only once: in this process, or in several.

Threads would not help, since most of a comparison's time is spent in the interpreter.
"""

import pickle
from collections.abc import Iterator
from concurrent.futures import Future
from contextlib import contextmanager
from itertools import islice

from joblib import effective_n_jobs
from joblib.externals.loky import ProcessPoolExecutor

from advval_dagster.api.replay import worker
from advval_dagster.api.replay.held import HeldPeriods
from advval_dagster.api.replay.verdict import Judged, Question, judge
from advval_dagster.tables.limits import MAX_SAMPLE_CELLS

# In periods times columns. A process takes about as long to start as 300 of them take to judge.
WORK_PER_PROCESS = 400
MAX_PROCESSES = 8  # more would mostly judge periods on a history that turns out wrong


class Judges:
    """A period's history depends on the verdicts before it, so workers go ahead on a guess. An
    answer is used only for the very question that it was given for, so no guess changes it."""

    def __init__(self, held: HeldPeriods, pool: ProcessPoolExecutor | None, ahead: int) -> None:
        self._held, self._pool, self._ahead = held, pool, ahead
        self._asked: dict[Question, Future[Judged]] = {}

    def first_of(self, questions: Iterator[Question]) -> Judged:
        """The others are those that are likely to be asked next."""
        wanted = list(islice(questions, 1 + self._ahead))
        for question in wanted:
            if question not in self._asked:
                self._asked[question] = self._ask(question)
        return self._asked[wanted[0]].result()

    def _ask(self, question: Question) -> Future[Judged]:
        if self._pool is not None:
            return self._pool.submit(worker.answer, question)
        answer: Future[Judged] = Future()
        answer.set_result(judge(self._held, question))
        return answer


@contextmanager
def start_judges(held: HeldPeriods, periods: int, threads: int | None) -> Iterator[Judges]:
    """Each process has a copy of the held rows, and all copies together stay within the limit."""
    width = len(held.columns)
    count = min(
        effective_n_jobs(threads or -1),
        MAX_PROCESSES,
        periods * width // WORK_PER_PROCESS,
        MAX_SAMPLE_CELLS // (len(held.times) * width) - 1,
    )
    if count < 2 or held.unheld:  # a table may be a connection, which no other process can use
        yield Judges(held, None, ahead=0)
        return
    pool = ProcessPoolExecutor(count, initializer=worker.hold, initargs=(pickle.dumps(held),))
    try:
        yield Judges(held, pool, ahead=count)
    finally:
        pool.shutdown(kill_workers=True)

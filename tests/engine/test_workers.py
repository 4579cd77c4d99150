from threadpoolctl import threadpool_info, threadpool_limits

from advval_dagster.engine.model.workers import start_workers


def blas_threads():
    return {pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"}


def test_overlapping_calls_give_the_blas_threads_back():
    with threadpool_limits(2, "blas"):
        first, second = start_workers(1), start_workers(1)
        first.__enter__()
        second.__enter__()
        first.__exit__(None, None, None)
        assert 1 in blas_threads()
        second.__exit__(None, None, None)
        assert blas_threads() == {2}

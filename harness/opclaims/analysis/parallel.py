"""Run the statistics of many layers at once."""

from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor

from threadpoolctl import threadpool_info, threadpool_limits

_MOST_THREADS = 8  # each holds one layer's deltas


def thread_count() -> int:
    """As many as BLAS would use, so that OMP_NUM_THREADS governs these too."""
    allowed = (pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas")
    return int(min([_MOST_THREADS, *allowed]))


def in_parallel[Item, Result](work: Callable[[Item], Result], items: Iterable[Item]) -> list[Result]:
    """`work` on each item, in order, with one BLAS and OpenMP thread each.

    numpy and scipy each bring a BLAS whose idle threads spin. Small fits that alternate between the two run up to ten
    times slower on two threads than on one. OpenMP's limit is each thread's own.
    """
    pool = ThreadPoolExecutor(thread_count(), initializer=threadpool_limits, initargs=(1, "openmp"))
    with pool, threadpool_limits(1, "blas"):
        return list(pool.map(work, items))

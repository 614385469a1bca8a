import threading

import numpy as np
from threadpoolctl import threadpool_limits

from opclaims.analysis.parallel import in_parallel, thread_count


def test_work_is_shared_among_threads_that_each_have_one_for_blas():
    together = threading.Barrier(2, timeout=10)

    def work(item):
        together.wait()
        return np.square(item), thread_count()

    with threadpool_limits(2, "blas"):
        assert in_parallel(work, range(4)) == [(0, 1), (1, 1), (4, 1), (9, 1)]
        assert thread_count() == 2

import threading
import time

import pytest
from ansible_collections.nodemend.k8s.plugins.module_utils._commands import MAX_THREADS, in_parallel


def test_calls_run_side_by_side_and_results_keep_their_order():
    all_have_begun = threading.Barrier(MAX_THREADS, timeout=10)

    def double(number):
        all_have_begun.wait()
        return 2 * number

    assert in_parallel(double, range(MAX_THREADS)) == list(range(0, 2 * MAX_THREADS, 2))


def test_the_earliest_items_error_is_raised_and_no_call_begins_after_a_failure():
    all_have_begun = threading.Barrier(MAX_THREADS, timeout=10)
    called = []

    def fail(number):
        called.append(number)
        if number < MAX_THREADS:
            all_have_begun.wait()
        if number == 0:
            time.sleep(0.1)
        raise ValueError(number)

    with pytest.raises(ValueError, match=r"^0$"):
        in_parallel(fail, range(3 * MAX_THREADS))
    assert sorted(called) == list(range(MAX_THREADS))

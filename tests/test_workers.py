import ctypes
import os
import time
from functools import partial

import pytest

from pagemill.errors import ItemError, UsageError
from pagemill.workers import Workers


@pytest.fixture
def workers():
    pool = Workers(2)
    yield pool
    pool.close()


def test_results_keep_their_order_and_an_error_costs_one_item(workers):
    results = list(workers.map(int, ["1", "x", *map(str, range(100))], 30, batch=7))
    assert results[0] == 1 and results[2:] == list(range(100))
    assert isinstance(results[1], ItemError) and "ValueError" in str(results[1])


def test_a_hang_costs_one_item(workers):
    first, hung, last = workers.map(time.sleep, [0, 60, 0], 1, batch=3)
    assert (first, last) == (None, None)
    assert "limit of 1 s" in str(hung)


def test_a_native_crash_costs_one_item(workers):
    crashed, fine = workers.map(ctypes.string_at, [1, b"fine"], 30, batch=2)
    assert "SIGSEGV" in str(crashed)
    assert fine == b"fine"


def test_an_item_that_ends_its_process_is_blamed(workers):
    [result] = workers.map(os._exit, [3], 30)
    assert "exit status 3" in str(result)


def test_an_error_that_is_not_the_items_stops_the_work(workers):
    with pytest.raises(UsageError):
        list(workers.map(UsageError, ["no tesseract"], 30))


def test_what_a_function_prints_stays_out_of_standard_output(capfd, workers):
    list(workers.map(partial(print, flush=True), ["chatter"], 30))
    assert capfd.readouterr() == ("", "chatter\n")

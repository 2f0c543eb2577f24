import ctypes
import os
import signal
import subprocess
import sys
import threading
import time
from functools import partial

import pytest

from pagemill.cpu import usable_cores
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
    assert "limit of 1 s" in str(hung) and hung.status == "timeout"


def test_endless_work_makes_its_item_unreadable(workers):
    endless, fine = workers.map(sum, [range(10**15), range(4)], 0.5, batch=2)
    assert (endless.status, fine) == ("unreadable", 6)


def test_a_process_that_is_kept_from_the_cpu_is_not_blamed():
    pool = Workers(1)
    [pid] = pool.map(eval, ["__import__('os').getpid()"], 30)
    os.kill(pid, signal.SIGSTOP)
    threading.Timer(1, os.kill, (pid, signal.SIGCONT)).start()
    assert list(pool.map(abs, [-1], 0.2)) == [1]
    pool.close()


def test_a_script_with_no_main_guard_runs_once(tmp_path):
    script = tmp_path / "script.py"
    script.write_text("from pagemill.workers import Workers\nprint(list(Workers(1).map(abs, [-1], 30)))")
    assert subprocess.run([sys.executable, script], capture_output=True, text=True).stdout == "[1]\n"


@pytest.mark.parametrize(
    ("files", "cores"),
    [
        ({}, 64),
        ({"sys/fs/cgroup/cpu.max": "max 100000"}, 64),
        ({"sys/fs/cgroup/cpu.max": "250000 100000\n"}, 3),
        ({"sys/fs/cgroup/cpu.max": "10000 100000"}, 1),
        ({"proc/self/cgroup": "0::/pod/box\n", "sys/fs/cgroup/pod/cpu.max": "200000 100000"}, 2),
        ({"sys/fs/cgroup/cpu/cpu.cfs_quota_us": "400000", "sys/fs/cgroup/cpu/cpu.cfs_period_us": "100000"}, 4),
        ({"sys/fs/cgroup/cpu/cpu.cfs_quota_us": "-1", "sys/fs/cgroup/cpu/cpu.cfs_period_us": "100000"}, 64),
    ],
)
def test_the_pool_keeps_to_a_containers_quota(tmp_path, monkeypatch, files, cores):
    monkeypatch.setattr(os, "sched_getaffinity", lambda pid: range(64), raising=False)
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    assert usable_cores(tmp_path) == cores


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

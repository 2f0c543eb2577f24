"""A progress bar for a terminal or a notebook."""

import threading

from tqdm import tqdm


class _Bar(tqdm):
    monitor_interval = 0  # Its thread would outlive the bar.


_Bar.set_lock(threading.RLock())  # tqdm's own is of multiprocessing, which may start a process to track it.


def progress_bar(title: str, total: int, shown: bool | None, leave: bool = True, done: int = 0) -> tqdm:
    """With `shown` None, it is shown only in a terminal."""
    return _Bar(
        desc=title, total=total, initial=done, unit=" items", leave=leave, disable=None if shown is None else not shown
    )

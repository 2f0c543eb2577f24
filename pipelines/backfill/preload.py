"""What the fork server does before its first fork."""

import gc
import signal
from importlib import import_module

signal.signal(signal.SIGINT, signal.SIG_IGN)
gc.set_threshold(20_000)
import_module(".worker", __package__)
import_module("pyarrow").array([])  # Its first array imports pandas, where that is installed.
gc.freeze()

"""Peak GPU memory and energy over a stretch of work, from NVML."""

import threading
from collections.abc import Iterable
from contextlib import suppress
from typing import Any, Self

import pynvml


class GpuMeter:
    """Measures the GPUs named by index or UUID, or all of them. A figure is None where NVML cannot give it."""

    def __init__(self, gpus: Iterable[str] | None = None, interval_s: float = 0.1) -> None:
        self.peak_memory_bytes: int | None = None  # summed over the GPUs, whoever holds it
        self.energy_joules: float | None = None
        self._names = list(dict.fromkeys(gpus or []))
        self._interval_s = interval_s
        self._devices: list[Any] = []
        self._first_millijoules: int | None = None
        self._done = threading.Event()
        self._thread = threading.Thread(target=self._watch, daemon=True)

    def __enter__(self) -> Self:
        with suppress(pynvml.NVMLError):
            pynvml.nvmlInit()
            self._devices = [
                pynvml.nvmlDeviceGetHandleByIndex(int(name))
                if name.isdigit()
                else pynvml.nvmlDeviceGetHandleByUUID(name)
                for name in self._names or map(str, range(pynvml.nvmlDeviceGetCount()))
            ]
        if self._devices:
            self._first_millijoules = self._millijoules()
            self._sample()
            self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        if self._devices:
            self._done.set()
            self._thread.join()
            self._sample()
            first, last = self._first_millijoules, self._millijoules()
            if first is not None and last is not None:
                self.energy_joules = (last - first) / 1000
        with suppress(pynvml.NVMLError):
            pynvml.nvmlShutdown()

    def _millijoules(self) -> int | None:
        try:
            return sum(pynvml.nvmlDeviceGetTotalEnergyConsumption(device) for device in self._devices)
        except pynvml.NVMLError:
            return None

    def _sample(self) -> None:
        with suppress(pynvml.NVMLError):
            used = sum(int(pynvml.nvmlDeviceGetMemoryInfo(device).used) for device in self._devices)
            self.peak_memory_bytes = max(self.peak_memory_bytes or 0, used)

    def _watch(self) -> None:
        while not self._done.wait(self._interval_s):
            self._sample()

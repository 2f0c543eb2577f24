from types import SimpleNamespace

import pynvml

from pagemill.gateway.engines.meter import GpuMeter
from tests.support.simulator import wait_until


def unsupported(*_):
    raise pynvml.NVMLError(pynvml.NVML_ERROR_NOT_SUPPORTED)


def test_without_nvml_there_are_no_figures(monkeypatch):
    monkeypatch.setattr(pynvml, "nvmlInit", unsupported)
    with GpuMeter() as meter:
        pass
    assert (meter.peak_memory_bytes, meter.energy_joules) == (None, None)


def test_it_keeps_the_peak_and_the_energy_of_the_named_gpus(monkeypatch):
    cards = [SimpleNamespace(used=10, millijoules=5000) for _ in range(3)]
    monkeypatch.setattr(pynvml, "nvmlInit", lambda: None)
    monkeypatch.setattr(pynvml, "nvmlDeviceGetHandleByIndex", cards.__getitem__)
    monkeypatch.setattr(pynvml, "nvmlDeviceGetMemoryInfo", lambda card: card)
    monkeypatch.setattr(pynvml, "nvmlDeviceGetTotalEnergyConsumption", lambda card: card.millijoules)
    with GpuMeter(["0", "2"], interval_s=0.001) as meter:
        cards[0].used = cards[1].used = 100
        wait_until(lambda: meter.peak_memory_bytes == 110)
        for card in cards:
            card.used, card.millijoules = 0, 6500
    assert (meter.peak_memory_bytes, meter.energy_joules) == (110, 3.0)

    monkeypatch.setattr(pynvml, "nvmlDeviceGetTotalEnergyConsumption", unsupported)
    with GpuMeter(["1"]) as meter:
        pass
    assert (meter.peak_memory_bytes, meter.energy_joules) == (0, None)

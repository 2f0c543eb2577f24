"""The share of a GPU's memory that a replica takes. vLLM refuses to start unless that share is free."""

import math
from collections.abc import Collection
from typing import TYPE_CHECKING

from pagemill.errors import ServerError
from pagemill.gateway.engines.gpus import DriverError, Gpu, find_gpu, memory_holders, visible_gpus

if TYPE_CHECKING:
    from pagemill.gateway.engines.plan import Launch

_CUDA_CONTEXT_MIB = 600  # vLLM looks at what is free only once its own context is on the card.
_LEAST_OF_WANTED = 0.5  # With less, another job has the card, and not a desktop.


def memory_share(launch: "Launch", replica: int, loaded: Collection[int] = ()) -> float:
    """The user's share, or else the usual one less what others hold. The `loaded` replicas have theirs already."""
    names = launch.gpus(replica)
    tenants = {name: [index for index, group in enumerate(launch.gpu_groups) if name in group] for name in names}
    wanted = launch.gpu_memory_share
    if launch.fits_memory:
        wanted /= max(map(len, tenants.values()), default=1)
    try:
        gpus = visible_gpus() if names else []
    except DriverError:
        gpus = []  # The plan has refused it, where it matters.
    share = wanted
    for name in names:
        gpu = find_gpu(gpus, name)
        if gpu is None or not gpu.total_mib or gpu.free_mib is None:
            continue
        waiting = sum(index == replica or index not in loaded for index in tenants[name])
        least_mib = waiting * wanted * gpu.total_mib * (_LEAST_OF_WANTED if launch.fits_memory else 1)
        if gpu.free_mib < least_mib:
            raise _too_little(gpu, least_mib)
        share = min(share, (gpu.free_mib / waiting - _CUDA_CONTEXT_MIB) / gpu.total_mib)
    return math.floor(round(share * 100, 6)) / 100 if launch.fits_memory else wanted


def check_gpu_memory(launch: "Launch") -> float:
    """Raises where a replica would not find its share free. Returns the smallest share."""
    return min(memory_share(launch, replica) for replica in range(launch.replicas))


def _too_little(gpu: Gpu, needed_mib: float) -> ServerError:
    holders = ", ".join(memory_holders(gpu))
    advice = f"stop {holders}" if holders else "free it (nvidia-smi shows no process on it from here)"
    return ServerError(
        f"GPU {gpu.index} ({gpu.name}) has {gpu.free_mib:,.0f} MiB of memory free and the server needs "
        f"{needed_mib:,.0f} MiB; {advice}, choose other `gpus`, or lower `gpu_memory_utilization`."
    )

"""The order of a run. Models that share a GPU take turns, so their work is grouped by model."""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import combinations

from pagemill.gateway.engines.launch import preview_launch
from pagemill.project.model import Project
from pagemill.store.dataset import CONVERSION


@dataclass(frozen=True)
class Phase:
    dataset: str
    server: str | None  # the one that it mainly waits for
    until: str | None = None
    escalates: bool = True


def _gpus(project: Project, name: str) -> set[str]:
    """The GPUs that a server wants to itself."""
    server = project.server(name)
    if server.settings.url or server.settings.gateway or server.settings.share_gpu:
        return set()
    return {gpu for group in preview_launch(server).gpu_groups for gpu in group}


def contested(project: Project, servers: Iterable[str | None]) -> set[str]:
    """Those of the servers that must take turns with another."""
    pairs = combinations(set(filter(None, servers)), 2)
    return {name for pair in pairs if _gpus(project, pair[0]) & _gpus(project, pair[1]) for name in pair}


def _own_phases(project: Project, name: str, until: str | None) -> list[Phase]:
    dataset, reader = project.dataset(name), project.dataset(project.origin(name)).ocr_server
    until = (
        until
        if until in dataset.chain[:-1]
        else "captures"
        if until in CONVERSION and "markdown" not in dataset.chain
        else None
    )
    if not dataset.asks_model or until in CONVERSION:
        return [Phase(name, reader if until != "captures" else None, until)]
    if not contested(project, [reader, dataset.server, dataset.escalate_to]):
        return [Phase(name, dataset.server, until)]
    return [
        *([Phase(name, reader, "markdown")] if reader else []),
        *([Phase(name, dataset.server, "extractions", escalates=False)] if dataset.escalate_to else []),
        Phase(name, dataset.escalate_to or dataset.server, until),
    ]


def phases(project: Project, names: list[str], until: str | None = None) -> list[Phase]:
    """Stays on one model for as long as any dataset can use it, and leaves for last a model that others need later."""
    queues = [_own_phases(project, name, until) for name in names]
    ordered: list[Phase] = []
    while queues := [queue for queue in queues if queue]:
        loaded = ordered[-1].server if ordered else None
        later = {phase.server for queue in queues for phase in queue[1:]}
        best = min(queues, key=lambda queue: (queue[0].server != loaded, queue[0].server in later))
        ordered.append(best.pop(0))
    return ordered

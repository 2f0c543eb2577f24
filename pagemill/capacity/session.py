"""What bench and tune share: the server under test, the workload, and leaving the gateways as they were."""

from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import TypeVar

from pagemill.blocking import run_async
from pagemill.capacity.measure import Meter, MeteredClient
from pagemill.capacity.workload import AskedWorkload, Workload
from pagemill.errors import UsageError
from pagemill.gateway.engines.launch import preview_launch
from pagemill.gateway.engines.settings import Server
from pagemill.gateway.lease import gateway_status, lease, stop_gateway
from pagemill.gateway.types import Endpoint
from pagemill.project.model import Project
from pagemill.tasks.registry import task_of

R = TypeVar("R")


def server_under_test(project: Project, name: str, server: str | None) -> Server | None:
    """None is OCR on this machine. A candidate that no dataset names yet still gets the profile of this task."""
    dataset = project.dataset(name)
    if server is None:
        own = dataset.server or dataset.ocr_server
        return project.server(own) if own else None
    found = project.server(server)
    return found if server in dataset.servers else replace(found, default_profile=task_of(dataset).profile)


def is_managed(server: Server) -> bool:
    return not (server.settings.url or server.settings.gateway)


@contextmanager
def leaving_no_gateway(project: Project, name: str, *servers: Server | None) -> Iterator[None]:
    """Stops the gateways that the block started, unless someone else has begun to use them."""
    ocr = project.dataset(project.origin(name)).ocr_server
    used = [one for one in (*servers, project.server(ocr) if ocr else None) if one and not one.settings.gateway]
    stopped = [one for one in used if not gateway_status(one)["running"]]
    try:
        yield
    finally:
        for one in stopped:
            if not gateway_status(one)["leases"]:
                stop_gateway(one)


def freeze(project: Project, name: str, count: int, server: Server | None) -> Workload:
    if not project.dataset(name).asks_model:
        from pagemill.capacity.ocr_workload import OcrWorkload

        workload = OcrWorkload(project, name, count, server.name if server else None)
    else:
        workload = AskedWorkload(project, name, count)
    if not workload.cases:
        raise UsageError(f"The dataset {name} has no item to put to a model; check its `source`.")
    return workload


def with_meter(task: str, workload: Workload, server: Server | None, use: Callable[[Meter], Awaitable[R]]) -> R:
    """Calls `use` on a fresh process of the server, where that is ours to start."""

    async def run(endpoint: Endpoint | None, gpus: list[str]) -> R:
        if endpoint is None:
            return await use(Meter(task, workload, None, gpus))
        async with MeteredClient(endpoint) as client:
            return await use(Meter(task, workload, client, gpus))

    if server is None:
        return run_async(run(None, []))
    items = len(workload.cases)
    with lease(server, items=items, exclusive=True) as endpoint:
        # The GPUs of an attached server are not known, and this machine's may be doing something else.
        groups = preview_launch(server, items).gpu_groups if is_managed(server) else []
        return run_async(run(endpoint, [gpu for group in groups for gpu in group]))

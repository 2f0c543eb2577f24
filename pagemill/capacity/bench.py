"""The capacity of a server on a frozen sample."""

from collections import Counter
from datetime import UTC, datetime

from pagemill import __version__
from pagemill.capacity.benchfile import ASKED_ALONE, Bench, Provenance, Speed
from pagemill.capacity.marking import Marking
from pagemill.capacity.measure import Meter
from pagemill.capacity.session import freeze, is_managed, leaving_no_gateway, server_under_test, with_meter
from pagemill.project.model import Project
from pagemill.tasks.registry import TASKS

_SHORT_WINDOW_S = 2
_STARVED = 0.9


def cautions(speed: Speed) -> list[str]:
    """Reasons not to take the rate for the server's capacity."""
    if not speed.valid_per_s:
        return ["No item was valid."]
    if not speed.steady:
        return [f"The sample is too small to keep {speed.slots} slots full; use --items {5 * speed.slots} or more."]
    notes = []
    if speed.slots_busy < _STARVED:
        notes.append(f"The slots were {speed.slots_busy:.0%} busy, so something other than the model set the pace.")
    if speed.window_s < _SHORT_WINDOW_S:
        notes.append(f"The window was only {speed.window_s:.2f} s, so the rate is rough; use more --items.")
    return notes


def run_bench(project: Project, name: str, server_name: str | None, items: int) -> Bench:
    task, server = project.dataset(name).task, server_under_test(project, name, server_name)

    async def bench(meter: Meter) -> Bench:
        cases, client = workload.cases, meter.client
        measured = await meter.measure(cases)
        marks = await marking.marks(client)
        failed = {one.id for one in measured.predictions if one.status not in TASKS[task].good}
        alone = await meter.ask_alone(sorted(cases, key=lambda case: (case.id in failed, case.id))[:ASKED_ALONE])
        manifest = client.info.manifest if client else {"engine": project.dataset(name).ocr}
        notes = cautions(measured.speed)
        if len(cases) < items:
            notes.append(f"Only {len(cases):,} usable items were found.")
        if manifest.get("simulated"):
            notes.append("The server is a simulator, so the figures say nothing about a model or a GPU.")
        provenance = Provenance(
            workload_digest=workload.digest,
            prompt_digest=workload.prompt_digest,
            schema_digest=workload.schema_digest,
            converter=workload.converter,
            prompt_tokens=measured.prompt_tokens,
            completion_tokens=measured.completion_tokens,
            request_mode=workload.request_mode(client),
            warm_up=measured.warm_up,
            fresh_process=server is None or is_managed(server),
            server=manifest,
            pagemill_version=__version__,
        )
        return Bench(
            **dict(measured.speed),
            created_at=datetime.now(UTC),
            dataset=name,
            task=task,
            server=server.name if server else project.dataset(name).ocr,
            items=len(cases),
            statuses=Counter(one.status.value for one in measured.predictions),
            notes=notes,
            provenance=provenance,
            request_ids=[case.id for case in cases],
            predictions=measured.predictions,
            alone=alone,
            labelled=marks,
            labels_digest=marking.digest if marks else None,
        )

    with leaving_no_gateway(project, name, server):
        workload = freeze(project, name, items, server)
        marking = Marking(project, name, server)
        return with_meter(task, workload, server, bench)

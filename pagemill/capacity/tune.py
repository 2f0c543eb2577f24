"""A sweep of `max_in_flight`."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from itertools import cycle, islice

from pagemill.capacity.bench import cautions
from pagemill.capacity.benchfile import Speed
from pagemill.capacity.measure import Meter
from pagemill.capacity.session import freeze, leaving_no_gateway, server_under_test, with_meter
from pagemill.errors import PagemillError, ServerError, UsageError
from pagemill.gateway.lease import gateway_status, lease
from pagemill.project.model import Project

_USUAL_VALUES = (4, 8, 16, 24, 32, 48, 64, 96, 128)
_ITEMS_A_SLOT = 8
_NEAR_BEST = 0.92


@dataclass
class Sweep:
    server: str
    speeds: dict[int, Speed] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)

    @property
    def knee(self) -> int:
        """The least value that comes near the best rate. Past it, requests mostly wait longer."""
        best = max(speed.valid_per_s for speed in self.speeds.values())
        return min(value for value, speed in self.speeds.items() if speed.valid_per_s >= _NEAR_BEST * best)


def run_tune(
    project: Project,
    name: str,
    server_name: str | None = None,
    values: Sequence[int] = (),
    items: int | None = None,
    on_point: Callable[[int, Speed], None] = lambda value, speed: None,
) -> Sweep:
    """Without `values`, it stops two steps past the knee."""
    task, server = project.dataset(name).task, server_under_test(project, name, server_name)
    if server is None:
        raise UsageError(f"The dataset {name} is read by Tesseract, which has no max_in_flight; name a --server.")
    if server.settings.gateway:
        raise UsageError(f"The limit of `{server.name}` is set at its gateway; run `pagemill tune` on that machine.")
    steps, sweep = sorted(set(values)) or _USUAL_VALUES, Sweep(server.name)
    replicas = len(server.settings.url or []) or server.settings.replicas

    async def measure(meter: Meter) -> Speed:
        # A sample that cannot fill the slots would make every large value look alike, so it goes round again.
        count = max(items or _ITEMS_A_SLOT * meter.slots, 4 * meter.slots)
        return (await meter.measure(list(islice(cycle(workload.cases), count)))).speed

    with leaving_no_gateway(project, name, server):
        workload = freeze(project, name, items or _ITEMS_A_SLOT * replicas * steps[-1], server)
        for value in steps:
            varied = replace(server, settings=server.settings.model_copy(update={"max_in_flight": value}))
            try:
                sweep.speeds[value] = with_meter(task, workload, varied, measure)
            except ServerError as error:  # A large value may not fit in the GPU's memory.
                if not sweep.speeds:
                    raise
                sweep.notes.append(f"The sweep stopped at {value}: {error}")
                break
            on_point(value, sweep.speeds[value])
            if not values and sum(tried > sweep.knee for tried in sweep.speeds) >= 2:
                break
    if gateway_status(server)["running"]:
        with lease(server):  # The gateway was there before, and this gives it back its own settings.
            pass
    if not any(speed.valid_per_s for speed in sweep.speeds.values()):
        raise PagemillError(f"No item was valid at any value; `pagemill bench {name}` shows why.")
    sweep.notes += cautions(sweep.speeds[sweep.knee])
    if sweep.knee == max(sweep.speeds):
        sweep.notes.append("The knee is the largest value tried, so the rate may still rise; try larger --values.")
    return sweep

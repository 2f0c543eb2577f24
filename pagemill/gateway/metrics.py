"""The gateway's Prometheus metrics, and the sum of its replicas' own."""

import asyncio
import math
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress

from prometheus_client import CollectorRegistry, Histogram, generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.parser import text_string_to_metric_families
from prometheus_client.registry import Collector

from pagemill.gateway.core import Gateway
from pagemill.gateway.fleet import Fleet
from pagemill.gateway.makes import VLLM

_PREFIX = "pagemill_gateway_"
_BUCKETS_S = (0.05, 0.1, 0.25, 0.5, 1, 2, 4, 8, 16, 32, 64, 128, 300)
_BY_REPLICA = {
    "restarts": "Times that the replica was started again.",
    "prompt_tokens": "Prompt tokens of answered requests.",
    "completion_tokens": "Tokens generated.",
}


class Metrics(Collector):
    def __init__(self, gateway: Gateway) -> None:
        self._gateway = gateway
        self._registry = CollectorRegistry()
        self._registry.register(self)
        self.latency = Histogram(
            f"{_PREFIX}latency_seconds", "Time in a slot.", buckets=_BUCKETS_S, registry=self._registry
        )

    def render(self) -> bytes:
        return generate_latest(self._registry)

    def collect(self) -> Iterator[Metric]:
        gateway, slots = self._gateway, self._gateway.slots
        up = sum(replica.state == "up" for replica in gateway.fleet.replicas)
        yield GaugeMetricFamily(f"{_PREFIX}slots", "Slots over all replicas.", slots.total)
        yield GaugeMetricFamily(f"{_PREFIX}in_flight", "Requests in a slot.", slots.busy)
        yield GaugeMetricFamily(f"{_PREFIX}queued", "Requests that wait for a slot.", slots.queued)
        yield GaugeMetricFamily(f"{_PREFIX}leases", "Open leases.", gateway.leases)
        yield GaugeMetricFamily(f"{_PREFIX}replicas_up", "Replicas that answer.", up)
        yield CounterMetricFamily(f"{_PREFIX}busy_slot_seconds", "Slot time used.", slots.busy_seconds())
        yield CounterMetricFamily(f"{_PREFIX}retries", "Requests sent again.", gateway.dispatcher.retries)
        yield CounterMetricFamily(f"{_PREFIX}throttled", "429s from the server.", gateway.limits.throttled)
        yield CounterMetricFamily(f"{_PREFIX}spent_usd", "Spent at the given prices.", gateway.limits.spend.usd)
        requests = CounterMetricFamily(f"{_PREFIX}requests", "Finished requests.", labels=["result"])
        for result, count in ({"answered": 0} | gateway.results).items():
            requests.add_metric([result], count)
        yield requests
        for name, meaning in _BY_REPLICA.items():
            family = CounterMetricFamily(_PREFIX + name, meaning, labels=["replica"])
            for replica in gateway.fleet.replicas:
                family.add_metric([str(replica.index)], getattr(replica, name))
            yield family


async def server_metrics(fleet: Fleet) -> dict[str, float]:
    up = [replica for replica in fleet.replicas if replica.state == "up" and fleet.make is VLLM]
    totals: defaultdict[str, float] = defaultdict(float)
    for status, data in await asyncio.gather(*(replica.upstream.fetch("/metrics") for replica in up)):
        lines = data.decode(errors="replace").splitlines() if status == 200 else []
        for line in lines:
            if line.startswith("vllm:") and not line.partition("{")[0].endswith(("_bucket", "_created")):
                with suppress(ValueError):
                    [sample] = next(iter(text_string_to_metric_families(line))).samples
                    totals[sample.name.removeprefix("vllm:")] += sample.value
    return {name: value for name, value in totals.items() if math.isfinite(value)}

"""The service's Prometheus metrics."""

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram

_BUCKETS_S = (0.01, 0.05, 0.1, 0.25, 0.5, 1, 2, 4, 8, 16, 32, 64, 128, 300)


class Metrics:
    def __init__(self) -> None:
        self.registry = CollectorRegistry()
        own = {"namespace": "pagemill_service", "registry": self.registry}
        self.requests = Counter("requests", "Finished requests; 499 is a hang-up.", ["route", "code"], **own)
        self.latency = Histogram("latency_seconds", "Time to the last byte.", ["route"], buckets=_BUCKETS_S, **own)
        self.items = Counter("items", "Items by how they ended.", ["task", "status"], **own)
        self.in_progress = Gauge("in_progress", "Requests admitted and not yet finished.", **own)
        self.capacity = Gauge("capacity", "Requests in progress at which the next is refused.", **own)
        self.buffered = Gauge("buffered_bytes", "Bytes of the requests in progress.", **own)

"""The rate of a server, from the times at which its requests ran."""

from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import median_low

_PARTS = 5


@dataclass(frozen=True, slots=True)
class Flight:
    """One request's time in a slot."""

    start: float
    end: float
    replica: int | None = None


@dataclass(frozen=True)
class Window:
    start: float
    end: float
    steady: bool  # whether it leaves out the filling and the draining of the slots

    @property
    def seconds(self) -> float:
        return self.end - self.start

    def parts(self) -> list["Window"]:
        step = self.seconds / _PARTS
        return [Window(self.start + step * n, self.start + step * (n + 1), self.steady) for n in range(_PARTS)]

    def _overlap(self, flight: Flight) -> float:
        return max(0.0, min(flight.end, self.end) - max(flight.start, self.start))

    def requests_per_s(self, flights: Sequence[Flight]) -> float:
        """A request counts by the share of its time that lies inside, so replies that come in waves add no noise."""
        return sum(self._overlap(flight) / (flight.end - flight.start) for flight in flights) / self.seconds

    def mean_in_flight(self, flights: Sequence[Flight]) -> float:
        return sum(map(self._overlap, flights)) / self.seconds


def _last_full_start(starts: list[float], ends: list[float]) -> float:
    """The last start under the usual load. Retries that start later have the server to themselves."""
    load = [bisect_right(starts, start) - bisect_right(ends, start) for start in starts]
    usual = median_low(load)
    return max(start for start, running in zip(starts, load, strict=True) if running >= usual)


def common_window(flights: Sequence[Flight], slots: int) -> Window:
    """From when every replica is at work until the queue runs dry, after which slots fall idle.

    With too few requests for that, it is the whole time from the first start to the last end.
    """
    starts, ends = sorted(flight.start for flight in flights), sorted(flight.end for flight in flights)
    whole = Window(starts[0], ends[-1], steady=False)
    if len(flights) < 3 * slots:
        return whole
    # The first wave arrives all at once and meets no queue, so it is left out where the sample can spare it.
    filled = starts[slots * (2 if len(flights) >= 4 * slots else 1) - 1]
    replicas = {flight.replica for flight in flights}
    all_at_work = max(min(flight.start for flight in flights if flight.replica == replica) for replica in replicas)
    window = Window(max(filled, all_at_work), _last_full_start(starts, ends), steady=True)
    return window if window.seconds > 0 else whole

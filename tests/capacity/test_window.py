import heapq
import random

from hypothesis import given
from hypothesis import strategies as st
from pytest import approx

from pagemill.capacity.window import Flight, common_window


def served(durations, slots, late=0):
    """Two replicas that each take a request when a slot frees. The second joins after `late` seconds."""
    free, flights = sorted((late * (slot % 2), slot % 2) for slot in range(slots)), []
    for duration in durations:
        start, replica = heapq.heappop(free)
        flights.append(Flight(start, start + duration, replica))
        heapq.heappush(free, (start + duration, replica))
    return flights


@given(st.integers(1, 48), st.integers(0, 200), st.floats(0.01, 10))
def test_the_rate_does_not_depend_on_where_the_last_wave_ends(slots, more, duration):
    flights = served([duration] * (3 * slots + more), slots)
    window = common_window(flights, slots)
    assert window.steady
    assert window.requests_per_s(flights) == approx(slots / duration)
    assert window.mean_in_flight(flights) == approx(slots)


def test_a_late_replica_and_a_long_last_page_stay_outside():
    flights = served([1] * 100 + [60], slots=4, late=10)
    window = common_window(flights, 4)
    assert window.start == 10
    assert window.requests_per_s(flights) == approx(4)


def test_the_parts_average_to_the_whole():
    pick = random.Random(0)
    flights = served([pick.uniform(1, 5) for _ in range(200)], 16)
    window = common_window(flights, 16)
    assert sum(part.requests_per_s(flights) for part in window.parts()) / 5 == approx(window.requests_per_s(flights))


def test_a_small_sample_is_timed_whole():
    flights = served([1, 2, 4], slots=48)
    window = common_window(flights, 48)
    assert not window.steady
    assert window.requests_per_s(flights) == approx(3 / 4)


def test_a_late_retry_does_not_stretch_the_window():
    flights = [*served([1] * 100, slots=4), Flight(300, 301, 0)]
    assert common_window(flights, 4).requests_per_s(flights) == approx(4)

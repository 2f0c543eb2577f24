import json

import pyarrow as pa
from hypothesis import given
from hypothesis import strategies as st

from pagemill.rows import ExtractionRow
from pagemill.stages.extractions import Extractions
from pagemill.status import Status
from pagemill.store.columns import schema_of
from pagemill.store.summary import merge, seconds_in
from tests.support.stores import at


def summary_of(rows):
    table = pa.Table.from_pylist(rows, schema_of(ExtractionRow))
    return json.loads(json.dumps({"rows": len(rows)} | Extractions().summarize(table)))


rows = st.fixed_dictionaries(
    {
        "id": st.uuids().map(str),
        "status": st.sampled_from([Status.VALID, Status.TIMEOUT, Status.SKIPPED]),
        "attempts": st.none() | st.integers(0, 3),
        "replayed": st.none() | st.booleans(),
        "replica": st.none() | st.integers(0, 2),
        "prompt_tokens": st.none() | st.integers(0, 999),
        "latency_s": st.none() | st.floats(0, 5),
        "extracted_at": st.none() | st.floats(0, 60).map(at),
    }
)


@given(st.lists(rows, max_size=20), st.integers(0, 20), st.integers(0, 20))
def test_any_split_and_grouping_merges_to_the_summary_of_the_whole(rows, one, other):
    low, high = sorted((one, other))
    a, b, c = summary_of(rows[:low]), summary_of(rows[low:high]), summary_of(rows[high:])
    assert merge([merge([a, b]), c]) == merge([c, merge([b, a]), {}]) == summary_of(rows)


def test_replays_and_pauses_stay_out_of_the_time_and_the_tokens():
    asked = {"status": "valid", "attempts": 1, "prompt_tokens": 10, "latency_s": 4}
    times = [{"extracted_at": at(4)}, {"extracted_at": at(6)}, {"extracted_at": at(3600)}]
    summary = summary_of([asked | time for time in [*times, {"extracted_at": at(99), "replayed": True}]])
    assert (summary["statuses"], summary["asked"]["statuses"]) == ({"valid": 4}, {"valid": 3})
    assert (summary["asked"]["prompt_tokens"], seconds_in(summary["asked"]["intervals"])) == (30, 10)


def test_a_partition_of_long_failures_has_a_small_summary():
    failures = [{"id": str(number), "status": "not_json", "output": "x" * 9999} for number in range(1000)]
    assert len(json.dumps(summary_of(failures))) < 2000

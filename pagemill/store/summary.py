"""The small summary in each file's footer. Summaries merge in any order and grouping to the same result."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING, Any

from pagemill.status import GONE, Status

if TYPE_CHECKING:
    import pyarrow as pa

Summary = dict[str, Any]

MICROSECONDS = 1_000_000  # Times are whole microseconds, as sums of floats would depend on their order.
PAUSE_US = 2 * MICROSECONDS  # A shorter gap between requests is the pipeline's own slack, and counts against it.
_EXAMPLES = 3
_EXAMPLE_CHARACTERS = 300
_NO_FAILURE = (Status.OK, Status.VALID, Status.NO_RECORD)


def outcomes_in(rows: "pa.Table") -> Summary:
    """The statuses, with examples of each failure."""
    statuses = counts(rows["status"].to_pylist())
    failed = [status for status in statuses if status not in _NO_FAILURE]
    examples = {status: _examples(rows, status) for status in failed}
    return {"statuses": statuses, "examples": examples, "gone": rows["error"].to_pylist().count(GONE)}


def counts(values: Iterable[str | None]) -> dict[str, int]:
    return dict(Counter(filter(None, values)))


def _examples(rows: "pa.Table", status: str) -> list[dict[str, str | None]]:
    import pyarrow.compute as pc

    columns = [name for name in ("id", "source", "url", "error", "output") if name in rows.column_names]
    chosen = rows.select([*columns, "status"]).filter(pc.field("status") == status).sort_by("id").slice(0, _EXAMPLES)
    return [{name: row[name] and row[name][:_EXAMPLE_CHARACTERS] for name in columns} for row in chosen.to_pylist()]


def asked_in(rows: "pa.Table") -> Summary:
    """The items for which a request went to a server. A replayed reply cost nothing, so it is left out."""
    import pyarrow.compute as pc

    sent = (pc.field("attempts") > 0) & (pc.field("replayed").is_null() | ~pc.field("replayed"))
    names = ["status", "attempts", "replayed", "replica", "prompt_tokens", "completion_tokens", "latency_s"]
    rows = rows.select([*names, "extracted_at"]).filter(sent)
    prompt, completion, attempts = (rows[name].fill_null(0).to_pylist() for name in (*names[4:6], "attempts"))
    latencies = [round(seconds * MICROSECONDS) for seconds in rows["latency_s"].fill_null(0).to_pylist()]
    ends = rows["extracted_at"].cast("int64").to_pylist()
    replicas: dict[str, dict[str, int]] = defaultdict(lambda: {"items": 0, "prompt_tokens": 0})
    for replica, tokens in zip(rows["replica"].to_pylist(), prompt, strict=True):
        if replica is not None:
            replicas[str(replica)]["items"] += 1
            replicas[str(replica)]["prompt_tokens"] += tokens
    return {
        "statuses": counts(rows["status"].to_pylist()),
        "requests": sum(attempts),
        "prompt_tokens": sum(prompt),
        "completion_tokens": sum(completion),
        "slot_us": sum(latencies),
        "replicas": dict(replicas),
        "intervals": union([end - latency, end] for end, latency in zip(ends, latencies, strict=True) if end),
    }


def union(intervals: Iterable[list[int]], pause_us: int = PAUSE_US) -> list[list[int]]:
    """Joins the intervals that overlap or are less than a pause apart."""
    joined: list[list[int]] = []
    for start, end in sorted(intervals):
        if joined and start - joined[-1][1] <= pause_us:
            joined[-1][1] = max(joined[-1][1], end)
        else:
            joined.append([start, end])
    return joined


def seconds_in(intervals: Iterable[list[int]]) -> float:
    return sum(end - start for start, end in intervals) / MICROSECONDS


def merge(summaries: Iterable[Summary]) -> Summary:
    """Counts add up, intervals join, and the examples with the lowest ids stay."""
    return _by_key(summaries, _merge_key)


def _by_key(parts: Iterable[Summary], combine: Callable[[str, list[Any]], Any]) -> Summary:
    grouped: dict[str, list[Any]] = defaultdict(list)
    for part in parts:
        for key, value in part.items():
            grouped[key].append(value)
    return {key: combine(key, values) for key, values in grouped.items()}


def _merge_key(key: str, values: list[Any]) -> Any:
    if isinstance(values[0], dict):
        return merge(values)
    if not isinstance(values[0], list):
        return sum(values)
    elements = [element for value in values for element in value]
    return union(elements) if key == "intervals" else sorted(elements, key=lambda row: row["id"])[:_EXAMPLES]

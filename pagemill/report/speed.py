"""How fast the items went, against what the server could have done."""

from itertools import accumulate
from typing import Any

from pagemill.report.scan import Scan
from pagemill.report.totals import Totals, interval_of
from pagemill.sources.settings import Wanted
from pagemill.store.summary import MICROSECONDS

_STEPS = 60


def speed_of(totals: Totals, scan: Scan, manifest: dict[str, Any]) -> dict[str, Any]:
    """The report's keys on rates, latency, tokens and replicas. Replayed replies are in none of them."""
    intervals = totals.intervals(totals.dataset.status_table)
    times: dict[str, Any] = {
        "active_s": totals.active_s,
        "working_s": totals.working_s,
        "elapsed_s": (intervals[-1][1] - intervals[0][0]) / MICROSECONDS if intervals else 0.0,
    }
    per_hour = totals.overall_per_s(3600 * totals.worked_on[0])
    if not totals.dataset.asks_model:
        return times | {"pages_per_hour": per_hour, "timeline": _timeline_of_files(totals)}
    asked, latency = totals.asked, scan.latency()
    items = sum(asked.get("statuses", {}).values())
    slots = manifest.get("max_in_flight", 0) * manifest.get("replicas", 1) or None
    if totals.dataset.wanted is Wanted.QUESTIONS:
        times["pages_per_item"] = scan.pages_per_question()
        times["questions_per_hour"] = per_hour
        times["pages_per_hour"] = per_hour and per_hour * (times["pages_per_item"] or 0)
    elif extractions := totals.outcome.get("rows"):
        times["pages_per_item"] = max(totals.summaries["markdown"].get("rows", 0) / extractions, 1)
    return times | {
        "items_asked": items,
        "items_per_hour": per_hour,
        "model_valid_per_s": totals.per_s(totals.good(asked)),
        "requests": asked.get("requests", 0),
        "tokens": {kind: asked.get(f"{kind}_tokens", 0) for kind in ("prompt", "completion")},
        "latency_s": latency,
        "latency_histogram": scan.latency_histogram(min(latency["max"], 1.5 * latency["p99"]))
        if latency["p99"]
        else [],
        "slots": slots,
        "slots_busy": slots and totals.per_s(asked.get("slot_us", 0) / MICROSECONDS / slots),
        "capacity_per_s": _capacity(slots, latency["mean"]),
        "timeline": _timeline_of_replies(totals, scan, slots, latency["mean"]) if latency["mean"] else [],
        **_replicas(asked.get("replicas", {}), manifest.get("replicas", 1)),
        "mm_cache_hit_rate": _cache_hit_rate(totals),
    }


def _capacity(slots: int | None, latency_s: float | None) -> float | None:
    """Little's law: the rate with every slot full, if a request took as long as it did here."""
    return slots / latency_s if slots and latency_s else None


def _timeline_of_replies(totals: Totals, scan: Scan, slots: int | None, latency_s: float) -> list[dict[str, Any]]:
    """Pauses between runs are cut out. A step spans several latencies, since replies come in waves."""
    if not (intervals := totals.intervals("extractions")):
        return []
    steps = max(1, min(_STEPS, int(totals.active_s / (4 * latency_s))))
    step_s = totals.active_s / steps
    elapsed = [0, *accumulate(end - start for start, end in intervals[:-1])]
    rows = scan.replies_by_step([start for start, _ in intervals], elapsed, step_s * MICROSECONDS, steps)
    found = {row["step"]: row for row in rows}
    return [
        {
            "from_s": step * step_s,
            "valid_per_s": found.get(step, {}).get("valid", 0) / step_s,
            "capacity_per_s": _capacity(slots, found.get(step, {}).get("latency_s")),
        }
        for step in range(steps)
    ]


def _timeline_of_files(totals: Totals) -> list[dict[str, Any]]:
    """OCR is timed by partition, so each one's pages are spread evenly over its time."""
    if not totals.active_s:
        return []
    intervals, step_s = totals.intervals("markdown"), totals.active_s / _STEPS
    pages = [0.0] * _STEPS
    for footer in totals.footers["markdown"]:
        if (span := interval_of(footer)) and span[1] > span[0]:
            start = sum(min(high, span[0]) - low for low, high in intervals if low < span[0]) / MICROSECONDS
            seconds = (span[1] - span[0]) / MICROSECONDS
            for step in range(_STEPS):
                overlap = min(start + seconds, (step + 1) * step_s) - max(start, step * step_s)
                pages[step] += totals.good(footer.summary) * max(overlap, 0) / seconds
    return [
        {"from_s": step * step_s, "valid_per_s": count / step_s, "capacity_per_s": None}
        for step, count in enumerate(pages)
    ]


def _replicas(seen: dict[str, dict[str, int]], count: int) -> dict[str, Any]:
    """The imbalance is how far the busiest replica's prompt tokens lie above the mean."""
    idle = {str(number): {"items": 0, "prompt_tokens": 0} for number in range(count)} if seen else {}
    replicas = dict(sorted((idle | seen).items(), key=lambda pair: int(pair[0])))
    tokens = [replica["prompt_tokens"] for replica in replicas.values()]
    return {"replicas": replicas, "imbalance": max(tokens) * len(tokens) / sum(tokens) - 1 if any(tokens) else None}


def _cache_hit_rate(totals: Totals) -> float | None:
    """Runs that overlap each see the other's counts, which leaves the ratio nearly as it is."""
    deltas = [footer.provenance.get("server_metrics") or {} for footer in totals.footers["extractions"]]
    hits, queries = (
        sum(count for delta in deltas for name, count in delta.items() if f"mm_cache_{kind}" in name)
        for kind in ("hits", "queries")
    )
    return hits / queries if queries else None

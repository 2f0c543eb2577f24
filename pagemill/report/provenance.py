"""What was run, on what, so that a figure can be traced and made again."""

from collections import Counter
from typing import Any

from pagemill.digest import digest
from pagemill.report.totals import Totals

_ALWAYS = ("prompt_digest", "schema_digest", "request_mode", "server")


def provenance_of(totals: Totals) -> dict[str, Any]:
    """The newest partition's provenance, and in `earlier` whatever other partitions had in its place."""
    footers = sorted(totals.footers[totals.dataset.status_table], key=lambda one: one.timing.get("ended_at", 0))
    stated = [{key: value for key, value in one.provenance.items() if key != "server_metrics"} for one in footers]
    newest = {key: value for one in stated for key, value in one.items() if value is not None}
    captures = totals.summaries["captures"]
    converters = Counter(totals.summaries.get("markdown", {}).get("converters", {}))
    scanned = reversed(totals.footers.get("markdown", []) if totals.dataset.asks_model else [])
    return {
        **dict.fromkeys(_ALWAYS),
        **newest,
        "workload_digest": digest(captures.get("rows", 0), captures.get("workload", 0), totals.dataset.where),
        "prompt_tokens": totals.asked.get("prompt_tokens"),
        "completion_tokens": totals.asked.get("completion_tokens"),
        "warm_up": "none: every request is counted",
        "converter": ", ".join(name for name, _ in converters.most_common()) or None,
        "models": totals.outcome.get("models", {}),
        "ocr_server": next((one.provenance["server"] for one in scanned if "server" in one.provenance), None),
        "earlier": _differences(stated, newest),
    }


def _differences(stated: list[dict[str, Any]], newest: dict[str, Any]) -> dict[str, list[Any]]:
    others: dict[str, list[Any]] = {}
    for one in stated:
        for key, value in one.items():
            if value is not None and value != newest[key] and value not in others.get(key, ()):
                others[key] = [*others.get(key, ())[-4:], value]
    return others

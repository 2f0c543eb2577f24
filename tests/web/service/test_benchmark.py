import json

from benchmarks.service import Target, load
from tests.support.service import EXTRACT, html


async def test_the_load_benchmark_counts_only_what_the_model_answered(service):
    report = await load(Target(service.url + EXTRACT, html(95).encode(), "text/html"), 3, 0.2)
    assert report["successes"] == report["requests"] == service.box.asked().count("PAGE95X") >= 3
    assert report["successes_per_s"] > 0 and report["latency_s"]["p50"] > 0

    batch = json.dumps({"items": [{"markdown": "SIMFAULTBADJSON"}]}).encode()
    assert (await load(Target(service.url + EXTRACT, batch), 2, 0))["successes"] == 0

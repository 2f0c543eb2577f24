"""Bench files made by hand, and the command line in a process of its own."""

import json
import subprocess
import sys

from pagemill.capacity.benchfile import Bench


def pagemill(*arguments, cwd):
    command = [sys.executable, "-P", "-m", "pagemill.pipelines.cli.main", *map(str, arguments)]
    return subprocess.run(command, cwd=cwd, capture_output=True, text=True)


def prediction(number, task="extract", **changes):
    record = json.dumps({"name": f"Lamp {number}", "price": 7.5})
    output = {"extract": record, "answer": f"answer {number:03}", "ocr": "x" * 100}[task]
    status = "ok" if task == "ocr" else "valid"
    return {"id": str(number), "source": f"page-{number}.html", "status": status, "output": output} | changes


def bench_content(rate=10.0, task="extract", items=100):
    return {
        "format": "pagemill-bench",
        "format_version": 1,
        "created_at": "2026-01-01T00:00:00Z",
        "dataset": "products",
        "task": task,
        "server": "main",
        "items": items,
        "statuses": {"valid": items},
        "valid_per_s": rate,
        "items_per_s": rate,
        "valid_per_s_by_part": [rate] * 5,
        "window_s": 8,
        "steady": True,
        "slots": 8,
        "slots_busy": 1,
        "latency": {"mean_s": 1, "p50_s": 1, "p95_s": 1, "max_s": 1},
        "provenance": {
            "workload_digest": "w",
            "prompt_digest": "p",
            "schema_digest": "s",
            "converter": "pagemill 1",
            "prompt_tokens": 1,
            "completion_tokens": 1,
            "request_mode": "json_schema",
            "warm_up": {"items": 8, "seconds": 1},
            "fresh_process": True,
            "server": {},
            "pagemill_version": "0.1.0",
        },
        "request_ids": [str(number) for number in range(items)],
        "predictions": [prediction(number, task) for number in range(items)],
        "alone": [prediction(number, task) for number in range(min(16, items))],
    }


def as_bench(content):
    return Bench.model_validate(content)
